"""Two-level frequency keying: FSK in any pulse code, GFSK, MSK and half-sine O-QPSK."""

import numpy as np

from radioprint.dsp import least_squares, mix_down
from radioprint.dsp.energy import quantile
from radioprint.signals.generic.baseband import Baseband
from radioprint.signals.generic.fit import Estimate, Fit
from radioprint.signals.generic.numerics import sample_at, unwrapped_phase
from radioprint.signals.generic.timing import crossings, find_clock, mean_of, shortest_kind

_FEWEST_EDGES = 12
_WIDTHS = (2, 3, 5, 8, 14, 24, 40, 70, 120, 200)


def fit_fsk(burst: Baseband) -> Fit | None:
    """Find the runs of each tone, and fit the carrier and the deviation to the phase they gain.

    The mean frequency would follow the share of ones in the message; this does not.
    """
    phase = unwrapped_phase(burst.iq)
    clarity, swing, width = _two_levels(phase)
    size = float(np.abs(swing).mean())
    times, rising = crossings(swing, 0.35 * size)
    if clarity < 0.7 or len(times) < _FEWEST_EDGES:
        return None
    times += width / 2
    lengths, high = np.diff(times), rising[:-1]
    symbol = mean_of(*(Estimate.of(shortest_kind(lengths[side])) for side in (high, ~high)))
    clock = find_clock(times, rising, symbol.value) if symbol.value > 1.5 else None
    if clock:
        times, symbol = clock.edges, clock.period
    elif clarity < 0.85:
        return None
    # Tones far apart are read where they are steady, and close ones from all the phase they gain.
    guard = 0.25 * symbol.value if size * symbol.value > 1.2 * np.pi else 0.0
    if not (tones := _tones(phase, times[:-1] + guard, times[1:] - guard, high, symbol.value)):
        return None
    (carrier, variance), deviation = (each.scaled(burst.rate_hz / (2 * np.pi)) for each in tones)
    features = {
        "log_symbol_us": symbol.scaled(1e6 / burst.rate_hz).log(),
        "log_deviation_hz": deviation.log(),
        **_ripple(mix_down(burst.iq, carrier, burst.rate_hz), np.diff(phase)),
    }
    carrier_hz = Estimate(burst.centre_hz + carrier, variance)
    return Fit("fsk", carrier_hz, features, symbol_s=symbol.value / burst.rate_hz)


def _two_levels(phase: np.ndarray) -> tuple[float, np.ndarray, int]:
    """The frequency about its middle, averaged over the width at which two levels stand out best.

    Gives how clearly they do (1 at most, and 0.64 for noise), the frequency, and the width.
    """
    best = (0.0, np.diff(phase), 1)
    for width in _WIDTHS:
        if width > len(phase) // _FEWEST_EDGES:
            break
        frequency = (phase[width:] - phase[:-width]) / width
        # A preamble of plain carrier or a settling oscillator spoils the start, so look past it.
        some = np.sort(frequency[len(frequency) // 4 :: 1 + len(frequency) // 1024])
        middle = _middle(some)
        some -= middle
        clarity = np.abs(some).sum() ** 2 / (len(some) * (some @ some) + 1e-30)
        if clarity > best[0]:
            best = (clarity, frequency - middle, width)
        elif best[0] > 0.75:
            break
    return best


def _middle(ordered: np.ndarray) -> float:
    """Half way between the medians of the lower and the upper cluster."""
    count = len(ordered)
    middle = (ordered[count // 25] + ordered[-1 - count // 25]) / 2
    for _ in range(2):
        lower = min(max(int(np.searchsorted(ordered, middle)), 1), count - 1)
        middle = (ordered[lower // 2] + ordered[(lower + count) // 2]) / 2
    return float(middle)


def _tones(
    phase: np.ndarray, starts: np.ndarray, stops: np.ndarray, high: np.ndarray, symbol: float
) -> tuple[Estimate, Estimate] | None:
    """The carrier and the deviation in radians a sample, or None if the runs are not two tones."""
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
        sound = usable & (np.abs(misses) <= max(5 * usual, 0.2 * fitted[1]))
    carrier, deviation, loss = least_squares(terms, gains, weight * sound, ridge)
    if usual > 0.2 * deviation or sound.mean() < 0.75 or min(deviation, deviation + loss) * symbol < 0.5:
        return None
    misses, lengths = misses[sound], lengths[sound]
    scatter = (misses**2 @ lengths) / len(lengths)
    gram = (terms * weight * sound) @ terms.T + np.diag(ridge)
    variance = scatter * np.linalg.inv(gram + 1e-9 * np.eye(3))[1, 1]
    # The errors of neighbouring runs cancel, which only sums over many of them show.
    parts = np.linspace(0, len(misses), 4, endpoint=False).astype(np.intp)
    quarters = np.add.reduceat(misses * lengths, parts) / np.add.reduceat(lengths, parts)
    lopsided = variance * (signs[sound] @ lengths / lengths.sum()) ** 2
    return Estimate(carrier, quarters.var() / 3 + lopsided), Estimate(deviation, variance)


def _ripple(centred: np.ndarray, frequency: np.ndarray) -> dict[str, Estimate]:
    """The image and the leak, which ripple the envelope twice and once a turn of the phase.

    An echo tilts the envelope with the frequency instead, so that is fitted alongside.
    """
    settled = slice(len(frequency) // 8, min(len(frequency) * 31 // 32, len(frequency) // 8 + 2048))
    amplitude = np.abs(centred[settled])
    turn = centred[settled] / (amplitude + np.float32(1e-9))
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
