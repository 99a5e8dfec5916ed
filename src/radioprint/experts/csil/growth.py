"""One stage of growth, trained on the new classes' bursts alone."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from radioprint.experts.backbones import cosines
from radioprint.experts.csil.consolidation import consolidation_loss
from radioprint.experts.csil.heads import Heads, block_cosines, class_directions, project
from radioprint.experts.recipe import Recipe


@dataclass(frozen=True)
class GrowthRecipe(Recipe):
    """How a stage is trained. The defaults are CSIL; its baselines switch parts off."""

    epochs: int = 10
    batch_size: int = 64
    weight_decay: float = 0.01
    scale: float = 5.0
    """Logits are this multiple of the cosines."""
    channels_per_class: int = 2
    """With 0 there is no channel separation: new fingerprints share the old channels."""
    distillation: float = 0.125
    stranger_distillation: float = 0.0
    consolidation: float = 1.0
    trains_old_fingerprints: bool = True
    by_block: bool = False
    """Take each cosine over its own stage's channels, so that no stage can outgrow another, and
    train against only the classes that have bursts."""

    def cosines(self, channels: Tensor, fingerprints: Tensor) -> Tensor:
        """(experts, bursts, channels) to (experts, bursts, classes)."""
        return (block_cosines if self.by_block else cosines)(channels, fingerprints)


def grow(
    heads: Heads,
    hidden: Tensor,
    labels: Tensor,
    recipe: GrowthRecipe,
    generator: torch.Generator,
    strangers: Tensor | None = None,
) -> Heads:
    """Add a fingerprint for each label from `heads.classes` up, and train the stage.

    `hidden` is (experts, bursts, hidden). Distilling on `strangers`, of the same shape, keeps the
    new channels quiet for everyone else. The old channels and the zeros of the fingerprints are
    locked, and come back bit for bit.
    """
    stage = _Stage(heads, _extended(heads, hidden, labels, recipe, generator), recipe)
    own = _Lesson.of(heads, hidden, recipe)
    others = None if strangers is None else _Lesson.of(heads, strangers, recipe)
    optimiser = recipe.optimiser(stage.parameters)
    absent = (labels.bincount(minlength=stage.start.classes) == 0) & recipe.by_block
    for _ in recipe.schedule(optimiser):
        for rows in recipe.batches(len(labels), generator):
            fingerprints = stage.fingerprints()
            logits, change = stage.respond(own, rows, fingerprints)
            loss = _classification_loss(logits.masked_fill(absent, -torch.inf), labels[rows])
            loss += recipe.distillation * change
            loss += recipe.consolidation * consolidation_loss(fingerprints, stage.start)
            if others is not None:
                loss += recipe.stranger_distillation * stage.respond(others, rows, fingerprints)[1]
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
    return stage.result()


class _Lesson(NamedTuple):
    """Some bursts, and what the previous stage's heads make of them."""

    hidden: Tensor
    channels: Tensor
    cosines: Tensor

    @classmethod
    def of(cls, heads: Heads, hidden: Tensor, recipe: GrowthRecipe) -> Self:
        channels = heads.channels(hidden)
        return cls(hidden, channels, recipe.cosines(channels, heads.fingerprints))


class _Stage:
    """The part of the heads that trains: the new channels, and the fingerprints under a mask."""

    def __init__(self, old: Heads, start: Heads, recipe: GrowthRecipe) -> None:
        self.start, self._old, self._recipe = start, old, recipe
        new = slice(old.weight.shape[1], None)
        trained = start.weight[:, new], start.bias[:, new], start.fingerprints
        self.parameters = [tensor.clone().requires_grad_() for tensor in trained]
        self._unlocked = start.fingerprints != 0
        self._unlocked[:, : old.classes] &= recipe.trains_old_fingerprints

    def fingerprints(self) -> Tensor:
        """Masking the value, not the gradient, keeps decay and momentum off locked entries too."""
        return torch.where(self._unlocked, self.parameters[2], self.start.fingerprints)

    def respond(self, lesson: _Lesson, rows: Tensor, fingerprints: Tensor) -> tuple[Tensor, Tensor]:
        """The logits of some rows, and their distillation loss."""
        new = project(lesson.hidden[:, rows], *self.parameters[:2])
        channels, scale = torch.cat([lesson.channels[:, rows], new], -1), self._recipe.scale
        logits = scale * self._recipe.cosines(channels, fingerprints)
        return logits, distillation_loss(logits, scale * lesson.cosines[:, rows])

    @torch.no_grad()
    def result(self) -> Heads:
        widened = self._old.widened(*self.parameters[:2])
        return Heads(widened.weight, widened.bias, self.fingerprints(), self.start.importance)


def distillation_loss(logits: Tensor, taught: Tensor) -> Tensor:
    """The squared change of the old classes' logits: mean over bursts, sum over experts."""
    return (logits[..., : taught.shape[-1]] - taught).square().sum() / logits.shape[1]


def _classification_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Summed over the experts, so that each learns as it would alone."""
    return cross_entropy(logits.mT, labels.expand(len(logits), -1), reduction="sum") / len(labels)


def _extended(
    heads: Heads, hidden: Tensor, labels: Tensor, recipe: GrowthRecipe, generator: torch.Generator
) -> Heads:
    """Random new channels, and each new fingerprint at its class's mean on them."""
    new_classes = range(heads.classes, max(heads.classes, int(labels.max()) + 1))
    if not recipe.channels_per_class:
        return heads.joined_by(class_directions(heads.channels(hidden), labels, new_classes))
    experts, _, width = hidden.shape
    shape = (experts, recipe.channels_per_class * len(new_classes), width)
    weight = ((2 * torch.rand(shape, generator=generator) - 1) / width**0.5).to(hidden.device)
    bias = weight.new_zeros(shape[:2])
    directions = class_directions(project(hidden, weight, bias), labels, new_classes)
    return heads.widened(weight, bias).joined_by(directions)
