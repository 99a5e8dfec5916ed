"""Finding transmissions by their power alone, for signals whose waveform is not known."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from radioprint.dsp import power_of
from radioprint.dsp.energy import FRAME, find_pulses, receiver_dc, step_up
from radioprint.signals.bursts import Bursts
from radioprint.signals.front_end import FrontEnd, Search, Tuning

LONGEST_UNBROKEN_CUT = 1 << 15
"""A recording of more samples than this that is signal from its start is cut into windows."""

_APART = 10  # pulses that differ by this factor in power come from two senders
_LONGEST_PULSE_S = 0.02
_SMEAR = 45  # the samples by which frames shorten a gap
_STEADY_FOR_S = 40e-6  # a key fob's carrier chirps, but little within this


Pulse = tuple[int, int, float, float]
"""A row of `Pulses`. A window of endless signal has no power."""


@dataclass(slots=True)
class Span:
    """Samples `start` to `stop` hold one transmission, or one window of an endless one."""

    start: int
    stop: int
    power: float
    """Of its latest pulses; 0 for a window."""
    widest: float = 0.0
    reach: float = -1.0
    """The longest gap after which a pulse still belongs to it; negative unless it is keyed."""


def scale_of(sample_rate_hz: float) -> int:
    """By how much to lengthen what counts samples, so that it lasts as long as at 250 kS/s."""
    return 2 ** min(max(round(math.log2(sample_rate_hz / 250e3)), 0), 3)


class Transmissions:
    """Groups the pulses of one source into what rtl_433 calls packages, a block at a time."""

    def __init__(self, sample_rate_hz: float, *, window: int, longest: int, gapless: bool) -> None:
        self._rate_hz, self._window, self._longest = sample_rate_hz, window, longest
        self._gapless = gapless
        self.chunk = 8192 * scale_of(sample_rate_hz)
        self.context = 3 * self.chunk
        self._searched = 0
        self._floors = deque([math.inf], maxlen=4)
        self._unfinished: Pulse | None = None
        self._open: Span | None = None

    def ending_in(self, iq: np.ndarray, first: int, stop: int) -> list[Span]:
        """Those that ``iq[first:stop]`` shows to be over. They index `iq`, and may start early."""
        origin, begin = self._searched - first, max(first - self.context, 0)
        self._searched += stop - first
        dc = receiver_dc(iq[begin:])
        (starts, stops, *rest), floor = find_pulses(
            iq[begin:] - dc, self.chunk, gapless=self._gapless, recent_floor=min(self._floors)
        )
        self._floors.append(floor)
        inside = slice(
            stops.searchsorted(first - begin, "right"), starts.searchsorted(stop - begin)
        )
        columns = (np.maximum(starts + begin, first) + origin, stops + (begin + origin), *rest)
        pulses = self._whole(list(zip(*(each[inside].tolist() for each in columns), strict=True)))
        spans = self._grouped(
            pulses, lambda a, b: _is_plain(iq[a - origin : b - origin], dc, self._rate_hz)
        )
        now = self._unfinished[0] if self._unfinished else self._searched
        if (last := self._open) and (
            stop == len(iq)
            or now - last.stop > last.reach
            or self._searched - last.start > self._longest
        ):
            spans, self._open = [*spans, last], None
        return [
            _sharpened(iq, dc, each.start - origin, each.stop - origin, each.power)
            for each in spans
        ]

    def _whole(self, pulses: list[Pulse]) -> Iterator[Pulse]:
        """Mend the pulses that blocks part, and cut those that do not end into windows."""
        if earlier := self._unfinished:
            goes_on = pulses and pulses[0][0] <= earlier[1]
            pulses.insert(0, (earlier[0], pulses.pop(0)[1], *earlier[2:]) if goes_on else earlier)
        self._unfinished, end = None, self._searched
        longest = 0 if self._gapless else self._longest
        for start, stop, power, width in pulses:
            limit = longest if start else min(longest, LONGEST_UNBROKEN_CUT)
            if not power or stop - start > limit:
                for first in range(start, min(stop, end) - self._window + 1, self._window):
                    start, power = first + self._window, 0.0
                    yield first, start, 0.0, 0.0
            elif stop <= end:
                yield start, stop, power, width
            if stop > end:
                self._unfinished = (start, end, power, width)

    def _grouped(self, pulses: Iterator[Pulse], is_plain: Callable[[int, int], bool]) -> list[Span]:
        """Add each pulse to the open transmission, or open another. Gives those that are over."""
        last, over, longest_pulse = self._open, [], _LONGEST_PULSE_S * self._rate_hz
        for start, stop, power, width in pulses:
            short = power and stop - start < longest_pulse
            if last and start - last.stop <= last.reach:
                if power * _APART < last.power and power:
                    continue
                fits = power < _APART * last.power and stop - last.start <= self._longest
                if short and fits and (width < 3 * last.widest or is_plain(start, stop)):
                    last.stop, last.power = stop, 0.75 * last.power + 0.25 * power
                    if width > last.widest:
                        last.widest, last.reach = width, self._reach(width)
                    continue
            over += [last] if last else []
            keyed = short and is_plain(start, stop)
            last = Span(start, stop, power, width, self._reach(width) if keyed else -1)
        self._open = last
        return over

    def _reach(self, widest: float) -> float:
        """rtl_433's rule: a gap of both ten pulses and 10 ms ends a package, or one of 100 ms."""
        least = min(0.01 * self._rate_hz, 40 * widest)
        return min(max(10 * widest, least), 0.1 * self._rate_hz) - _SMEAR


