"""Two-level frequency keying: FSK in any pulse code, GFSK, MSK and half-sine O-QPSK."""

from collections.abc import Iterator

import numpy as np

from radioprint.dsp import least_squares, mix_down, power_of
from radioprint.dsp.energy import quantile
from radioprint.signals.generic.baseband import Baseband
from radioprint.signals.generic.fit import Estimate, Fit
from radioprint.signals.generic.numerics import sample_at
from radioprint.signals.generic.timing import crossings, find_clock, mean_of, shortest_kind

_FEWEST_EDGES = 12
_WIDTHS = (1, 2, 3, 5, 8, 14, 24, 40, 70, 120, 200)


def fit_fsk(burst: Baseband) -> Fit | None:
    """Find the runs of each tone, and fit the carrier and the deviation to the phase they gain.

    The mean frequency would follow the share of ones in the message; this does not.
    """
    phase = _phase(burst)
    # Clipping ripples the phase, which can look like two tones too: the runner-up gets its turn.
    for clarity, width, middle in sorted(_two_levels(phase), key=_rank)[:2]:
        swing = (phase[width:] - phase[:-width]) / width - middle
        if clarity > 0.7 and (fit := _fit_runs(burst, phase, swing, width, clarity)):
            return fit
    return None


def _phase(burst: Baseband) -> np.ndarray:
    """Unwrapped about the mean frequency, since clipping's harmonics mislead the band's middle."""
    products = burst.iq[1:] * burst.iq[:-1].conj()
    total = products.sum()
    turn, size = np.angle(total), abs(total) / np.vdot(burst.iq, burst.iq).real
    # Tones that lie half the rate apart or more have no mean, or one on the far side.
    centre = 2 * np.pi * burst.centre_hz / burst.rate_hz
    if size < 0.2 or (size < 0.5 and np.cos(centre + turn) < -0.6):
        turn = -centre
    phase = np.zeros(len(burst.iq))
    np.cumsum(
        np.angle(products * np.complex64(np.exp(-1j * turn))) + turn, out=phase[1:], dtype=float
    )
    return phase


def _fit_runs(
    burst: Baseband, phase: np.ndarray, swing: np.ndarray, width: int, clarity: float
) -> Fit | None:
    size = float(np.abs(swing).mean())
    times, rising = crossings(swing, 0.35 * size)
    if len(times) < _FEWEST_EDGES:
        return None
    times += width / 2
    lengths, high = np.diff(times), rising[:-1]
    shorter, longer = sorted(Estimate.of(shortest_kind(lengths[side])) for side in (high, ~high))
    symbol = mean_of(shorter, longer) if longer.value < 1.6 * shorter.value else shorter
    clock = find_clock(times, rising, symbol.value) if symbol.value > 1.5 else None
    if clock:
        times, symbol = clock.edges, clock.period
    wide = size * symbol.value > 1.2 * np.pi
    if not ((wide and clarity > 0.8) or (clock and _has_even_envelope(burst))):
        return None
    if not (tones := _tones(phase, times, high, symbol.value, wide)):
        return None
    if not wide and _jumps(phase, symbol.value, tones[0].value, tones[1].value, burst.noise):
        return None
    (carrier, variance), deviation = (each.scaled(burst.rate_hz / (2 * np.pi)) for each in tones)
    features = {
        "log_symbol_us": symbol.scaled(1e6 / burst.rate_hz).log(),
        "log_deviation_hz": deviation.log(),
        **({} if burst.clipped else _ripple(burst, carrier, np.diff(phase))),
    }
    carrier_hz = Estimate(burst.centre_hz + carrier, variance)
    return Fit("fsk", carrier_hz, features, symbol_s=symbol.value / burst.rate_hz)


