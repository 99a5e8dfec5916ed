"""A distance method that also learns from a GAN's fakes."""

from collections.abc import Callable

import torch
from torch import Tensor

from radioprint.studies.open_set.method import Setup, descend
from radioprint.studies.open_set.parts.distance import DistanceMethod
from radioprint.studies.open_set.parts.generative import Gan, add_fake_norms, as_fakes

FakeCost = Callable[[Tensor], Tensor]
"""From the features of fakes to a loss."""

_FAKE_WEIGHT = 0.1


class AdversarialMethod(DistanceMethod):
    """Fakes pass through the classifier under batch normalisations of their own."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        add_fake_norms(self.embed)
        self.gan = Gan(setup)

    def optimiser(self) -> torch.optim.Optimizer:
        return self.recipe.optimiser([*self.embed.parameters(), self.points, self.radius])

    def embed_fakes(self, fakes: Tensor) -> Tensor:
        """The features of fakes."""
        with as_fakes(self.embed):
            return self.embed(fakes)

    def loss_with_fakes(self, x: Tensor, y: Tensor, fakes: Tensor, cost: FakeCost) -> Tensor:
        """The classifier's loss on real bursts and fakes."""
        return self.loss(x, y) + _FAKE_WEIGHT * cost(self.embed_fakes(fakes))

    def adversarial_pass(
        self,
        x: Tensor,
        y: Tensor,
        optimiser: torch.optim.Optimizer,
        generator_cost: FakeCost,
        classifier_cost: FakeCost,
    ) -> None:
        """One epoch in which each batch updates discriminator, generator and classifier."""
        for real, labels in self.batches(x, y):
            fakes = self.gan.step(
                real, lambda made: _FAKE_WEIGHT * generator_cost(self.embed_fakes(made))
            )
            descend(optimiser, self.loss_with_fakes, real, labels, fakes, classifier_cost)