class EnergySearch(Search):
    """Measures each transmission once it is over, so a burst may start ahead of its block."""

    def __init__(
        self,
        front_end: FrontEnd,
        tuning: Tuning,
        measure: Callable[[list[np.ndarray]], Bursts],
        *,
        window: int,
        longest: int,
        gapless: bool,
        shortest: int = 0,
    ) -> None:
        self._shortest = shortest
        self._front_end, self._tuning, self._measure = front_end, tuning, measure
        self._transmissions = Transmissions(
            tuning.sample_rate_hz, window=window, longest=longest, gapless=gapless
        )
        self.block = 16 * self._transmissions.chunk
        self.after = self._transmissions.context
        self.before = longest + self.after

    def find(self, iq: np.ndarray, first: int, stop: int) -> Bursts:
        spans = self._transmissions.ending_in(iq, first, stop)
        spans = [span for span in spans if span.stop - span.start >= self._shortest]
        if not spans:
            return self._front_end.unusable(0)
        bursts = self._measure([self._cut(iq, span) for span in spans])
        start, end = np.array([(span.start, span.stop) for span in spans]).T
        bursts = replace(bursts, start=start, length=end - start)
        return bursts if bursts.usable.all() else bursts[bursts.usable]

    def _cut(self, iq: np.ndarray, span: Span) -> np.ndarray:
        margin = self._front_end.margin(span.stop - span.start, self._tuning) if span.power else 0
        return iq[max(span.start - margin, 0) : span.stop + margin]


def find_spans(iq: np.ndarray, sample_rate_hz: float, *, gapless: bool = False) -> list[Span]:
    """The transmissions in samples that are all at hand; an endless one is a single span."""
    found = Transmissions(sample_rate_hz, window=FRAME, longest=len(iq), gapless=gapless)
    spans: list[Span] = []
    for span in found.ending_in(iq, 0, len(iq)):
        if spans and not span.power and spans[-1].stop == span.start:
            spans[-1].stop = span.stop
        else:
            spans.append(span)
    return spans


def is_gapless(iq: np.ndarray, sample_rate_hz: float) -> bool:
    """Whether signal fills a long stretch from end to end."""
    if len(iq) <= LONGEST_UNBROKEN_CUT:
        return False
    iq = iq[: 1 << 19]
    chunk = 8192 * scale_of(sample_rate_hz)
    pulses, _ = find_pulses(iq - receiver_dc(iq), chunk, gapless=True)
    return bool((pulses.stop - pulses.start).sum() > 0.995 * len(iq))


def _is_plain(pulse: np.ndarray, dc: complex, sample_rate_hz: float) -> bool:
    """Whether the phase turns evenly over every short lag; two tones turn alike over some."""
    if len(pulse) <= 3 * FRAME:
        return True
    steady = _STEADY_FOR_S * sample_rate_hz
    longest = int(max(min(len(pulse) / 32, 2 * steady), min(len(pulse) / 6, steady), 4))
    step = 1 + longest // 32
    pulse = pulse[len(pulse) // 3 :: step][:1024] - dc  # once it has settled
    size, lags = np.abs(pulse), longest // step
    likeness = np.abs(np.correlate(pulse[1:], pulse[:-lags], "valid"))
    return bool((likeness > 0.6 * np.correlate(size[1:], size[:-lags], "valid")).all())


def _sharpened(iq: np.ndarray, dc: complex, start: int, stop: int, power: float) -> Span:
    """Move both ends from the grid of frames to the samples at which power rises and falls."""
    if not power:
        return Span(start, stop, power)
    reach = min(3 * FRAME, stop - start)
    first = start + step_up(power_of(iq[start : start + reach] - dc), 0.4 * power)
    last = stop - step_up(power_of(iq[stop - reach : stop][::-1] - dc), 0.4 * power)
    return Span(first, last, power) if first < last else Span(start, stop, power)
