"""ARPL: reciprocal points judged by distance and angle, within an adversarial margin."""

from torch import Tensor

from radioprint.studies.open_set.parts.distance import DistanceMethod


class Arpl(DistanceMethod):
    name = "ARPL"

    def logits(self, features: Tensor) -> Tensor:
        return self.distances(features) - features @ self.points.T

    def penalty(self, own_distance: Tensor) -> Tensor:
        return (own_distance - self.radius + 1).relu()
