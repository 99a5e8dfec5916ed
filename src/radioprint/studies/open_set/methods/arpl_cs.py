"""ARPL+CS: ARPL with confusing samples, fakes that lie equally far from all reciprocal points."""

from torch import Tensor

from radioprint.studies.open_set.methods.arpl import Arpl
from radioprint.studies.open_set.parts.adversarial import AdversarialMethod


class ArplCs(AdversarialMethod, Arpl):
    name = "ARPL+CS"

    def certainty(self, features: Tensor) -> Tensor:
        """exp(-entropy) of the softmax over the distances: 1 when sure, 1 / classes when not."""
        log_chances = self.distances(features).log_softmax(dim=1)
        return (log_chances.exp() * log_chances).sum(dim=1).mean().exp()

    def learn(self, x: Tensor, y: Tensor) -> None:
        optimiser = self.optimiser()
        for _ in self.recipe.schedule(optimiser):
            self.adversarial_pass(x, y, optimiser, self.certainty, self.certainty)
            self.plain_pass(x, y, optimiser)
