"""Finding bursts by their power alone, for signals whose waveform is not known."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from radioprint.signals.bursts import Bursts
from radioprint.signals.front_end import FrontEnd, Search, Tuning
from radioprint.signals.pipeline.measuring import measure_cuts

FRAME = 16
"""Samples whose power is judged together."""

_DROPOUT = 3 * FRAME
_LONGEST_GAP_S = 0.01  # within one on-off keyed message
_GAP_IN_PULSES = 12
_STEADY_FOR_S = 150e-6  # a key fob's carrier chirps, but little within this


@dataclass(frozen=True)
class Span:
    """Samples `start` to `stop` hold signal."""

    start: int
    stop: int


class EnergySearch(Search):
    """Measures each rise of power as a burst, and cuts signal that does not end into windows."""

    def __init__(
        self, front_end: FrontEnd, tuning: Tuning, *, window: int, longest: int, gapless: bool
    ) -> None:
        self._front_end, self._tuning = front_end, tuning
        self._window, self._longest, self._gapless = window, longest, gapless
        self.block = max(longest // FRAME * FRAME, 1 << 16)
        self.before = self.block // (4 * FRAME) * FRAME
        self.after = longest + self.before
        self._searched = 0
        self._taken_until = 0
        self._in_endless_signal = False

    def find(self, iq: np.ndarray, first: int, stop: int) -> Bursts:
        origin = self._searched - first
        self._searched += stop - first
        spans = list(self._new_spans(iq, max(self._taken_until - origin, 0), stop))
        if not spans:
            return self._front_end.unusable(0)
        self._taken_until = origin + spans[-1].stop
        bursts = measure_cuts([self._cut(iq, s) for s in spans], self._front_end, self._tuning)
        start, end = np.array([(span.start, span.stop) for span in spans]).T
        return replace(bursts, start=start, length=end - start)[bursts.usable]

    def _new_spans(self, iq: np.ndarray, free_from: int, stop: int) -> Iterator[Span]:
        for span in find_spans(iq, self._tuning.sample_rate_hz, gapless=self._gapless):
            if span.start >= stop or span.stop <= free_from:
                continue
            length = span.stop - span.start
            self._in_endless_signal = (
                length > self._longest
                or length > len(iq) - 2 * FRAME
                or (self._in_endless_signal and span.start < free_from)
            )
            if self._in_endless_signal:
                limit = min(stop, span.stop - self._window + 1)
                for start in range(max(span.start, free_from), limit, self._window):
                    yield Span(start, start + self._window)
            elif span.start >= free_from:
                yield span

    def _cut(self, iq: np.ndarray, span: Span) -> np.ndarray:
        margin = self._front_end.margin(span.stop - span.start, self._tuning)
        return iq[max(span.start - margin, 0) : span.stop + margin]


def find_spans(iq: np.ndarray, sample_rate_hz: float, *, gapless: bool = False) -> list[Span]:
    """Where `iq` holds signal; the pulses of an on-off keyed message count as one span.

    With `gapless`, signal is expected all the time, and any that is not white noise counts.
    """
    frames = iq[: len(iq) // FRAME * FRAME].reshape(-1, FRAME)
    if len(frames) < 4:
        return []
    power, dc = _frame_power(frames)
    pulses = [] if gapless else _above_floor(power)
    if not pulses and (power > 0).any() and is_signal(frames[power > 0].ravel(), lenient=gapless):
        return _runs(power > 0, len(iq))
    return [_sharpened(iq, dc, span) for span in _join_keying(iq, dc, pulses, sample_rate_hz)]


def is_gapless(iq: np.ndarray, sample_rate_hz: float) -> bool:
    """Whether signal fills a long stretch from end to end."""
    spans = find_spans(iq, sample_rate_hz)
    filled = not spans or spans[0].stop - spans[0].start > len(iq) - 2 * FRAME
    return len(iq) > 1 << 15 and filled and is_signal(iq, lenient=True)


def is_signal(iq: np.ndarray, *, lenient: bool = False) -> bool:
    """Tell signal of steady power from noise: by an even envelope, or by an uneven spectrum.

    A receiver's filter shapes its noise too, so a signal must leave a quarter of the band empty,
    or a tenth if `lenient`.
    """
    iq = iq[: 1 << 16]
    # Noise that only toggles a converter's last bit has an even envelope too.
    if len(iq) < 32 or len(np.unique(iq.real[:: 1 + len(iq) // 512])) < 5:
        return False
    iq = iq - iq.mean()
    iq /= np.abs(iq).max()
    power = power_of(iq)
    if np.mean(power**2) / np.mean(power) ** 2 < min(1.7, 2 - 7 / len(iq) ** 0.5):  # noise: 2
        return True
    bins = 64 if len(iq) >= 1024 else 16
    segments = iq[: len(iq) // bins * bins].reshape(-1, bins) * np.hanning(bins).astype(np.float32)
    spectrum = np.sort(np.mean(np.abs(np.fft.fft(segments)) ** 2, axis=0))
    floor = spectrum[bins // (12 if lenient else 4)]
    return bool(spectrum.mean() > floor * (2.5 + 12 / len(segments)))


def power_of(iq: np.ndarray) -> np.ndarray:
    """The squared magnitude."""
    return np.square(np.abs(iq))


def step_up(power: np.ndarray, threshold: float) -> int:
    """The sample that best parts a stretch below `threshold` from one above it."""
    return int(np.append(0, np.cumsum(power - threshold)).argmin())


def _frame_power(frames: np.ndarray) -> tuple[np.ndarray, np.complex64]:
    """The power of each frame without the receiver's DC, which is also returned."""
    power = np.vecdot(frames, frames).real / FRAME
    live = power > 0
    means = frames @ np.full(FRAME, 1 / FRAME, np.complex64)
    if not live.any():
        return power, np.complex64(0)
    # The quietest frames lean away from a strong DC, so each estimate picks the next one's frames.
    centred, dc = power, np.complex64(0)
    for _ in range(2):
        dc = means[live & (centred <= 3 * _quantiles(centred[live], 0.1)[0])].mean()
        centred = np.maximum(power - 2 * (means * dc.conjugate()).real + abs(dc) ** 2, 1e-7 * power)
    return centred * live, dc


