"""The ways in which the paper's network grows, once its convolutions are locked."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import torch
from torch import Tensor

from radioprint.experts.csil import Fisher, GrowthRecipe, Heads, consolidated, grow
from radioprint.studies.incremental.memory import ClassMeans, Scatter
from radioprint.studies.incremental.pseudo_noise import MESSAGE_BYTES

REPLAYED = 5000
"""Old bursts a stage, real or made up, as in the authors' script."""

Memory = Literal["nothing", "means", "bursts", "statistics"]


class Grown(NamedTuple):
    """The network's end after one stage."""

    scores: Callable[[Tensor], Tensor]
    """From hidden units (bursts, hidden) to (bursts, classes)."""
    fingerprints: Tensor
    stored_bytes: int


@dataclass(frozen=True)
class Growth:
    """How the zero-bias layer trains, and what is kept of old devices beside it."""

    recipe: GrowthRecipe | None
    """With None no channel trains, and the hidden units are read directly."""
    memory: Memory
    fisher: Fisher

    def stages(self, heads: Heads, stages: Iterator[tuple[Tensor, Tensor]]) -> Iterator[Grown]:
        """`stages` gives hidden units and labels, first those on which `heads` was trained."""
        generator = torch.Generator().manual_seed(torch.initial_seed())
        means, scatter = ClassMeans(heads.weight[0]), None
        kept = _Reservoir(heads.weight[0])
        for number, (hidden, labels) in enumerate(stages):
            deviations, old = means.add(hidden, labels), heads.classes
            if self.recipe and number:
                taught = [(hidden, labels)]
                if self.memory == "bursts":
                    taught.append((kept.hidden, kept.labels))
                elif self.memory == "means":
                    count = min(REPLAYED, old * len(labels) // (len(means.means) - old))
                    taught.append(means.pseudo_bursts(deviations, old, count))
                inputs, targets = map(torch.cat, zip(*taught, strict=True))
                heads = grow(heads, inputs[None], targets, self.recipe, generator)
            if self.recipe and self.recipe.consolidation:
                scale = self.recipe.scale
                heads = consolidated(heads, hidden[None], labels, scale=scale, fisher=self.fisher)
            if self.memory == "bursts":
                kept.add(hidden, labels)
            if self.memory == "statistics":
                scatter = scatter or Scatter(deviations)
                scatter.add(deviations)
                yield self._solved(heads, means.means, scatter)
            else:
                beside = means.means.nbytes * (self.memory == "means")
                yield by_cosine(heads, self.recipe, beside + len(kept.labels) * MESSAGE_BYTES)

    def _solved(self, heads: Heads, means: Tensor, scatter: Scatter) -> Grown:
        layer = scatter.discriminant(means, heads.weight[0] if self.recipe else None)
        stored = means.nbytes + scatter.axes.nbytes + _size(heads) * bool(self.recipe)
        # R has the same cosines as the weights, in far fewer columns.
        return Grown(layer, torch.linalg.qr(layer.weight.T).R.T, stored)


def by_cosine(heads: Heads, recipe: GrowthRecipe | None, more_bytes: int) -> Grown:
    """The zero-bias layer as it stands."""
    compared = (recipe or GrowthRecipe()).cosines
    return Grown(
        lambda hidden: compared(heads.channels(hidden[None]), heads.fingerprints)[0],
        heads.fingerprints[0],
        _size(heads) + more_bytes,
    )


class _Reservoir:
    """A uniform sample of all the bursts so far."""

    def __init__(self, like: Tensor) -> None:
        self.hidden, self.labels, self._lots = like[:0], like[:0, 0].long(), torch.empty(0)

    def add(self, hidden: Tensor, labels: Tensor) -> None:
        lots = torch.cat([self._lots, torch.rand(len(labels))])
        self._lots, rows = lots.topk(min(REPLAYED, len(lots)))
        self.hidden = torch.cat([self.hidden, hidden])[rows]
        self.labels = torch.cat([self.labels, labels])[rows]


def _size(heads: Heads) -> int:
    kept = heads.weight.nbytes + heads.bias.nbytes + heads.fingerprints.nbytes
    return kept + heads.importance.nbytes * bool(heads.importance.any())