def _has_even_envelope(burst: Baseband) -> bool:
    """Whether the power never dips, as it does under phase keying."""
    settled = power_of(burst.iq[len(burst.iq) // 8 : -len(burst.iq) // 16])
    return bool(np.mean(settled < 0.2 * settled.mean()) <= 0.005 + 0.25 * burst.noise)


def _jumps(
    phase: np.ndarray, symbol: float, carrier: float, deviation: float, noise: float
) -> bool:
    """Whether the phase moves in steps, as under phase keying, instead of all through a symbol."""
    width, settled = max(int(symbol / 3), 1), phase[len(phase) // 4 :][:4096]
    gains = settled[width:] - settled[:-width] - carrier * width
    return bool(np.mean(gains**2) > 1.5 * (deviation * width) ** 2 + 2 * noise)


def _two_levels(phase: np.ndarray) -> Iterator[tuple[float, int, float]]:
    """For each width of averaging: how clearly the frequency has two levels, the width, and the
    middle between the levels. Clarity is 1 at most, and 0.64 for noise."""
    for width in _WIDTHS:
        if width > len(phase) // _FEWEST_EDGES:
            return
        # A preamble of plain carrier or a settling oscillator spoils the start, so look past it.
        first, step = len(phase) // 4, 1 + len(phase) // 1024
        some = np.sort(phase[first + width :: step] - phase[first:-width:step]) / width
        middle = _middle(some)
        some -= middle
        yield np.abs(some).sum() ** 2 / (len(some) * (some @ some) + 1e-30), width, middle


def _rank(candidate: tuple[float, int, float]) -> float:
    """Best first. A wide average also drops single symbols, so it must be clearly better."""
    clarity, width, _ = candidate
    return 0.02 * np.log(width) - clarity


def _middle(ordered: np.ndarray) -> float:
    """Half way between the medians of the lower and the upper cluster."""
    count = len(ordered)
    middle = (ordered[count // 25] + ordered[-1 - count // 25]) / 2
    for _ in range(2):
        lower = min(max(int(np.searchsorted(ordered, middle)), 1), count - 1)
        middle = (ordered[lower // 2] + ordered[(lower + count) // 2]) / 2
    return float(middle)


def _tones(
    phase: np.ndarray, edges: np.ndarray, high: np.ndarray, symbol: float, wide: bool
) -> tuple[Estimate, Estimate] | None:
    """The carrier and the deviation in radians a sample, or None if the runs are not two tones.

    Tones `wide` apart are read where they are steady, and close ones from all the phase they gain.
    """
    starts, stops = edges[:-1] + wide * symbol / 4, edges[1:] - wide * symbol / 4
    lengths, signs = stops - starts, 2.0 * high - 1
    gains = sample_at(phase, stops) - sample_at(phase, starts)
    # A filter in the sender or in the receiver takes the same from each run, long or short.
    terms = np.array([lengths, signs * lengths, signs * symbol])
    ridge = np.array([0, 0, 0.1 * symbol])
    # A wrong decision, or a lead-in at another frequency, must not count.
    usable = (lengths > 0.2 * symbol) & (lengths < 24 * symbol)
    weight = usable / np.maximum(lengths, 0.2 * symbol)
    sound = usable
    for _ in range(2):
        fitted = least_squares(terms, gains, weight * sound, ridge)
        misses = (gains - fitted @ terms) / np.maximum(lengths, 0.2 * symbol)
        usual = quantile(np.abs(misses), 0.5)
        sound = usable & (np.abs(misses) <= max(5 * usual, (0.2 if wide else 0.6) * fitted[1]))
    carrier, deviation, loss = least_squares(terms, gains, weight * sound, ridge)
    if (
        usual > 0.25 * deviation
        or sound.mean() < 0.75
        or min(deviation, deviation + loss) * symbol < 0.5
    ):
        return None
    misses *= sound
    gram = (terms * weight * sound) @ terms.T + np.diag(ridge + 1e-9)
    variance = misses**2 @ lengths / sound.sum() * np.linalg.inv(gram)[1, 1]
    # The errors of neighbouring runs cancel, which only their running sum shows.
    sums = np.cumsum([misses * lengths, lengths, signs * lengths], axis=1)[:, len(misses) // 4 :]
    sums -= sums.mean(axis=1, keepdims=True)
    more = least_squares(sums[1:], sums[0], ridge=np.array([0, sums[0].var() / (variance + 1e-20)]))
    wander = np.var(sums[0] - more @ sums[1:]) / sums[1].var()
    carrier, deviation = (carrier, deviation) if wide else (carrier + more[0], deviation + more[1])
    return Estimate(carrier, wander + variance * signs.mean() ** 2), Estimate(deviation, variance)


def _ripple(burst: Baseband, carrier_hz: float, frequency: np.ndarray) -> dict[str, Estimate]:
    """The image and the leak, which ripple the envelope twice and once a turn of the phase.

    An echo tilts the envelope with the frequency instead, so that is fitted alongside.
    """
    settled = slice(len(frequency) // 8, min(len(frequency) * 31 // 32, len(frequency) // 8 + 2048))
    centred = mix_down(burst.iq[settled], carrier_hz, burst.rate_hz)
    amplitude = np.abs(centred)
    turn = centred / (amplitude + np.float32(1e-9))
    twice, ramp = turn * turn, np.linspace(-1, 1, len(turn))
    flaws = [twice.real, twice.imag, turn.real, turn.imag]
    terms = np.array([*flaws, np.ones(len(turn)), ramp, frequency[settled]])
    fitted = least_squares(terms, amplitude)
    percent = 100 / max(amplitude.mean(), 0.1)
    variance = 8 * np.var(amplitude - fitted @ terms) / len(turn)  # four samples to a free value
    return {
        "image_percent": Estimate(np.hypot(*fitted[:2]), variance).scaled(percent),
        "leak_percent": Estimate(np.hypot(*fitted[2:4]), variance).scaled(percent),
    }
