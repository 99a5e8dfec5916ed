"""Radios that send from several antennas at once.

Each further antenna sends the same symbols, shifted cyclically by up to 200 ns, from a modulator
and an amplifier of its own. It looks like an early path, except that it does not start early: where
the training fields meet, it goes on with the short one when a true path would have left it.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from radioprint.dsp import power_of
from radioprint.signals.wifi.fit import Fit
from radioprint.signals.wifi.model import TERMS, Model
from radioprint.signals.wifi.selection import Group
from radioprint.signals.wifi.waveform import (
    LONG_TONES,
    PREAMBLE,
    SEAM,
    SHORT_FIELD,
    SHORT_TONES,
    SYMBOL,
    energy,
    subcarrier_waves,
)

_SHIFT = 4
"""Of the second of two antennas, in samples."""
_LEAST_LAG = 0.7
"""In samples' worth of energy. An antenna makes nine times its share of the power."""
_LEAST_LAG_OVER_NOISE = 10.0
_STEPS = 4
_DELAYS = np.arange(-10, 10, 1 / _STEPS)
_PATHS = subcarrier_waves(_DELAYS).astype(np.complex64)
_ECHO_DECAY = 0.6
"""In samples: a room's 30 ns."""
_SHORT_GOING_ON = (SHORT_TONES * subcarrier_waves(np.r_[SEAM])).T.astype(np.complex64)
_LEAST_SHARE = 0.1
"""Of the power. A weaker antenna is lost in the sidelobes of the other."""
_MOST_TAINT = 0.2
_CLEAR_OF_EDGES = np.isin(np.arange(PREAMBLE), np.r_[10:152, 170:312])
"""The model takes a shifted antenna for an early path, which is wrong near each field's ends."""
_OWN_TERMS = [TERMS.index(name) for name in ("image", "cubic", "ramp")]
_PRIOR_VARIANCE = 1.0
_CHAINS_DIFFER = 0.02
"""The usual size of the difference between two chains' terms."""


def shifted_arrival(seam: np.ndarray, group: Group) -> np.ndarray:
    """The delay at which each burst truly arrives if it holds a shifted antenna; else NaN."""
    as_echo, as_shift = group.channel @ group.model.seam, group.response @ _SHORT_GOING_ON
    lag = np.cumsum(power_of(seam - as_echo) - power_of(seam - as_shift), axis=1)
    is_shifted = lag.max(axis=1) > np.maximum(_LEAST_LAG, _LEAST_LAG_OVER_NOISE * group.misfit)
    return np.where(is_shifted, lag.argmax(axis=1) + 0.5 + SEAM.start - SHORT_FIELD, np.nan)


class Antennas(NamedTuple):
    """Two antennas, told apart."""

    sizes: np.ndarray
    variances: np.ndarray
    """Both (bursts, antenna, term), for the image and the cubic term."""
    lead: np.ndarray
    """The mean number of samples by which the model's time runs ahead of the true one."""


def by_antenna(fit: Fit, rows: np.ndarray, arrival: np.ndarray) -> Antennas:
    """Paths well ahead of the arrival are the second antenna's, and the others the first's."""
    group = fit.group
    early, share, taint = _split(group.response[rows], arrival)
    second = early @ _to_channel(group.model)
    channels = np.stack([group.channel[rows] - second, second], axis=1)
    terms = group.model.terms.reshape(len(group.model.terms), len(TERMS), -1)[:, _OWN_TERMS]
    columns = np.tensordot(channels, terms, 1).reshape(len(rows), 2 * len(_OWN_TERMS), -1)
    sizes, variances = _refitted(fit, rows, columns)
    sizes[(share < _LEAST_SHARE) | ((share * taint).sum(axis=1, keepdims=True) > _MOST_TAINT)] = (
        np.nan
    )
    variances = variances + (_CHAINS_DIFFER * taint[..., None]) ** 2
    return Antennas(sizes[..., :2], variances[..., :2], _SHIFT * share[:, 1])


def _refitted(fit: Fit, rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each antenna's own terms, and their variances.

    The receiver's image is fitted again too, since it has taken up some of their difference.
    """
    columns = np.hstack([columns, fit.receiver_image[rows, None]])
    columns *= _CLEAR_OF_EDGES[fit.group.model.stretch]
    priors = np.append(np.full(2 * len(_OWN_TERMS), _PRIOR_VARIANCE), fit.receiver_image_variance)
    noise = fit.noise_power[rows, None]
    before = fit.estimate.sizes[rows][:, [*_OWN_TERMS, *_OWN_TERMS, len(TERMS)]]
    inverse = np.linalg.inv(columns.conj() @ columns.mT + noise[..., None] * np.diag(1 / priors))
    pull = np.vecdot(columns, fit.error[rows, None]) - before * noise / priors
    sizes = before + (inverse @ pull[..., None])[..., 0]
    variances = np.diagonal(inverse, axis1=1, axis2=2).real * noise
    return sizes[:, :-1].reshape(len(rows), 2, -1), variances[:, :-1].reshape(len(rows), 2, -1)


def _split(response: np.ndarray, arrival: np.ndarray) -> tuple[np.ndarray, ...]:
    """The second antenna's part of the response, and (bursts, antenna) each one's share and taint.

    What lies between the two is a third antenna or a late echo, and taints both.
    """
    # The seam gives the arrival to a sample; the two strongest paths refine it.
    power = power_of(response @ _PATHS.T)
    pairs = power + np.roll(power, _STEPS * _SHIFT, axis=1)
    turn = _PATHS[np.argmax(pairs * (np.abs(_DELAYS - arrival[:, None]) <= 1), axis=1)]
    parts = (response * turn) @ _separators()
    first, second, between = energy(parts)
    own = np.stack([first, second], axis=1) + np.float32(1e-12)
    taint = between[:, None] / (own + between[:, None])
    return parts[1] * turn.conj(), own / own.sum(axis=1, keepdims=True), taint


@cache
def _separators() -> np.ndarray:
    """Wiener filters for the first antenna, the second, and what lies between; arrival at 0."""

    def covariance(first: float, decay: float) -> np.ndarray:
        late = np.arange(0, SYMBOL // 2, 1 / _STEPS)
        waves = subcarrier_waves(-first - late)
        return waves.conj().T * np.exp(-late / decay) @ waves

    first = covariance(-0.25, _ECHO_DECAY) + 0.02 * covariance(0, 8 * _ECHO_DECAY)
    second, between = covariance(-0.25 - _SHIFT, _ECHO_DECAY), covariance(-_SHIFT / 2, 0.25)
    both = first + second + 0.1 * np.eye(len(first))
    parts = [np.linalg.solve(both, first), np.linalg.solve(both, second)]
    return np.array([*parts, np.linalg.solve(both + between, between)], np.complex64)


def _to_channel(model: Model) -> np.ndarray:
    """(subcarriers, coordinates): from a response to the model's own terms for a channel."""
    return _tone_waves()[:, model.stretch] @ model.estimator


@cache
def _tone_waves() -> np.ndarray:
    """(subcarriers, samples): each one's part of the preamble."""
    time = np.arange(PREAMBLE)
    tones = np.where((time < SHORT_FIELD)[:, None], SHORT_TONES, LONG_TONES)
    return (tones * subcarrier_waves(time)).T.astype(np.complex64)
