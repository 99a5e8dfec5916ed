"""One stage of growth, trained on the new classes' bursts alone."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from radioprint.fingerprints.csil.consolidation import consolidation_loss
from radioprint.fingerprints.csil.heads import Heads, class_directions, cosines, project


@dataclass(frozen=True)
class Recipe:
    """How a stage is trained. The defaults are CSIL; its baselines switch parts off."""

    channels_per_class: int = 2
    """With 0 there is no channel separation: new fingerprints share the old channels."""
    distillation: float = 0.125
    consolidation: float = 1.0
    trains_old_fingerprints: bool = True
    scale: float = 5.0
    """Logits are this multiple of the cosines."""
    epochs: int = 10
    batch: int = 64
    learning_rate: float = 0.01
    momentum: float = 0.9
    weight_decay: float = 0.01


def grow(
    heads: Heads, hidden: Tensor, labels: Tensor, recipe: Recipe, generator: torch.Generator
) -> Heads:
    """Add a fingerprint for each label from `heads.classes` up, and train the stage.

    `hidden` is (experts, bursts, hidden). The old channels and the zeros of the fingerprints are
    locked, and come back bit for bit.
    """
    old_channels = heads.channels(hidden)
    taught = cosines(old_channels, heads.fingerprints)
    start = _extended(heads, hidden, labels, recipe, generator)
    unlocked = _mask(start, heads.classes, recipe)
    first_new = heads.weight.shape[1]
    weight, bias, free = (
        tensor.clone().requires_grad_()
        for tensor in (start.weight[:, first_new:], start.bias[:, first_new:], start.fingerprints)
    )
    optimiser = torch.optim.SGD(
        [weight, bias, free], recipe.learning_rate, recipe.momentum, 0, recipe.weight_decay
    )
    for rows in _batches(len(labels), recipe, generator):
        # Masking the value, not the gradient, keeps decay and momentum off the locked entries too.
        fingerprints = torch.where(unlocked, free, start.fingerprints)
        channels = torch.cat([old_channels[:, rows], project(hidden[:, rows], weight, bias)], -1)
        logits = recipe.scale * cosines(channels, fingerprints)
        loss = (
            _classification_loss(logits, labels[rows])
            + recipe.distillation * distillation_loss(logits, recipe.scale * taught[:, rows])
            + recipe.consolidation * consolidation_loss(fingerprints, start)
        )
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    return replace(
        start,
        weight=torch.cat([heads.weight, weight.detach()], dim=1),
        bias=torch.cat([heads.bias, bias.detach()], dim=1),
        fingerprints=torch.where(unlocked, free.detach(), start.fingerprints),
    )


def distillation_loss(logits: Tensor, taught: Tensor) -> Tensor:
    """The squared change of the old classes' logits: mean over bursts, sum over experts."""
    return (logits[..., : taught.shape[-1]] - taught).square().sum() / logits.shape[1]


def _classification_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Summed over the experts, so that each learns as it would alone."""
    return cross_entropy(logits.mT, labels.expand(len(logits), -1), reduction="sum") / len(labels)


def _extended(
    heads: Heads, hidden: Tensor, labels: Tensor, recipe: Recipe, generator: torch.Generator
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


def _mask(heads: Heads, old_classes: int, recipe: Recipe) -> Tensor:
    """Which entries of the fingerprints may train: the diagonal blocks, or only the last."""
    unlocked = heads.fingerprints != 0
    unlocked[:, :old_classes] &= recipe.trains_old_fingerprints
    return unlocked


def _batches(count: int, recipe: Recipe, generator: torch.Generator) -> Iterator[Tensor]:
    for _ in range(recipe.epochs):
        yield from torch.randperm(count, generator=generator).split(recipe.batch)
