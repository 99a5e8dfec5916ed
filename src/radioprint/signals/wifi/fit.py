"""Least squares of the transmitter's flaws through each burst's own channel."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from radioprint.signals.wifi.alignment import Preambles
from radioprint.signals.wifi.model import REACHES, TERMS, Model, model
from radioprint.signals.wifi.waveform import PREAMBLE, SEAM, SYMBOL, preamble

# Bursts are trimmed to these few stretches so that they share models. The last four samples are
# never used: early paths bring the next symbol, and with it the message, into them.
_BEGINS = np.array([0, 8, 16, 32, 48, 64, 80])
_ENDS = np.array([156, 172, 180, 188, 196, 204, 212, 228, 244, 252, 268, 292, 308, 316])
_FEWEST_SAMPLES = 120
"""More than the short field inside an 802.11n packet has."""
_FORGIVEN = 2
"""Missing samples at the start that still count as the foot of the ramp."""
_COST_OF_A_COORDINATE = 3.0

_LARGEST = {"slope": 1, "image": 0.3, "cubic": 0.3, "leakage": 0.05, "ramp": 1, "settling": 0.5}
"""Far above any working radio: these only hold a term that a fade or a short cut has hidden."""
_RECEIVER_IMAGE = 0.01
_RECEIVER_DC = 0.005
_OFF_CENTRE_HZ = 200e3
"""From here on the receiver's DC cannot pass for leakage, so its size may be left open."""
_LEAST_SNR = 1.5
_MOST_SMOOTHNESS = 0.88
"""The correlation of neighbouring samples in a signal 5 MHz wide."""
_FINEST_NOISE = 1e-6
_SLOPE, _SETTLING = TERMS.index("slope"), TERMS.index("settling")


@dataclass(frozen=True)
class Fit:
    """The outcome for some bursts that share a model."""

    rows: np.ndarray
    stretch: slice
    """The samples of the preamble that were fitted."""
    terms: dict[str, np.ndarray]
    """The complex size of each of `TERMS`, relative to the ideal preamble."""
    mean_slope: np.ndarray
    """The slope with the settling left in: half the variance, for a small and steady bias."""
    signal: np.ndarray
    """(bursts, samples): the ideal preamble through the channel."""
    error: np.ndarray
    """(bursts, samples): what neither the channel nor any term explains."""
    response: np.ndarray
    snr: np.ndarray
    noise: np.ndarray
    """The terms' variance, in units of a whole preamble's through a flat channel at 0 dB."""

    def is_preamble(self) -> np.ndarray:
        """Whether the fit explains most of each field, with a signal that is not narrow."""
        smoothness = np.abs(np.vecdot(self.signal[:, :-1], self.signal[:, 1:]))
        wide = smoothness < _MOST_SMOOTHNESS * _energy(self.signal)
        long_field = slice(SEAM.stop - self.stretch.start, None)
        explained = _energy(self.signal[:, long_field]) >= _energy(self.error[:, long_field])
        # A few samples of the long field are too few to judge by.
        judged = self.stretch.stop - SEAM.stop >= SYMBOL
        return wide & (self.snr > _LEAST_SNR) & (explained | (not judged))


def fits(preambles: Preambles) -> Iterator[Fit]:
    """Fit every burst that holds enough of its preamble, a group of like ones at a time."""
    firsts = np.searchsorted(_BEGINS, preambles.held[:, 0] - _FORGIVEN)
    lasts = np.searchsorted(_ENDS, preambles.held[:, 1], side="right") - 1
    enough = (firsts < len(_BEGINS)) & (lasts >= 0) & (preambles.power > 0)
    for first, last in set(zip(firsts[enough].tolist(), lasts[enough].tolist(), strict=True)):
        if _ENDS[last] - _BEGINS[first] < _FEWEST_SAMPLES:
            continue
        (rows,) = np.nonzero(enough & (firsts == first) & (lasts == last))
        models = [model(int(_BEGINS[first]), int(_ENDS[last]), reach) for reach in REACHES]
        iq = preambles.iq[rows, models[0].stretch]
        channels = [iq @ each.estimator for each in models]
        choice, misfit = _best_channel(iq, models[0], channels)
        for index in set(choice.tolist()):
            its = choice == index
            yield _fit(preambles, rows[its], models[index], channels[index][its], misfit[its])


