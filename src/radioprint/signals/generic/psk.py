"""Phase keying: a power of the signal has a line at that multiple of the carrier."""

from typing import NamedTuple

import numpy as np

from radioprint.signals.energy import power_of
from radioprint.signals.generic.baseband import Baseband
from radioprint.signals.generic.fit import Fit, fit_phase
from radioprint.signals.generic.numerics import (
    least_squares,
    line_spectrum,
    moving_mean,
    peak_frequency,
    sample_at,
    shifted,
    unwrapped_phase,
)

_CLEAR_LINE = 20.0  # chance gives a strength of about 10
_STEP = 32
_NEIGHBOURS = 3


class _Line(NamedTuple):
    frequency: float
    strength: float
    """Its height over the usual level around it."""


def fit_psk(burst: Baseband) -> Fit | None:
    """Try the second, fourth and eighth power; the first clear line gives the carrier."""
    body = burst.body
    power = power_of(body)
    # OFDM's envelope swings like noise, and its pilot tones would pass for lines.
    if len(body) < 4 * _STEP or power.var() > (0.7 + burst.noise) * power.mean() ** 2:
        return None
    turn = body / (np.abs(body) + np.float32(1e-9))
    weight = np.minimum(power, 2)
    for order in (2, 4, 8):
        turn = turn * turn
        if found := _pilot(weight * turn, burst.bandwidth):
            return _follow(burst, order, *found)
    return None


def _pilot(raised: np.ndarray, bandwidth: float) -> tuple[np.ndarray, _Line] | None:
    """The carrier's line moved to 0 Hz, and where it was; or None without a clear one."""
    spectrum = line_spectrum(raised)
    middle = _line_near(spectrum, 0, 0.3 * bandwidth, bandwidth)
    sides = [
        _line_near(spectrum, c * bandwidth, 0.35 * bandwidth, bandwidth) for c in (-0.55, 0.55)
    ]
    weaker, stronger = sorted(sides, key=lambda line: line.strength)
    # The symbol clock adds a line on each side, but one that stands alone is the carrier's.
    line = stronger if stronger.strength > 3 * max(middle.strength, weaker.strength) else middle
    if line.strength > _CLEAR_LINE:
        return shifted(raised, line.frequency), line
    # Constellations that turn from symbol to symbol, such as pi/4-QPSK, have only those two.
    if weaker.strength < 0.7 * _CLEAR_LINE:
        return None
    first, second = (shifted(raised, side.frequency) for side in sides)
    pilot = first * first.mean().conj() + second * second.mean().conj()
    between = (weaker.frequency + stronger.frequency) / 2
    return pilot, _Line(between, weaker.strength + stronger.strength)


def _line_near(spectrum: np.ndarray, centre: float, reach: float, bandwidth: float) -> _Line:
    """The highest peak within `reach` of `centre`."""
    size = len(spectrum)
    bins = np.arange(round((centre - reach) * size), round((centre + reach) * size) + 1)
    best = int(bins[spectrum.take(bins, mode="wrap").argmax()]) % size
    half = max(int(0.08 * bandwidth * size), 40)
    usual = np.median(spectrum.take(np.arange(best - half, best + half), mode="wrap")) / np.log(2)
    return _Line(peak_frequency(spectrum, best), float(spectrum[best] / (usual + 1e-30)))


def _follow(burst: Baseband, order: int, pilot: np.ndarray, line: _Line) -> Fit:
    steps = pilot[: len(pilot) // _STEP * _STEP].reshape(-1, _STEP).mean(axis=1)
    times = (np.arange(len(steps)) + 0.5) * _STEP
    # Only a mean over enough steps is sure not to slip a turn.
    steady = moving_mean(steps, int(np.ceil(20 * len(steps) / line.strength)) | 1)
    steady_phase = unwrapped_phase(steady) + np.angle(steady[0])
    fitted = fit_phase(times, (steady_phase + np.angle(steps * steady.conj())) / order)
    frequency = line.frequency / order + fitted.frequency
    wander = sample_at(steady_phase / order, np.arange(len(pilot)) / _STEP - 0.5)
    locked = shifted(burst.body, line.frequency / order) * np.exp(-1j * wander.astype(np.float32))
    return Fit(
        modulation="psk",
        frequency=frequency,
        wiped=shifted(burst.body, frequency),
        phase_error=fitted.error,
        traits=_constellation(burst, locked, order),
    )


def _constellation(burst: Baseband, locked: np.ndarray, order: int) -> dict[str, float]:
    """Decide the symbols, and fit the image and the leakage beside their overlap."""
    rate, first = _symbol_clock(locked, burst.bandwidth)
    if rate * len(locked) < 8 * _NEIGHBOURS:
        return {}
    heard = sample_at(locked, np.arange(first, len(locked) - 1, 1 / rate))
    # Raised to the order, a square constellation on the axes and its pilot share one phase.
    symbols = np.exp(2j * np.pi / order * np.rint(np.angle(heard) * order / (2 * np.pi)))
    overlap = np.lib.stride_tricks.sliding_window_view(symbols, 2 * _NEIGHBOURS + 1).T
    own = overlap[_NEIGHBOURS]
    mirrored = own.conj() * (order > 2)
    terms = np.vstack([overlap, mirrored, np.ones(len(own))])
    *taps, image, leakage = np.abs(least_squares(terms, heard[_NEIGHBOURS:-_NEIGHBOURS]))
    gain = max(taps[_NEIGHBOURS], 0.1)
    return {
        "symbol_rate_hz": rate * burst.rate_hz,
        "image_pct": 100 * image / gain,
        "leakage_pct": 100 * leakage / gain,
    }


def _symbol_clock(locked: np.ndarray, bandwidth: float) -> tuple[float, float]:
    """Symbols a sample, and the middle of the first: the signal moves fastest between two."""
    lag = max(round(0.4 / bandwidth), 1)
    speed = power_of(locked[lag:] - locked[:-lag])
    speed -= speed.mean()
    spectrum = line_spectrum(speed)
    rate, _ = _line_near(spectrum, 0.8 * bandwidth, 0.4 * bandwidth, bandwidth)
    # Square pulses are far wider than their rate, so the line found may be a harmonic.
    for harmonic in (4, 3, 2):
        lower, strength = _line_near(spectrum, rate / harmonic, 2 / len(spectrum), bandwidth)
        if strength > _CLEAR_LINE:
            rate = lower
            break
    rate = abs(rate) or 1.0
    border = -np.angle(shifted(speed, rate).sum()) / (2 * np.pi) + lag / 2 * rate
    return rate, (border + 0.5) % 1 / rate
