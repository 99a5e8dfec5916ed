"""The distance head: one learnable point a class, and a learnable radius."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from radioprint.studies.open_set.method import Decision, Method, Setup, highest

DIMENSIONS = 128
REGULARISATION = 0.1
SHARPNESS = 16
"""Turns `distances` into logits where nothing else does; they are too small to train on."""


class DistanceMethod(Method):
    """Cross-entropy on `logits`, plus a `penalty` on the distance to the true class's point."""

    first_spread = 0.1

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        backbone = setup.new_backbone()
        self.embed = nn.Sequential(backbone, nn.Linear(backbone.width, DIMENSIONS))
        self.points = nn.Parameter(self.first_spread * torch.randn(setup.classes, DIMENSIONS))
        self.radius = nn.Parameter(torch.zeros(()))

    def logits(self, features: Tensor) -> Tensor:
        """One a class."""
        raise NotImplementedError

    def penalty(self, own_distance: Tensor) -> Tensor:
        """One a burst."""
        raise NotImplementedError

    def distances(self, features: Tensor) -> Tensor:
        """To every point: squared, and divided by the number of dimensions."""
        return squared_distances(features, self.points) / features.shape[1]

    def forward(self, x: Tensor) -> Tensor:
        return self.logits(self.embed(x))

    def decide(self, x: Tensor) -> Decision:
        return highest(self(x))

    def loss(self, x: Tensor, y: Tensor) -> Tensor:
        features = self.embed(x)
        own_distance = (features - self.points[y]).square().mean(dim=1)
        entropy = functional.cross_entropy(self.logits(features), y)
        return entropy + REGULARISATION * self.penalty(own_distance).mean()


def squared_distances(features: Tensor, points: Tensor) -> Tensor:
    """(features, points), in full precision even under autocast."""
    return torch.cdist(features.float(), points.float()).square()
