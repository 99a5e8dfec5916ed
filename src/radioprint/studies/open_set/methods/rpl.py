"""RPL: each reciprocal point stands for "not this class", and the farthest one wins."""

from torch import Tensor

from radioprint.studies.open_set.parts.distance import SHARPNESS, DistanceMethod


class Rpl(DistanceMethod):
    name = "RPL"

    def logits(self, features: Tensor) -> Tensor:
        return SHARPNESS * self.distances(features)

    def penalty(self, own_distance: Tensor) -> Tensor:
        return (own_distance - self.radius).square()
