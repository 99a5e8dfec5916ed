"""Features on the unit sphere, trained through a cosine head and scored against class means."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from radioprint.experts.backbones import CosineHead, cosines
from radioprint.studies.open_set.method import Decision, Method, Setup, highest
from radioprint.studies.tensors import class_means, in_batches

DIMENSIONS = 512


class HypersphereMethod(Method):
    """`embed` gives `DIMENSIONS` values; the score is the highest cosine to a class mean."""

    def __init__(self, setup: Setup, embed: nn.Module, scale: float) -> None:
        super().__init__(setup)
        self.embed = embed
        self.head = CosineHead(DIMENSIONS, setup.classes, scale)
        self.means = torch.empty(0)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.embed(x))

    def calibrate(self, x: Tensor, y: Tensor) -> None:
        unit = functional.normalize(in_batches(self.embed, x))
        self.means = class_means(unit, y, self.setup.classes)

    def decide(self, x: Tensor) -> Decision:
        return highest(self.similarities(x))

    def similarities(self, x: Tensor) -> Tensor:
        """The cosine to every class mean."""
        return cosines(self.embed(x).double(), self.means.double())


def projected_backbone(setup: Setup) -> nn.Module:
    """The shared backbone, as an `embed`."""
    backbone = setup.new_backbone()
    return nn.Sequential(backbone, nn.Linear(backbone.width, DIMENSIONS))
