"""Least squares of the transmitter's flaws through each burst's own channel."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from radioprint.signals.wifi.alignment import Preambles
from radioprint.signals.wifi.estimate import ANY_SIZE, Estimate, PhaseReading
from radioprint.signals.wifi.model import REACHES, TERMS, USABLE_BEGIN, USABLE_END, model
from radioprint.signals.wifi.payload import Payload
from radioprint.signals.wifi.priors import Priors
from radioprint.signals.wifi.selection import Group
from radioprint.signals.wifi.waveform import PERIOD, SYMBOL, energy, preamble

_SPREADS = {"slope": 1, "image": 0.3, "cubic": 0.3, "leakage": 0.1, "ramp": 1, "settling": 0.5}
"""Priors so wide that they only hold a term that a fade or a short cut has hidden."""
_RECEIVER_IMAGE_SPREAD = 0.01
_PRIOR_VARIANCES = np.r_[
    np.square([*(_SPREADS[name] for name in TERMS), _RECEIVER_IMAGE_SPREAD]), ANY_SIZE
]
_USUAL_SETTLING = 0.15
_SLOPE, _SETTLING = TERMS.index("slope"), TERMS.index("settling")
_LASTING = [TERMS.index(name) for name in ("image", "cubic", "leakage")]

_LEAST_NOISE = 1e-6
_LEAST_SNR = 1.5
_LEAST_LONG_POWER = 0.3
"""Of the short field's, which is 1."""
_MOST_CORRELATION = 0.88
"""The correlation of neighbouring samples in a signal 5 MHz wide."""


@dataclass(frozen=True)
class Fit:
    """The outcome for a group of bursts."""

    group: Group
    estimate: Estimate
    """The complex size of each of `UNKNOWNS`, relative to the ideal preamble."""
    mean_slope: np.ndarray
    """The slope over the preamble with the settling left in: less noisy, for a steady bias."""
    unaided: Estimate
    reading: PhaseReading
    """The two things that `Priors` turned into `estimate`."""
    payload: Payload
    signal: np.ndarray
    """(bursts, samples): the ideal preamble through the channel."""
    error: np.ndarray
    """(bursts, samples): what neither the channel nor any term explains."""
    receiver_image: np.ndarray
    """(bursts, samples): what an image of size 1 in the receiver adds."""
    receiver_image_variance: float
    """Before the burst was looked at."""
    noise_power: np.ndarray
    """Of `error`."""
    snr: np.ndarray
    noise: np.ndarray
    """The terms' variance, in units of a whole preamble's through a flat channel at 0 dB."""

    def is_preamble(self) -> np.ndarray:
        """Whether the fit explains most of each field, and not by passing only a few tones."""
        likely = (self.snr > _LEAST_SNR) & ~_repeats(self.signal, 1)
        if not self.group.model.has_long_symbol:
            return likely
        # Echoes of the short field have died down by the end of the long one.
        signal, error = self.signal[:, -SYMBOL:], self.error[:, -SYMBOL:]
        least = np.maximum(energy(error), _LEAST_LONG_POWER * SYMBOL)
        return likely & (energy(signal) > least) & ~_repeats(signal, PERIOD)


def fit_flaws(preambles: Preambles, group: Group, priors: Priors) -> Fit:
    """Find the most probable size of every term, along with the receiver's own image and DC."""
    columns, signal = _columns(preambles, group)
    gram = _normal_equations(columns)
    payload = Payload(preambles, group, _rough_slope(gram, group.misfit))
    payload.add_to(gram)
    unaided = Estimate.solve(gram, group.misfit, np.tile(_PRIOR_VARIANCES, (len(gram), 1)))
    removed = np.zeros_like(unaided.sizes)
    removed[:, -1] = preambles.dc[group.rows]
    unaided = replace(unaided, sizes=unaided.sizes + removed)
    reading = payload.phase_reading()
    estimate = priors.sharpened(unaided, reading)
    sizes = estimate.sizes - removed
    error = columns[:, -1] - (sizes[:, None].astype(np.complex64) @ columns[:, :-1])[:, 0]

    samples = group.model.steady_samples
    freedom = samples - group.channel.shape[1] - len(TERMS)
    noise_power = energy(error[:, group.model.steady]) / freedom + _LEAST_NOISE
    variance = _typical_variance(estimate.covariance) / group.misfit
    return Fit(
        group=group,
        estimate=estimate,
        mean_slope=sizes[:, _SLOPE] - _slope_per_settling(unaided.covariance) * sizes[:, _SETTLING],
        unaided=unaided,
        reading=reading,
        payload=payload,
        signal=signal,
        error=error,
        receiver_image=columns[:, len(TERMS)],
        receiver_image_variance=priors.receiver_image_variance or _RECEIVER_IMAGE_SPREAD**2,
        noise_power=noise_power,
        snr=energy(group.channel) / samples / noise_power,
        noise=noise_power * variance / _least_variance(),
    )


