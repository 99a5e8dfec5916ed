"""Phase keying: a power of the signal has a line at that multiple of the carrier."""

from typing import NamedTuple

import numpy as np

from radioprint.dsp import least_squares, mix_down, power_of
from radioprint.signals.generic.baseband import Baseband
from radioprint.signals.generic.fit import Estimate, Fit
from radioprint.signals.generic.numerics import (
    line_spectrum,
    moving_mean,
    peak_frequency,
    sample_at,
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
    """Try the second, fourth and eighth power; the clearest line gives the carrier."""
    power = power_of(burst.iq)
    if len(power) < 4 * _STEP:
        return None
    turn = burst.iq / (np.sqrt(power) + np.float32(1e-9))
    weight = np.minimum(power, 2)
    # A message of mostly ones gives QPSK a line in the second power too, but a weaker one.
    lines = {order: _pilot(weight * turn**order, burst.bandwidth) for order in (2, 4)}
    if not any(lines.values()):
        lines = {8: _pilot(weight * turn**8, burst.bandwidth)}
    clear = [(found[1].strength, order, found) for order, found in lines.items() if found]
    if not clear:
        return None
    _, order, found = max(clear)
    carrier_hz, locked = _follow(burst, order, *found)
    return Fit("psk", carrier_hz, _constellation(burst, locked, order))


def fit_plain_carrier(burst: Baseband) -> Fit | None:
    """A burst that is one line as it stands."""
    spectrum = line_spectrum(burst.iq)
    best = int(spectrum.argmax())
    if spectrum.take(np.arange(best - 8, best + 9), mode="wrap").sum() < 0.7 * spectrum.sum():
        return None
    line = _Line(peak_frequency(spectrum, best), len(burst.iq))
    return Fit("carrier", _follow(burst, 1, mix_down(burst.iq, line.frequency, 1), line)[0])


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
        return mix_down(raised, line.frequency, 1), line
    # Constellations that turn from symbol to symbol, such as pi/4-QPSK, have only those two.
    if weaker.strength < 0.7 * _CLEAR_LINE:
        return None
    first, second = (mix_down(raised, side.frequency, 1) for side in sides)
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


def _follow(
    burst: Baseband, order: int, pilot: np.ndarray, line: _Line
) -> tuple[Estimate, np.ndarray]:
    """The carrier in hertz once it has settled, and the burst with its phase held still."""
    step = min(_STEP, max(len(pilot) // 8, 1))
    steps = pilot[: len(pilot) // step * step].reshape(-1, step).mean(axis=1)
    # Only a mean over enough steps is sure not to slip a turn.
    steady = moving_mean(steps, int(np.ceil(20 * len(steps) / line.strength)) | 1)
    wander = (unwrapped_phase(steady) + np.angle(steady[0])) / order
    settled = (wander + np.angle(steps * steady.conj()) / order)[len(steps) // 4 :]
    time = np.arange(len(settled)) - (len(settled) - 1) / 2
    slope = time @ settled / (time @ time)
    variance = np.var(settled - slope * time) / (time @ time)
    rest = Estimate(slope, variance).scaled(burst.rate_hz / (2 * np.pi * step))
    carrier_hz = burst.centre_hz + line.frequency / order * burst.rate_hz + rest.value
    held = np.exp(-1j * sample_at(wander, np.arange(len(pilot)) / step - 0.5).astype(np.float32))
    return Estimate(carrier_hz, rest.variance), mix_down(burst.iq, line.frequency / order, 1) * held


def _constellation(burst: Baseband, locked: np.ndarray, order: int) -> dict[str, Estimate]:
    """Decide the symbols, and fit the image and the leak beside their overlap."""
    rate, first = _symbol_clock(locked, burst.bandwidth)
    if rate * len(locked) < 8 * _NEIGHBOURS:
        return {}
    symbol = Estimate(np.log(1e6 / (rate * burst.rate_hz)), (0.1 / (rate * len(locked))) ** 2)
    if burst.clipped:
        return {"log_symbol_us": symbol}
    heard = sample_at(locked, np.arange(first, len(locked) - 1, 1 / rate))
    # Raised to the order, a square constellation on the axes and its pilot share one phase.
    symbols = np.exp(2j * np.pi / order * np.rint(np.angle(heard) * order / (2 * np.pi)))
    overlap = np.lib.stride_tricks.sliding_window_view(symbols, 2 * _NEIGHBOURS + 1).T
    own = overlap[_NEIGHBOURS]
    mirrored = own.conj() * (order > 2)
    terms = np.vstack([overlap, mirrored, np.ones(len(own))])
    heard = heard[_NEIGHBOURS:-_NEIGHBOURS]
    fitted = least_squares(terms, heard)
    variance = np.var(heard - fitted @ terms) / (2 * len(own))
    percent = 100 / max(abs(fitted[_NEIGHBOURS]), 0.1)
    return {
        "log_symbol_us": symbol,
        "leak_percent": Estimate(abs(fitted[-1]), variance).scaled(percent),
        # A constellation on one axis is its own image.
        **(
            {"image_percent": Estimate(abs(fitted[-2]), variance).scaled(percent)}
            if order > 2
            else {}
        ),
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
    border = -np.angle(mix_down(speed, rate, 1).sum()) / (2 * np.pi) + lag / 2 * rate
    return rate, (border + 0.5) % 1 / rate
