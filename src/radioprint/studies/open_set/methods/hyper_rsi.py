"""HyperRSI: a CosFace hypersphere, with a threshold from the tail of the training cosines."""

from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional

from radioprint.studies.open_set.method import Decision, Setup
from radioprint.studies.open_set.parts.hypersphere import HypersphereMethod, projected_backbone
from radioprint.studies.open_set.parts.tails import pareto_median
from radioprint.studies.tensors import in_batches

_SCALE = 8
_MARGIN = 0.2
_TAIL_SHARE = 0.01


class HyperRsi(HypersphereMethod):
    name = "HyperRSI"

    threshold: float

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup, projected_backbone(setup), _SCALE)
        self.recipe = replace(setup.recipe, batch_size=32)

    def optimiser(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), 1e-3)

    def loss(self, x: Tensor, y: Tensor) -> Tensor:
        handicap = _SCALE * _MARGIN * functional.one_hot(y, self.setup.classes)
        return functional.cross_entropy(self(x) - handicap, y)

    def calibrate(self, x: Tensor, y: Tensor) -> None:
        super().calibrate(x, y)
        own = in_batches(self.similarities, x).gather(1, y[:, None])[:, 0]
        self.threshold = -pareto_median(-own, _TAIL_SHARE)

    def decide(self, x: Tensor) -> Decision:
        label, score, _ = super().decide(x)
        return Decision(label, score, accepted=score >= self.threshold)