def _columns(preambles: Preambles, group: Group) -> tuple[np.ndarray, np.ndarray]:
    """Each term, the receiver's image and DC, and last the burst, less what a channel explains.

    The receiver's flaws turn with the carrier offset and miss the channel, which is what tells
    them from the transmitter's image and leakage. Also returns the explained part of the burst.
    """
    rows, model = group.rows, group.model
    iq, centre = preambles.iq[rows, model.stretch], preambles.centre[rows, model.stretch]
    count, samples = iq.shape
    columns = np.empty((count, len(TERMS) + 3, samples), np.complex64)
    np.matmul(group.channel, model.terms, out=columns.reshape(count, -1)[:, : len(TERMS) * samples])
    received = (iq.conj() * centre * centre, centre, iq)
    analysis = model.shapes.conj().T
    for index, column in enumerate(received, len(TERMS)):
        explained = column @ analysis @ model.shapes
        np.subtract(column, explained, out=columns[:, index])
    return columns, explained


def _normal_equations(columns: np.ndarray) -> np.ndarray:
    """Each column but the last times every column; half of them follow by symmetry."""
    count = columns.shape[1]
    gram = np.empty((len(columns), count, count), np.complex64)
    for index in range(count - 1):
        products = np.vecdot(columns[:, index, None], columns[:, index:])
        gram[:, index:, index] = products.conj()
        gram[:, index, index:] = products
    return gram[:, :-1]


def _rough_slope(gram: np.ndarray, noise_power: np.ndarray) -> np.ndarray:
    """The phase gained over the preamble, fitted along with the settling alone."""
    slope, settling = gram[:, _SLOPE], gram[:, _SETTLING]
    shared = slope[:, _SETTLING] / (settling[:, _SETTLING] + noise_power / _USUAL_SETTLING**2)
    alone = slope - shared[:, None] * settling
    return (alone[:, -1] / alone[:, _SLOPE]).imag


def _repeats(signal: np.ndarray, lag: int) -> np.ndarray:
    early, late = signal[:, :-lag], signal[:, lag:]
    return np.abs(np.vecdot(early, late)) >= _MOST_CORRELATION * np.sqrt(
        energy(early) * energy(late)
    )


def _slope_per_settling(covariance: np.ndarray) -> np.ndarray:
    return covariance[:, _SLOPE, _SETTLING] / covariance[:, _SETTLING, _SETTLING]


def _typical_variance(covariance: np.ndarray) -> np.ndarray:
    """The geometric mean over the terms that last, which fades, echoes and short cuts raise."""
    shared = _slope_per_settling(covariance) * covariance[:, _SETTLING, _SLOPE]
    product = (covariance[:, _SLOPE, _SLOPE] - shared) * covariance[:, _LASTING, _LASTING].prod(1)
    return np.abs(product) ** (1 / (1 + len(_LASTING)))


@cache
def _least_variance() -> float:
    whole = model(USABLE_BEGIN, USABLE_END, REACHES[0])
    flat_channel = preamble(np.arange(USABLE_BEGIN, USABLE_END)) @ whole.estimator
    columns = (flat_channel @ whole.terms).reshape(len(TERMS), -1)
    return float(_typical_variance(np.linalg.inv(columns.conj() @ columns.T)[None])[0])
