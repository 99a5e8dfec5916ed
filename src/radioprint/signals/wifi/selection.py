"""Choosing each burst's model: the stretch of preamble that it holds, and its channel's length."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from radioprint.signals.wifi.alignment import Preambles
from radioprint.signals.wifi.model import REACHES, USABLE_BEGIN, USABLE_END, Model, model
from radioprint.signals.wifi.waveform import energy

# Bursts are trimmed to these few stretches so that they share models.
_BEGINS = np.array([USABLE_BEGIN, 12, 20, 32, 48, 64, 80])
_ENDS = np.array([156, 172, 180, 188, 196, 204, 212, 228, 244, 252, 268, 292, 308, USABLE_END])
_FEWEST_SAMPLES = 120
"""More than the short field in the middle of an 802.11n packet has."""
_COST_OF_A_COORDINATE = 3.0
"""Akaike's is 1; this is more because the flaws themselves look a little like echoes."""
_LEAST_MISFIT = 1e-5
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
    steady, samples = models[0].steady, models[0].steady_samples
    channels = [iq @ each.estimator for each in models]
    coordinates = np.array([[channel.shape[1]] for channel in channels])
    left = energy(iq[:, steady]) - np.array([energy(channel) for channel in channels])
    left = np.maximum(left, _LEAST_MISFIT * samples)
    flaws = 0 if models[0].has_long_symbol else _USUAL_FLAWS * samples
    choice = np.argmin(samples * np.log(left + flaws) + _COST_OF_A_COORDINATE * coordinates, axis=0)
    misfit = left / (samples - coordinates)
    for index in set(choice.tolist()):
        chosen = choice == index
        yield Group(rows[chosen], models[index], channels[index][chosen], misfit[index, chosen])
