"""Growing a gallery's experts by channel separation. Imports PyTorch."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from radioprint.errors import InputError
from radioprint.experts.csil import GrowthRecipe, Heads, consolidated, grow
from radioprint.experts.hardware import one_thread
from radioprint.experts.networks import Neck
from radioprint.gallery.population import Population
from radioprint.gallery.records import Device
from radioprint.gallery.store import State

MOST_DEVICES = 500
"""Every device adds a row and a column to the fingerprints, so their size grows as a square."""

_RECIPE = GrowthRecipe(
    epochs=4,
    batch_size=96,
    learning_rate=0.05,
    weight_decay=1e-4,
    channels_per_class=1,
    distillation=0.125,
    stranger_distillation=3.0,
)
_ROWS_PER_DEVICE = 64
_FEWEST_ROWS = 3072
_SAMPLED = slice(None, None, 8)  # importances need all their rows in memory at once


@one_thread()
def grow_channels(
    state: State, devices: Mapping[str, Device], new_vectors: Mapping[str, np.ndarray]
) -> tuple[State, dict[str, Device]]:
    """Train one stage on the vectors of the devices that are being enrolled.

    The first devices take the channels that the experts were trained with, and each later one
    brings its own. A further capture moves its device's fingerprint and adds no channel.
    """
    old = list(state.model.names) if state.model else []
    names = old + sorted(set(new_vectors) - set(old))
    _check_fit(state, len(names), len(names) - len(old))
    neck = Neck({name: each.copy() for name, each in state.experts.tensors.items()})
    neck.requires_grad_(False)
    rng = np.random.default_rng([state.method.seed, len(names)])
    generator = torch.Generator().manual_seed(int(rng.integers(1 << 32)))

    taught = [number for number, name in enumerate(names) if name in new_vectors]
    count = max(_ROWS_PER_DEVICE, _FEWEST_ROWS // len(taught))
    labels = torch.tensor(taught).repeat_interleave(count)
    population = Population.fit(
        [devices[n] for n in names], state.front_end.features, state.experts
    )
    rehearsed = _rehearsed([new_vectors[names[n]] for n in taught], count, population, rng)
    hidden, strangers = (neck.hidden(neck.inputs(vectors)) for vectors in rehearsed)

    heads = _heads(state, neck, [devices[name] for name in old])
    if old:
        heads = grow(heads, hidden, labels, _RECIPE, generator, strangers)
    else:
        heads = grow(heads, hidden, labels, replace(_RECIPE, channels_per_class=0), generator)
    heads = consolidated(heads, hidden[:, _SAMPLED], labels[_SAMPLED], scale=_RECIPE.scale)
    grown = {name: _holding(devices[name], heads, number) for number, name in enumerate(names)}
    return _with_channels(state, neck, heads), grown


def _check_fit(state: State, devices: int, added: int) -> None:
    if not state.experts.neck:
        raise InputError(
            "these experts have no zero-bias layer to grow; leave --growth csil out, or add "
            "--retrain and give all the recordings"
        )
    if added and devices > MOST_DEVICES:
        raise InputError(
            f"--growth csil holds at most {MOST_DEVICES} devices, and this would make {devices}; "
            "use --growth statistics, which has no such limit"
        )


def _rehearsed(
    vectors: Sequence[np.ndarray], count: int, population: Population, rng: np.random.Generator
) -> tuple[Tensor, Tensor]:
    """`count` bursts of each device as later days may bring them, and as many of strangers.

    A stranger is one of those bursts, moved to a device that is drawn from the population.
    """
    to_vector = np.linalg.pinv(population.axes)

    def drawn(variance: np.ndarray) -> np.ndarray:
        points = rng.standard_normal((len(vectors), count, len(variance))) * np.sqrt(variance)
        return points @ to_vector

    own = np.array([each[rng.integers(len(each), size=count)] for each in vectors], np.float64)
    own += drawn(population.drift)
    strangers = own - own.mean(axis=1, keepdims=True) + population.centre
    strangers += drawn(population.between)
    return torch.tensor(own).flatten(0, 1).float(), torch.tensor(strangers).flatten(0, 1).float()


def _heads(state: State, neck: Neck, devices: Sequence[Device]) -> Heads:
    """The experts' present zero-bias layers; `devices` are in the model's order."""
    weight, bias = neck.channels.mT, neck.channel_bias[:, 0]
    if state.model is None:
        return Heads.of(weight, bias, weight.new_zeros(len(weight), 0, weight.shape[1]))
    fingerprints = torch.tensor(state.model.scorer.fingerprints)
    importance = torch.ones_like(fingerprints)  # exp(0), for devices enrolled by statistics
    for number, device in enumerate(devices):
        if (held := device.tensors.get("importance")) is not None:
            importance[:, number, : held.shape[1]] = torch.tensor(held)
    return Heads(weight, bias, fingerprints, importance)


def _holding(device: Device, heads: Heads, number: int) -> Device:
    """The device with its rows of the heads, less the zeros on later stages' channels."""
    own = slice(int(heads.fingerprints[:, number].any(dim=0).nonzero().max()) + 1)
    rows = {"fingerprint": heads.fingerprints, "importance": heads.importance}
    return replace(device, tensors={k: v[:, number, own].numpy().copy() for k, v in rows.items()})


def _with_channels(state: State, neck: Neck, heads: Heads) -> State:
    if heads.weight.shape[1] == neck.channels.shape[2]:
        return state
    layer = {"channels": heads.weight.mT.contiguous(), "channel_bias": heads.bias[:, None]}
    wider = Neck(neck.state_dict() | layer)
    return replace(
        state, experts=replace(state.experts, neck=wider.graph(), tensors=wider.tensors())
    )