def _quantiles(values: np.ndarray, *shares: float) -> np.ndarray:
    ordered = np.sort(values[:: 1 + len(values) // 8192])
    return ordered[(np.array(shares) * len(ordered)).astype(int)]


def _above_floor(power: np.ndarray) -> list[Span]:
    pairs = (power[:-1] + power[1:]) / 2
    live = pairs[(power[:-1] > 0) & (power[1:] > 0)]
    if not len(live):
        return []
    lowest, low = _quantiles(live, 0.02, 0.1)
    # Coloured noise swings more, which shows in how far apart its two low quantiles lie.
    swing = np.clip(1.8 * min(float(low) / float(lowest), 2) ** 2.8, 2.7, 8)
    threshold = min(low * swing, 12 * lowest)
    spans = _runs(pairs > 0.8 * threshold, len(power) * FRAME)
    peaks = np.maximum.reduceat(pairs, np.array([span.start // FRAME for span in spans], np.intp))
    return [
        Span(span.start, min(span.stop + FRAME, len(power) * FRAME))
        for span, peak in zip(spans, peaks, strict=True)
        if peak > (1.4 if span.stop - span.start > 3 * FRAME else 2) * threshold
    ]


def _runs(active: np.ndarray, samples: int) -> list[Span]:
    edges = np.flatnonzero(np.diff(active, prepend=False, append=False)) * FRAME
    edges[edges == len(active) * FRAME] = samples
    return [Span(*pair) for pair in edges.reshape(-1, 2).tolist()]


def _join_keying(
    iq: np.ndarray, dc: np.complex64, pulses: list[Span], sample_rate_hz: float
) -> list[Span]:
    """Join across dropouts, and across the far longer gaps between pulses of plain carrier."""
    joined: list[Span] = []
    widths = count = 0
    for pulse in pulses:
        plain = _is_plain_carrier(iq[pulse.start : pulse.stop][:8192] - dc, sample_rate_hz)
        reach = min(_GAP_IN_PULSES * widths / max(count, 1), _LONGEST_GAP_S * sample_rate_hz)
        if joined and pulse.start - joined[-1].stop < max(plain * reach, _DROPOUT):
            joined[-1] = Span(joined[-1].start, pulse.stop)
        else:
            joined.append(pulse)
            widths = count = 0
        widths, count = widths + plain * (pulse.stop - pulse.start), count + plain
    return joined


def _is_plain_carrier(pulse: np.ndarray, sample_rate_hz: float) -> bool:
    """Whether the phase turns evenly. Two lags, since two tones can turn alike over one."""
    longer = int(min(len(pulse) / 3, max(_STEADY_FOR_S * sample_rate_hz, FRAME)))
    size = np.abs(pulse)
    return all(
        abs(np.vdot(pulse[:-lag], pulse[lag:])) > 0.6 * (size[:-lag] @ size[lag:])
        for lag in (longer, int(0.61 * longer))
    )


def _sharpened(iq: np.ndarray, dc: np.complex64, span: Span) -> Span:
    """Move both ends from the grid of frames to the samples at which power rises and falls."""
    reach = min(8 * FRAME, span.stop - span.start)
    head = power_of(iq[span.start : span.start + reach] - dc)
    tail = power_of(iq[span.stop - reach : span.stop][::-1] - dc)
    start = span.start + step_up(head[: 3 * FRAME], 0.4 * head.mean())
    stop = span.stop - step_up(tail[: 3 * FRAME], 0.4 * tail.mean())
    return Span(start, stop) if start < stop else span