def _best_channel(
    iq: np.ndarray, model: Model, channels: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Choose each burst's channel length, and give the power that this channel leaves over.

    Too short a channel biases the terms and too long a one hides them. The cost is Akaike's,
    raised because the flaws themselves look a little like echoes.
    """
    coordinates = np.array([[channel.shape[1]] for channel in channels])
    left = _energy(iq[:, model.steady]) - np.array([_energy(channel) for channel in channels])
    left = np.maximum(left, 1e-5 * model.steady_samples)
    costs = model.steady_samples * np.log(left) + _COST_OF_A_COORDINATE * coordinates
    choice = np.argmin(costs, axis=0)
    return choice, (left / (model.steady_samples - coordinates))[choice, np.arange(len(iq))]


def _fit(
    preambles: Preambles, rows: np.ndarray, model: Model, channel: np.ndarray, misfit: np.ndarray
) -> Fit:
    iq, centre = preambles.iq[rows, model.stretch], preambles.centre[rows, model.stretch]
    columns, signal = _columns(iq, centre, preambles.dc[rows], model, channel)
    gram = np.vecdot(columns[:, :-1, None], columns[:, None])
    spread = _posterior(gram[..., :-1], misfit[:, None] / _prior_variances(preambles, rows))
    sizes = (spread @ gram[..., -1:])[..., 0]
    error = columns[:, -1] - (sizes[:, None].astype(np.complex64) @ columns[:, :-1])[:, 0]
    freedom = model.steady_samples - channel.shape[1] - len(TERMS)
    noise_power = _energy(error[:, model.steady]) / freedom + _FINEST_NOISE
    coupling = spread[:, _SLOPE, _SETTLING] / spread[:, _SETTLING, _SETTLING]
    return Fit(
        rows=rows,
        stretch=model.stretch,
        terms=dict(zip(TERMS, sizes.T, strict=False)),
        mean_slope=sizes[:, _SLOPE] - coupling * sizes[:, _SETTLING],
        signal=signal,
        error=error,
        response=channel @ model.response,
        snr=_energy(channel) / model.steady_samples / noise_power,
        noise=noise_power * _typical_variance(spread) / _least_variance(),
    )


def _columns(
    iq: np.ndarray, centre: np.ndarray, dc: np.ndarray, model: Model, channel: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each term, the receiver's image and DC, and last the burst, less what a channel explains.

    The receiver's flaws turn with the carrier offset and miss the channel, which is what tells
    them from the transmitter's image and leakage. Also returns the explained part of the burst.
    """
    count, samples = iq.shape
    columns = np.empty((count, len(TERMS) + 3, samples), np.complex64)
    np.matmul(channel, model.terms, out=columns.reshape(count, -1)[:, : len(TERMS) * samples])
    received = (iq.conj() * centre * centre, centre, iq + dc[:, None] * centre)
    analysis = model.shapes.conj().T
    for index, column in enumerate(received, len(TERMS)):
        explained = column @ analysis @ model.shapes
        np.subtract(column, explained, out=columns[:, index])
    return columns, explained


def _prior_variances(preambles: Preambles, rows: np.ndarray) -> np.ndarray:
    """(bursts, columns): how large each column can be, squared."""
    largest = [*(_LARGEST[name] for name in TERMS), _RECEIVER_IMAGE, _RECEIVER_DC]
    variances = np.tile(np.square(largest), (len(rows), 1))
    off_centre = np.abs(preambles.channel_hz[rows] + preambles.cfo_hz[rows]) > _OFF_CENTRE_HZ
    variances[:, -1] += np.abs(preambles.dc[rows]) ** 2 + off_centre
    return variances


def _posterior(gram: np.ndarray, ridge: np.ndarray) -> np.ndarray:
    """The covariance of the columns' sizes, for noise of unit power."""
    return np.linalg.inv(gram + ridge[:, None] * np.eye(gram.shape[1]))


def _typical_variance(spread: np.ndarray) -> np.ndarray:
    """The geometric mean over the terms that last, which fades, echoes and short cuts raise."""
    lasting = [TERMS.index(name) for name in ("slope", "image", "cubic", "leakage")]
    variances = spread[:, lasting, lasting].real
    variances[:, 0] -= (
        np.abs(spread[:, _SLOPE, _SETTLING]) ** 2 / spread[:, _SETTLING, _SETTLING].real
    )
    return np.abs(variances.prod(axis=1)) ** (1 / len(lasting))


@cache
def _least_variance() -> float:
    whole = model(0, int(_ENDS[-1]), REACHES[0])
    channel = preamble(np.arange(PREAMBLE))[whole.stretch] @ whole.estimator
    columns = (channel @ whole.terms).reshape(len(TERMS), -1)
    return float(_typical_variance(np.linalg.inv(columns.conj() @ columns.T)[None])[0])


def _energy(rows: np.ndarray) -> np.ndarray:
    return np.vecdot(rows, rows).real
