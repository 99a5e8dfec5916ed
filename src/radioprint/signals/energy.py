"""Finding transmissions by their power alone, for signals whose waveform is not known."""

import math
from collections.abc import Callable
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


@dataclass
class Span:
    """Samples `start` to `stop` hold one transmission, or one window of an endless one."""

    start: int
    stop: int
    power: float = 0.0
    """Of its latest pulses; 0 for a window."""
    widest: float = 0.0
    """Of its pulses, if they are plain carrier; else 0, and nothing joins it."""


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
        self._unfinished: Span | None = None
        self._open: Span | None = None

    def ending_in(self, iq: np.ndarray, first: int, stop: int) -> list[Span]:
        """Those that ``iq[first:stop]`` shows to be over. They index `iq`, and may start early."""
        origin, begin = self._searched - first, max(first - self.context, 0)
        self._searched += stop - first
        dc = receiver_dc(iq[begin:])
        starts, stops, *rest = find_pulses(iq[begin:] - dc, self.chunk, gapless=self._gapless)
        inside = (starts + begin < stop) & (stops + begin > first)
        columns = (np.maximum(starts + begin, first) + origin, stops + begin + origin, *rest)
        pulses = self._whole_pulses(list(map(Span, *(each[inside].tolist() for each in columns))))

        def is_plain(span: Span) -> bool:
            return _is_plain(iq[span.start - origin : span.stop - origin], dc, self._rate_hz)

        spans = [over for pulse in pulses if (over := self._take(pulse, is_plain))]
        now = self._unfinished.start if self._unfinished else self._searched
        if (last := self._open) and (
            stop == len(iq)
            or now - last.stop > self._reach(last)
            or self._searched - last.start > self._longest
        ):
            spans, self._open = [*spans, last], None
        moved = [
            replace(each, start=each.start - origin, stop=each.stop - origin) for each in spans
        ]
        return [_sharpened(iq, dc, each) for each in moved]

    def _whole_pulses(self, pulses: list[Span]) -> list[Span]:
        """Mend the pulses that blocks part, and cut those that do not end into windows."""
        if earlier := self._unfinished:
            if pulses and pulses[0].start <= earlier.stop:
                earlier.stop = pulses.pop(0).stop
            pulses.insert(0, earlier)
        self._unfinished = None
        whole = []
        for pulse in pulses:
            goes_on = pulse.stop > self._searched
            pulse.stop = min(pulse.stop, self._searched)
            if self._is_endless(pulse):
                while pulse.start + self._window <= pulse.stop:
                    whole.append(Span(pulse.start, pulse.start + self._window))
                    pulse.start, pulse.power = pulse.start + self._window, 0.0
            elif not goes_on:
                whole.append(pulse)
            self._unfinished = pulse if goes_on else None
        return whole

    def _is_endless(self, pulse: Span) -> bool:
        limit = LONGEST_UNBROKEN_CUT if pulse.start == 0 else 16 * self.chunk
        too_long = pulse.stop - pulse.start > min(limit, self._longest)
        return self._gapless or too_long or not pulse.power

    def _take(self, pulse: Span, is_plain: Callable[[Span], bool]) -> Span | None:
        """Add a pulse to the open transmission, or open another and return the one that is over."""
        last, width = self._open, pulse.widest
        near = last and pulse.start - last.stop <= self._reach(last)
        if last and near and pulse.power * _APART < last.power:
            return None
        keyed = bool(pulse.power) and pulse.stop - pulse.start < _LONGEST_PULSE_S * self._rate_hz
        if (
            (last and near and keyed)
            and pulse.power < _APART * last.power
            and pulse.stop - last.start <= self._longest
            and (width < 3 * last.widest or is_plain(pulse))
        ):
            last.stop, last.widest = pulse.stop, max(last.widest, width)
            last.power += 0.25 * (pulse.power - last.power)
            return None
        pulse.widest = width if keyed and is_plain(pulse) else 0
        self._open = pulse
        return last

    def _reach(self, span: Span) -> float:
        """rtl_433's rule: a gap of both ten pulses and 10 ms ends a package, or one of 100 ms."""
        least = min(0.01 * self._rate_hz, 40 * span.widest)
        return min(max(10 * span.widest, least), 0.1 * self._rate_hz) - _SMEAR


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
    ) -> None:
        self._front_end, self._tuning, self._measure = front_end, tuning, measure
        self._transmissions = Transmissions(
            tuning.sample_rate_hz, window=window, longest=longest, gapless=gapless
        )
        self.block = 16 * self._transmissions.chunk
        self.after = self._transmissions.context
        self.before = longest + self.after

    def find(self, iq: np.ndarray, first: int, stop: int) -> Bursts:
        spans = self._transmissions.ending_in(iq, first, stop)
        if not spans:
            return self._front_end.unusable(0)
        bursts = self._measure([self._cut(iq, span) for span in spans])
        start, end = np.array([(span.start, span.stop) for span in spans]).T
        return replace(bursts, start=start, length=end - start)[bursts.usable]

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
    start, stop, *_ = find_pulses(iq - receiver_dc(iq), chunk, gapless=True)
    return bool((stop - start).sum() > 0.995 * len(iq))


def _is_plain(pulse: np.ndarray, dc: complex, sample_rate_hz: float) -> bool:
    """Whether the phase turns evenly. Two lags, since two tones can turn alike over one."""
    if len(pulse) <= 3 * FRAME:
        return True
    steady = _STEADY_FOR_S * sample_rate_hz
    longer = int(max(min(len(pulse) / 32, 2 * steady), min(len(pulse) / 6, steady), 4))
    pulse = pulse[len(pulse) // 3 :][: 4 * longer + 4096] - dc  # once it has settled
    size = np.abs(pulse)
    return all(
        abs(np.vdot(pulse[:-lag], pulse[lag:])) > 0.6 * (size[:-lag] @ size[lag:])
        for lag in (longer, int(0.61 * longer))
    )


def _sharpened(iq: np.ndarray, dc: complex, span: Span) -> Span:
    """Move both ends from the grid of frames to the samples at which power rises and falls."""
    if not span.power:
        return span
    reach = min(3 * FRAME, span.stop - span.start)
    head = power_of(iq[span.start : span.start + reach] - dc)
    tail = power_of(iq[span.stop - reach : span.stop][::-1] - dc)
    start = span.start + step_up(head, 0.4 * span.power)
    stop = span.stop - step_up(tail, 0.4 * span.power)
    return replace(span, start=start, stop=stop) if start < stop else span
