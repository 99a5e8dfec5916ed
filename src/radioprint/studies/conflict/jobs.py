"""What the study's jobs do."""

from itertools import islice
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from radioprint.experts import degree_of_conflict
from radioprint.experts.hardware import seeded
from radioprint.experts.recipe import Recipe, train_experts
from radioprint.studies.conflict.digits import Digits
from radioprint.studies.incremental.jobs import Problem, applied
from radioprint.studies.incremental.network import HeadKind, Network, new_head, train_network
from radioprint.studies.incremental.settings import Settings
from radioprint.studies.job import Result
from radioprint.studies.tensors import class_means

_DIGIT_RECIPE = Recipe(batch_size=128)
_CHECKS = 30
_CHECKED_IMAGES = 2000


def learn_digits(digits: Digits, kind: HeadKind, steps: int, seed: int, hardware: str) -> Result:
    """The Degree of Conflict and the test accuracy at even intervals of one training."""
    brightest = np.float32(digits.train.max() or 1)
    train, test = (
        images[:, None].astype(np.float32) / brightest
        for images in (digits.train, digits.test[:_CHECKED_IMAGES])
    )
    inputs = torch.tensor(train, device=hardware)
    labels = torch.tensor(digits.train_labels.astype(np.int64), device=hardware)
    curve: Result = {"step": [], "conflict": [], "accuracy": []}

    @torch.no_grad()
    def check(step: int) -> None:
        named = applied(network.eval(), test, hardware).argmax(dim=1).cpu().numpy()
        curve["step"].append(step)
        curve["conflict"].append(float(degree_of_conflict(network.head.weight.cpu().numpy())))
        curve["accuracy"].append(float(np.mean(named == digits.test_labels[: len(test)])))
        network.train()

    with seeded(seed):
        network = _digit_network(train.shape[2], train.shape[3], kind).to(hardware)
        optimiser = _DIGIT_RECIPE.optimiser(network.parameters())
        batches = (rows for _ in range(steps) for rows in _DIGIT_RECIPE.batches(len(train)))
        for step, rows in enumerate(islice(batches, steps)):
            if step % max(steps // _CHECKS, 1) == 0:
                check(step)
            optimiser.zero_grad()
            cross_entropy(network(inputs[rows]), labels[rows]).backward()
            optimiser.step()
        check(steps)
    return curve


def append_fingerprints(
    problem: Problem, kind: HeadKind, settings: Settings, hardware: str
) -> Result:
    """Train on the first stage, then add the second's class means and train those alone."""
    first, second = problem.stages
    old = problem.labels < first.stop
    network = train_network(problem.train[old], problem.labels[old], kind, settings, hardware)
    channels = applied(network.channels, problem.train[~old], hardware).cpu()
    means = class_means(channels, torch.tensor(problem.labels[~old] - first.stop), len(second))
    (both,) = train_experts(
        lambda: _Appended(network.head, kind, means),
        channels.numpy(),
        problem.labels[~old],
        [settings.seed],
        recipe=settings.growth_recipe,
        hardware=hardware,
    )
    assert isinstance(both, _Appended)
    logits = both.to(hardware)(applied(network.channels, problem.test, hardware)).detach()
    before = logits[:, : first.stop].argmax(dim=1).cpu().numpy()
    return _outcome(logits, torch.cat([both.old.weight, both.new.weight])) | {"before": before}


def train_at_once(problem: Problem, settings: Settings, hardware: str) -> Result:
    """The paper's optimum: a zero-bias network trained on all the devices together."""
    network = train_network(problem.train, problem.labels, "zero-bias", settings, hardware)
    return _outcome(applied(network, problem.test, hardware), network.head.weight)


class _Appended(nn.Module):
    """A locked head, and beside it one that starts from these fingerprints."""

    def __init__(self, old: Any, kind: HeadKind, fingerprints: Tensor) -> None:
        super().__init__()
        self.old, self.new = old, new_head(kind, fingerprints.shape[1], len(fingerprints))
        # At the length of class means, a regular head's new logits would drown the old ones.
        length = old.weight.norm(dim=1).mean().cpu()
        self.new.weight.data = nn.functional.normalize(fingerprints, dim=1) * length

    def forward(self, channels: Tensor) -> Tensor:
        return torch.cat([self.old(channels), self.new(channels)], dim=1)


def _outcome(logits: Tensor, fingerprints: Tensor) -> Result:
    named = logits.argmax(dim=1).cpu().numpy()
    return {"named": named, "fingerprints": fingerprints.detach().cpu().numpy()}


def _digit_network(height: int, width: int, kind: HeadKind) -> Network:
    def block(incoming: int, outgoing: int) -> list[nn.Module]:
        return [nn.Conv2d(incoming, outgoing, 3, padding=1), nn.BatchNorm2d(outgoing), nn.ReLU()]

    layers = [*block(1, 8), nn.MaxPool2d(2), *block(8, 16), nn.MaxPool2d(2), *block(16, 32)]
    body = nn.Sequential(*layers, nn.Flatten())
    return Network(body, 32 * (height // 4) * (width // 4), 10, 10, kind)
