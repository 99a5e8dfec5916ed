"""Growing the necks by channel separation. Imports PyTorch."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import torch

from radioprint.experts.csil import GrowthRecipe, Heads, consolidated, grow
from radioprint.experts.ensemble import Experts
from radioprint.experts.graphs import neck_graph
from radioprint.experts.hardware import one_thread
from radioprint.experts.neck import hidden_units
from radioprint.moments import gaussian_rows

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
def train_stage(
    experts: Experts,
    means: np.ndarray,
    tensors: Sequence[Mapping[str, np.ndarray]],
    vectors: Mapping[int, np.ndarray],
    drift: np.ndarray,
    between: np.ndarray,
    seed: int,
) -> tuple[Experts, list[dict[str, np.ndarray]]]:
    """See `grow_channels`.

    The first devices take the channels that the experts were trained with, and each later one
    brings its own. A further capture moves its device's fingerprint and adds no channel.
    """
    rng = np.random.default_rng([seed, len(means)])
    generator = torch.Generator().manual_seed(int(rng.integers(1 << 32)))
    taught, means = sorted(vectors), experts.filled(means)
    count = max(_ROWS_PER_DEVICE, _FEWEST_ROWS // len(taught))
    labels = np.repeat(taught, count)

    # Bursts as later days may bring them, and the same moved to devices that do not exist.
    own = np.vstack([experts.filled(rng.choice(vectors[number], count)) for number in taught])
    own = own + gaussian_rows(drift, len(own), rng)
    others = own - means[labels] + means.mean(axis=0) + gaussian_rows(between, len(own), rng)
    hidden, strangers = (torch.tensor(hidden_units(experts.tensors, v)) for v in (own, others))

    heads, classes = _heads(experts, means, tensors), torch.tensor(labels)
    if tensors:
        heads = grow(heads, hidden, classes, _RECIPE, generator, strangers)
    else:
        heads = grow(heads, hidden, classes, replace(_RECIPE, channels_per_class=0), generator)
    heads = consolidated(heads, hidden[:, _SAMPLED], classes[_SAMPLED], scale=_RECIPE.scale)
    return _with_channels(experts, heads), [_rows(heads, number) for number in range(len(means))]


def _heads(
    experts: Experts, means: np.ndarray, tensors: Sequence[Mapping[str, np.ndarray]]
) -> Heads:
    """The experts' present zero-bias layers."""
    weight, bias = (torch.tensor(experts.tensors[name]) for name in ("channels", "channel_bias"))
    fingerprints = torch.tensor(experts.fingerprints(means, tensors, 0)[:, : len(tensors)])
    importance = torch.ones_like(fingerprints)  # exp(0), for devices enrolled by statistics
    for number, own in enumerate(tensors):
        if (held := own.get("importance")) is not None:
            importance[:, number, : held.shape[1]] = torch.tensor(held)
    return Heads(weight.mT, bias[:, 0], fingerprints, importance)


def _rows(heads: Heads, number: int) -> dict[str, np.ndarray]:
    """A device's rows of the heads, less the zeros on later stages' channels."""
    own = slice(int(heads.fingerprints[:, number].any(dim=0).nonzero().max()) + 1)
    rows = {"fingerprint": heads.fingerprints, "importance": heads.importance}
    return {name: each[:, number, own].numpy().copy() for name, each in rows.items()}


def _with_channels(experts: Experts, heads: Heads) -> Experts:
    if heads.weight.shape[1] == experts.tensors["channels"].shape[2]:
        return experts
    layer = {"channels": heads.weight.mT, "channel_bias": heads.bias[:, None]}
    tensors = experts.tensors | {name: each.contiguous().numpy() for name, each in layer.items()}
    return replace(experts, neck=neck_graph(tensors), tensors=tensors)
