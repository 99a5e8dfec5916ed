"""MPF: prototypes judged by distance and angle, each class kept within a learned radius."""

from torch import Tensor

from radioprint.studies.open_set.parts.distance import DistanceMethod


class Mpf(DistanceMethod):
    name = "MPF"

    def logits(self, features: Tensor) -> Tensor:
        return features @ self.points.T - self.distances(features)

    def penalty(self, own_distance: Tensor) -> Tensor:
        return (own_distance - self.radius).relu()
