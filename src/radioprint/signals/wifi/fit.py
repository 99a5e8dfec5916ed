"""Least squares of the transmitter's flaws through each burst's own channel."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from radioprint.signals.wifi.alignment import Preambles
from radioprint.signals.wifi.model import REACHES, STEADY_FROM, TERMS, Model, model
from radioprint.signals.wifi.waveform import PREAMBLE, SHORT_FIELD, preamble

_LAST = PREAMBLE - 4
"""Early paths bring the next symbol, and with it the message, into the last few samples."""
_LATEST_BEGIN = 80
_EARLIEST_END = SHORT_FIELD + 12
_GRAIN = 8
"""Stretches are rounded inwards to this many samples, so that bursts share their models."""
_COST_OF_A_COORDINATE = 1.5

_LARGEST = {"slope": 1, "image": 0.3, "cubic": 0.3, "leakage": 0.1, "ramp": 1, "settling": 0.5}
"""Far above any working radio: these only hold a term that a fade or a short cut has hidden."""
_RECEIVER_IMAGE = 0.01
_RECEIVER_DC = 0.01


@dataclass(frozen=True)
class Fit:
    """The outcome for some bursts that share a model."""

    rows: np.ndarray
    begin: int
    terms: dict[str, np.ndarray]
    """The complex size of each of `TERMS`, relative to the ideal preamble."""
    signal: np.ndarray
    """(bursts, samples from `begin`): the ideal preamble through the channel."""
    error: np.ndarray
    """(bursts, samples from `begin`): what neither the channel nor any term explains."""
    response: np.ndarray
    snr: np.ndarray
    noise: np.ndarray
    """The terms' variance, in units of a whole preamble's through a flat channel at 0 dB."""


def fits(preambles: Preambles) -> Iterator[Fit]:
    """Fit every burst that holds enough of its preamble, a group of like ones at a time."""
    begins = np.maximum(-(-preambles.held[:, 0] // _GRAIN), 0) * _GRAIN
    ends = _LAST + np.minimum((preambles.held[:, 1] - _LAST) // _GRAIN, 0) * _GRAIN
    enough = (begins <= _LATEST_BEGIN) & (ends >= _EARLIEST_END) & (preambles.power > 0)
    for begin, end in set(zip(begins[enough].tolist(), ends[enough].tolist(), strict=True)):
        (rows,) = np.nonzero(enough & (begins == begin) & (ends == end))
        models = [model(begin, end, reach) for reach in REACHES]
        iq = preambles.iq[rows, begin:end]
        channels = [iq @ each.estimator for each in models]
        choice = _best_channel(iq[:, max(STEADY_FROM - begin, 0) :], channels)
        for index in set(choice.tolist()):
            chosen = choice == index
            yield _fit(preambles, rows[chosen], begin, models[index], channels[index][chosen])


def _best_channel(steady: np.ndarray, channels: list[np.ndarray]) -> np.ndarray:
    """Too short a channel biases the terms and too long a one hides them: choose as AIC does."""
    energy = _energy(steady)
    costs = [
        steady.shape[1] * np.log(np.maximum(energy - _energy(channel), 1e-5 * energy + 1e-9))
        + _COST_OF_A_COORDINATE * channel.shape[1]
        for channel in channels
    ]
    return np.argmin(costs, axis=0)


def _fit(
    preambles: Preambles, rows: np.ndarray, begin: int, model: Model, channel: np.ndarray
) -> Fit:
    coordinates, samples = model.shapes.shape
    iq = preambles.iq[rows, begin : begin + samples]
    centre = preambles.centre[rows, begin : begin + samples]
    dc = preambles.dc[rows]
    columns, signal = _columns(iq, centre, dc, model, channel)
    gram = np.vecdot(columns[:, :, None], columns[:, None])
    freedom = samples - coordinates - len(TERMS)
    sizes = _solve(gram, dc, freedom)
    error = columns[:, -1] - (sizes[:, None] @ columns[:, :-1])[:, 0]
    noise_power = _energy(error) / freedom + 1e-7
    information = np.diagonal(gram, axis1=1, axis2=2).real[:, : len(TERMS)]
    return Fit(
        rows=rows,
        begin=begin,
        terms=dict(zip(TERMS, sizes.T.astype(complex), strict=False)),
        signal=signal,
        error=error,
        response=channel @ model.response,
        snr=_energy(signal) / samples / noise_power,
        noise=noise_power * _inflation(information),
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


def _solve(gram: np.ndarray, dc: np.ndarray, freedom: int) -> np.ndarray:
    """The most probable size of each column, given how large each can be."""
    normal, target = gram[:, :-1, :-1].astype(complex), gram[:, :-1, -1:]
    variances = np.empty(normal.shape[:2])
    variances[:] = np.square([*(_LARGEST[name] for name in TERMS), _RECEIVER_IMAGE, _RECEIVER_DC])
    variances[:, -1] += np.abs(dc) ** 2
    diagonal = np.einsum("bii->bi", normal)
    noise_power = gram[:, -1, -1].real / freedom + 1e-7
    plain = diagonal.copy()
    for _ in range(2):
        diagonal[:] = plain + noise_power[:, None] / variances
        sizes = np.linalg.solve(normal, target)[..., 0]
        left = gram[:, -1, -1].real - np.vecdot(sizes, target[..., 0]).real
        noise_power = np.maximum(left, 0) / freedom + 1e-7
    return sizes.astype(np.complex64)


def _inflation(information: np.ndarray) -> np.ndarray:
    """How much fades, echoes and a short cut raise the variance of a typical term."""
    return np.exp(np.log(_best_information() / (information + 1e-2 * _best_information())).mean(1))


@cache
def _best_information() -> np.ndarray:
    whole = model(0, _LAST, REACHES[0])
    channel = preamble(np.arange(_LAST)) @ whole.estimator
    return _energy((channel @ whole.terms).reshape(len(TERMS), -1))


def _energy(rows: np.ndarray) -> np.ndarray:
    return np.vecdot(rows, rows).real
