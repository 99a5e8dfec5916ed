"""Two-level frequency keying with a continuous phase: FSK, GFSK, MSK and half-sine O-QPSK."""

from dataclasses import replace

import numpy as np

from radioprint.signals.energy import power_of
from radioprint.signals.generic.baseband import Baseband
from radioprint.signals.generic.clock import Clock, crossings, find_clock
from radioprint.signals.generic.fit import Fit, fit_phase, mean_edges, settled_weight
from radioprint.signals.generic.numerics import (
    least_squares,
    moving_mean,
    quantile,
    sample_at,
    shifted,
    unwrapped_phase,
)

_FEWEST_SYMBOLS = 12
_SPAN_SYMBOLS = 7
_EQUALISER_REACH = 2.0  # to each side, in units of one over the bandwidth
_EQUALISER_STEPS = 30


def fit_fsk(burst: Baseband) -> Fit | None:
    """Decide the symbols, then fit the carrier and the deviation to the phase that they add up to.

    The mean frequency would follow the share of ones in the message; this does not.
    """
    body = burst.body
    if len(body) < 32:
        return None
    phase = unwrapped_phase(body)
    swing, middle, width = _two_levels(phase)
    times, rising = crossings(swing, 0.3 * np.abs(swing).mean())
    clock = find_clock(times + width / 2, rising)
    if clock is None or len(body) < _FEWEST_SYMBOLS * clock.period:
        return None
    return _fit_symbols(burst, phase, middle, clock)


def equalised(burst: Baseband) -> Baseband:
    """Undo a fade, by the short filter that leaves the most even envelope."""
    reach = min(int(_EQUALISER_REACH / burst.bandwidth), 12)
    delayed = np.lib.stride_tricks.sliding_window_view(np.pad(burst.iq, reach), 2 * reach + 1).T
    during = np.ascontiguousarray(delayed[:, burst.start : burst.stop][:, :4096], complex)
    normal = during.conj() @ during.T + 1e-3 * during.shape[1] * np.eye(len(during))
    solver = np.linalg.solve(normal, during.conj())
    taps = np.eye(len(during))[reach]
    for _ in range(_EQUALISER_STEPS):
        heard = taps @ during
        taps = solver @ (heard / (np.abs(heard) + 1e-9))
    return replace(burst, iq=(taps @ delayed).astype(np.complex64))


