"""AMPF: MPF with fakes that are pushed beyond the edge of the known classes' space."""

import math
from functools import partial

import torch
from torch import Tensor

from radioprint.studies.open_set.methods.mpf import Mpf
from radioprint.studies.open_set.parts.adversarial import AdversarialMethod, FakeCost

_LEAST_RADIUS = 1e-3


class Ampf(AdversarialMethod, Mpf):
    name = "AMPF"

    def learn(self, x: Tensor, y: Tensor) -> None:
        optimiser = self.optimiser()
        for epoch in self.recipe.schedule(optimiser):
            self.learn_epoch(epoch, x, y, optimiser)

    def learn_epoch(
        self, epoch: int, x: Tensor, y: Tensor, optimiser: torch.optim.Optimizer
    ) -> None:
        """A plain pass, then an adversarial one."""
        self.plain_pass(x, y, optimiser)
        self.adversarial_pass(x, y, optimiser, *self.edge_costs(epoch))

    def layout(self) -> tuple[Tensor, Tensor]:
        """The centre of the prototypes, and the sum of their distances from it."""
        centre = self.points.detach().mean(dim=0)
        return centre, (self.points.detach() - centre).square().mean(dim=1).sum()

    def edge_costs(self, epoch: int) -> tuple[FakeCost, FakeCost]:
        """The generator's cost, at the radius as it is now; the classifier's, as that moves."""
        starting_radius = self.radius.detach().clamp_min(_LEAST_RADIUS)

        def shortfall(radius: Tensor, features: Tensor) -> Tensor:
            centre, extent = self.layout()
            edge = math.log(epoch + 3) * (10 + extent / starting_radius) * radius
            return (edge - (features - centre).square().mean(dim=1)).relu().mean()

        return partial(shortfall, starting_radius), partial(shortfall, self.radius)
