"""Choosing each burst's model: the stretch of preamble that it holds, and its channel's length."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from radioprint.signals.wifi.alignment import Preambles
from radioprint.signals.wifi.model import REACHES, USABLE_BEGIN, USABLE_END, Model, model
from radioprint.signals.wifi.waveform import PERIOD, PREAMBLE, SYMBOL, energy

# Bursts are trimmed to these few stretches so that they share models.
_BEGINS = np.array([USABLE_BEGIN, 12, 20, 32, 48, 64, 80])
_ENDS = np.array([156, 172, 180, 188, 196, 204, 212, 228, 244, 252, 268, 292, 308, USABLE_END])
_FEWEST_SAMPLES = 120
"""More than the short field in the middle of an 802.11n packet has."""
_COST_OF_A_COORDINATE = 3.0
"""Akaike's is 1; this is more because the flaws themselves look a little like echoes."""
_LEAST_MISFIT = 1e-5
_ALWAYS_TRIED = 3
_MOSTLY_NOISE = 1.15
"""Longer channels, which are slow to try, are not tried on a misfit this close to the noise."""
_USUAL_MISFIT = 0.08
_USUAL_COORDINATES = 18
_USUAL_FLAWS = 0.004
"""Without a long symbol, a long channel can explain every flaw. This much power is not its due."""


@dataclass(frozen=True)
class Group:
    """Bursts that share a model."""

    rows: np.ndarray
    model: Model
    channel: np.ndarray
    """(bursts, coordinates)."""
    misfit: np.ndarray
    """The power that the channel alone leaves unexplained."""

    @property
    def doubtful(self) -> np.ndarray:
        """Whether only a poor fit or a very long channel makes a preamble of each burst."""
        return (self.misfit > _USUAL_MISFIT) | (self.channel.shape[1] > _USUAL_COORDINATES)

    @cached_property
    def response(self) -> np.ndarray:
        """(bursts, subcarriers): the channel's gain."""
        return self.channel @ self.model.response


def groups(preambles: Preambles) -> Iterator[Group]:
    """Every burst that holds enough of its preamble, with its like."""
    begins = np.append(_BEGINS, USABLE_END)[np.searchsorted(_BEGINS, preambles.first)]
    ends = np.append(0, _ENDS)[np.searchsorted(_ENDS, preambles.stop, side="right")]
    enough = (ends - begins >= _FEWEST_SAMPLES) & (preambles.power > 0)
    for begin, end in set(zip(begins[enough].tolist(), ends[enough].tolist(), strict=True)):
        (rows,) = np.nonzero(enough & (begins == begin) & (ends == end))
        models = [model(begin, end, reach) for reach in REACHES]
        yield from _by_channel_length(rows, preambles.iq[rows, begin:end], models)


def _by_channel_length(rows: np.ndarray, iq: np.ndarray, models: list[Model]) -> Iterator[Group]:
    """Too short a channel biases the terms, and too long a one hides them."""
    samples = models[0].steady_samples
    total, noise = energy(iq[:, models[0].steady]), _noise(iq, models[0])
    flaws = 0 if models[0].has_long_symbol else _USUAL_FLAWS * samples
    costs, misfits = np.full((2, len(models), len(rows)), np.inf, np.float32)
    tried, channels = np.arange(len(rows)), []
    for index, each in enumerate(models):
        if index >= _ALWAYS_TRIED:
            tried = tried[misfits[index - 1, tried] > _MOSTLY_NOISE * noise[tried]]
        channel = (iq if len(tried) == len(iq) else iq[tried]) @ each.estimator
        left, coordinates = total[tried] - energy(channel), channel.shape[1]
        left = np.maximum(left, _LEAST_MISFIT * samples)
        costs[index, tried] = samples * np.log(left + flaws) + _COST_OF_A_COORDINATE * coordinates
        misfits[index, tried] = left / (samples - coordinates)
        channels.append((tried, channel))
    choice = costs.argmin(axis=0)
    for index in set(choice.tolist()):
        (tried, channel), chosen = channels[index], choice == index
        yield Group(rows[chosen], models[index], channel[chosen[tried]], misfits[index, chosen])


def _noise(iq: np.ndarray, model: Model) -> np.ndarray:
    """What does not repeat in the long field, and so no channel can explain; 0 if unknown."""
    long = iq[:, PREAMBLE - 2 * SYMBOL - model.stretch.start :]
    if long.shape[1] < SYMBOL + 3 * PERIOD:
        return np.zeros(len(iq))
    change = long[:, SYMBOL:] - long[:, :-SYMBOL]
    return energy(change) / (2 * change.shape[1])