def has_even_envelope(burst: Baseband) -> bool:
    """Whether the power never dips, as it would under any other keying, or in a deep fade."""
    settled = power_of(burst.body[len(burst.body) // 8 : -len(burst.body) // 16])
    return bool(np.mean(settled < 0.2) <= 0.005 + 0.25 * burst.noise)


def _two_levels(phase: np.ndarray) -> tuple[np.ndarray, float, int]:
    """The frequency about its middle, averaged over the width at which two levels stand out best.

    Also returns that middle, in radians a sample, and the width.
    """
    best_clarity, best = -1.0, (np.diff(phase), 0.0, 1)
    for width in (2, 3, 5, 8, 14, 24, 40, 70, 120, 200):
        if width > len(phase) // _FEWEST_SYMBOLS:
            break
        frequency = (phase[width:] - phase[:-width]) / width
        middle = _middle(frequency)
        swing = frequency - middle
        clarity = np.abs(swing).sum() ** 2 / (len(swing) * (swing @ swing) + 1e-30)
        if clarity > best_clarity:
            best_clarity, best = clarity, (swing, middle, width)
        elif best_clarity > 0.75:
            break
    return best


def _middle(values: np.ndarray) -> float:
    """Halfway between the means of the lower and the upper cluster."""
    some = np.sort(values[:: 1 + len(values) // 256])
    total, middle = values.sum(), (some[len(some) // 25] + some[-1 - len(some) // 25]) / 2
    for _ in range(2):
        high = values > middle
        upper, count = values @ high, np.count_nonzero(high)
        if count in (0, len(values)):
            middle = total / len(values)
        else:
            middle = (upper / count + (total - upper) / (len(values) - count)) / 2
    return float(middle)


def _fit_symbols(burst: Baseband, phase: np.ndarray, middle: float, clock: Clock) -> Fit | None:
    period = clock.period
    borders = np.arange(clock.origin % period, len(phase) - 1, period)
    gains = np.diff(sample_at(moving_mean(phase, int(period / 2)), borders))
    symbols = np.where(gains > middle * period, 1.0, -1.0)
    changes = np.diff(symbols)
    # A Gaussian filter, and our own, spread each symbol into its neighbours.
    terms = np.array([np.ones(len(gains)), symbols, np.append(changes, 0), np.append(0, changes)])
    weights, sound = _robust_fit(terms, gains)
    if np.count_nonzero(sound) < 0.8 * len(gains):
        return None
    # A wrong decision would leave a step in the phase from there on.
    gained = np.cumsum(np.where(sound, gains, weights @ terms))
    sums = np.cumsum(terms[1:], axis=1)
    weights = _over_spans(gained, sums)
    fitted = fit_phase(borders[1:], gained - weights @ sums)
    deviation = weights[0] / period  # radians a sample
    swing = (np.diff(phase) - 2 * np.pi * fitted.frequency) / max(deviation, 1e-9)
    if deviation <= 0 or _jumps(swing, period, burst.noise / deviation**2):
        return None
    image, leakage = _ripple(shifted(burst.body, fitted.frequency), swing)
    return Fit(
        modulation="fsk",
        frequency=fitted.frequency,
        wiped=np.exp(1j * fitted.error),
        phase_error=fitted.error,
        traits={
            "symbol_rate_hz": burst.rate_hz / period,
            "deviation_hz": deviation * burst.rate_hz / (2 * np.pi),
            "image_pct": 100 * image,
            "leakage_pct": 100 * leakage,
        },
        edges=_edges(swing, borders - 0.5, changes, period),
    )


def _robust_fit(terms: np.ndarray, gains: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weights of the terms, and which symbols gained the phase that they should."""
    weights = least_squares(terms, gains)
    misses = np.abs(gains - weights @ terms)
    usual = misses <= max(4 * quantile(misses, 0.5), 0.3 * weights[1])
    weights = least_squares(terms, gains, usual.astype(float))
    misses = np.abs(gains - weights @ terms)
    if quantile(misses, 0.5) > 0.22 * weights[1]:
        return weights, np.zeros(len(gains), bool)
    return weights, misses < min(0.7 * weights[1], np.pi + 3 * quantile(misses, 0.5))


def _over_spans(gained: np.ndarray, sums: np.ndarray) -> np.ndarray:
    """Weigh the terms by the phase gained over a few symbols.

    Over one, noise would swamp it; over the whole burst, the oscillator's wander would.
    """
    span = min(_SPAN_SYMBOLS, len(gained) // 4)
    position = np.linspace(0, 1, len(gained) - span)
    terms = np.vstack([np.ones(len(position)), position, sums[:, span:] - sums[:, :-span]])
    return least_squares(terms, gained[span:] - gained[:-span], settled_weight(position))[2:]


def _jumps(swing: np.ndarray, period: float, noise: float) -> bool:
    """Whether the phase moves in steps, as under phase keying, instead of all through a symbol."""
    width = int(period / 3) | 1
    settled = moving_mean(swing[len(swing) // 4 : -len(swing) // 16], width)
    return bool(np.mean(settled**2) > 1.4 + 2 * noise / width**2)


def _ripple(centred: np.ndarray, swing: np.ndarray) -> tuple[float, float]:
    """The image and the leakage, which ripple the envelope twice and once a turn of the phase.

    An echo tilts the envelope with the frequency instead, so that is fitted alongside.
    """
    settled = slice(len(swing) // 8, len(swing) - len(swing) // 32 - 1)
    amplitude = np.abs(centred[settled])
    turn = centred[settled] / (amplitude + np.float32(1e-9))
    twice = turn * turn
    ramp = np.linspace(-1, 1, len(turn))
    terms = np.array([np.ones(len(turn)), twice.real, twice.imag, turn.real, turn.imag, ramp])
    level, *ripples = least_squares(np.vstack([terms, swing[settled]]), amplitude)
    level = max(level, 0.1)
    return np.hypot(*ripples[:2]) / level, np.hypot(*ripples[2:4]) / level


def _edges(
    swing: np.ndarray, borders: np.ndarray, changes: np.ndarray, period: float
) -> np.ndarray:
    """Half a symbol each way, where the symbols beyond have little say."""
    moves = np.flatnonzero(changes)
    return mean_edges(swing, borders[moves + 1], changes[moves] > 0, period / 2)
