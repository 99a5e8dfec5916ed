"""AMPF++: AMPF with a second generator, whose fakes land near the centre of the prototypes."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from radioprint.studies.open_set.method import Setup, descend
from radioprint.studies.open_set.methods.ampf import Ampf
from radioprint.studies.open_set.parts.generative import Generator, dcgan_optimiser


class AmpfPlus(Ampf):
    name = "AMPF++"

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.inner_generator = Generator(setup)
        self._generating = dcgan_optimiser(self.inner_generator.parameters())

    def targets(self, count: int) -> Tensor:
        """Where the second generator's fakes should land: scattered about the centre."""
        centre, extent = self.layout()
        spread = extent / len(self.points) / (1 + 3 * math.sqrt(2 / len(centre)))
        return centre + spread * torch.randn(count, len(centre), device=centre.device)

    def learn_epoch(
        self, epoch: int, x: Tensor, y: Tensor, optimiser: torch.optim.Optimizer
    ) -> None:
        super().learn_epoch(epoch, x, y, optimiser)
        self.plain_pass(x, y, optimiser)
        _, cost = self.edge_costs(epoch)
        for real, labels in self.batches(x, y):
            descend(self._generating, self._miss, real)
            with torch.no_grad():
                fakes = self.inner_generator.sample(real)
            descend(optimiser, self.loss_with_fakes, real, labels, fakes, cost)

    def _miss(self, real: Tensor) -> Tensor:
        features = self.embed_fakes(self.inner_generator.sample(real))
        return functional.mse_loss(features, self.targets(len(real)))
