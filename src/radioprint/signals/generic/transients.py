"""How a burst begins and ends, and the residual in which the experts look for more."""

from itertools import pairwise

import numpy as np

from radioprint.signals.energy import power_of
from radioprint.signals.generic.baseband import Baseband
from radioprint.signals.generic.fit import EDGE_POINTS, Fit
from radioprint.signals.generic.numerics import moving_mean, sample_at

_TURN_ON = np.array([-12, -8, -6, *range(-4, 9), 10, 12, 14, 16, 20, 24, 28, 32])
_TURN_OFF = np.array([-8, -4, -2, -1, 1, 2, 4, 8])
_LOW_LEVELS = np.linspace(0.275, 0.475, 5)
_PHASE_STEPS = (0, 1, 2, 4, 8, 16, 32, 64, 128)
_LAGS = (2, 3, 4, 5, 6, 8, 11, 16, 23, 32, 45, 64)

RESIDUAL_SIZE = (
    len(_TURN_ON) + len(_TURN_OFF) + len(_PHASE_STEPS) - 2 + 2 * len(_LAGS) + 2 * EDGE_POINTS
)


def transient_traits(burst: Baseband, fit: Fit) -> dict[str, float]:
    """The ramp, the sag of the envelope, and the phase that the carrier gains while it settles."""
    early, middle, late = _phase_profile(fit.phase_error, (0, 2, 8, 32))
    steady = _steady(burst, fit)
    return {
        "rise_us": 1e6 * _rise(burst, steady) / burst.rate_hz,
        "droop_db": _droop_db(burst, steady),
        "turn_on_rad": middle - early,
        "settling_rad": late - middle,
    }


def residual(burst: Baseband, fit: Fit) -> np.ndarray:
    """The envelope at both ends, the settling, lag products, and the edges between symbols."""
    amplitude = np.abs(burst.iq)
    return np.concatenate(
        [
            sample_at(amplitude, _half_way(amplitude, burst.start, 1) + _TURN_ON),
            sample_at(amplitude, _half_way(amplitude, burst.stop, -1) + _TURN_OFF),
            np.diff(_phase_profile(fit.phase_error, _PHASE_STEPS)),
            _lag_products(fit.wiped).view(float),
            fit.edges,
        ]
    )


def _half_way(amplitude: np.ndarray, index: int, direction: int) -> float:
    """The fractional moment near sample `index` at which the amplitude passes one half."""
    first = max(index - 2, 0)
    low = np.clip((0.7 - amplitude[first : index + 2]) / 0.4, 0, 1)
    return first - 0.5 + float(np.sum(low if direction > 0 else 1 - low))


def _steady(burst: Baseband, fit: Fit) -> np.ndarray:
    """The samples of the body that are fully on."""
    length = len(burst.body)
    return np.arange(length // 16, length - length // 32) if fit.steady is None else fit.steady


def _rise(burst: Baseband, steady: np.ndarray) -> float:
    """Samples from 10% to 90% of the amplitude, were the ramp straight.

    It counts the samples that lie part of the way up, less those that noise alone puts there.
    """
    risen = int(np.argmax(moving_mean(np.abs(burst.body[:4096]), 3) > 0.85))
    reach = int(1.3 * risen) + 3
    first = max(burst.start - reach, 0)
    counted = _part_way(np.abs(burst.iq[first : burst.start + reach])).sum()
    before = max(burst.start - first - risen, 0) * np.exp(-(_LOW_LEVELS**2) / burst.noise).mean()
    after = (
        (reach - risen) * _part_way(np.abs(burst.body[steady[:2048]])).mean() if len(steady) else 0
    )
    return float(counted - before - after) * 0.8 / 0.35


def _part_way(amplitude: np.ndarray) -> np.ndarray:
    """1 between the amplitudes 0.5 and 0.6, fading to 0 at 0.25 and 0.85: an area of 0.35."""
    return np.interp(amplitude, (0.25, 0.5, 0.6, 0.85), (0, 1, 1, 0))


def _droop_db(burst: Baseband, steady: np.ndarray) -> float:
    """How far the power falls from the start of the burst to its end."""
    if len(steady) < 8:
        return 0.0
    power = power_of(burst.body[steady]) - burst.noise
    position = (steady - steady.mean()) / len(burst.body)
    slope = position @ power / (position @ position)
    return float(-10 / np.log(10) * slope / max(power.mean(), 0.1))


def _phase_profile(error: np.ndarray, steps: tuple[int, ...]) -> list[float]:
    """The mean phase between each two `steps`; past the end, the last phase stands in."""
    total = np.append(0, np.cumsum(error[: steps[-1]]))
    bounds = [min(step, len(error)) for step in steps]
    return [(total[b] - total[a]) / (b - a) if b > a else error[-1] for a, b in pairwise(bounds)]


def _lag_products(wiped: np.ndarray) -> np.ndarray:
    """The mean of x[n] conj(x[n - k]) by lag, over that at lag 1, which cancels the noise's share.

    Each is scaled by the same product of the magnitudes, so that gaps in the burst do not count.
    """
    size = np.abs(wiped)
    products = np.array(
        [
            np.vdot(wiped[:-lag], wiped[lag:]) / (size[:-lag] @ size[lag:] + 1e-9)
            for lag in (1, *_LAGS)
        ],
        complex,
    )
    return products[1:] / max(abs(products[0]), 0.1)
