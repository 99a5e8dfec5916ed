"""GCPL: each class has a prototype, and the nearest one wins."""

from torch import Tensor

from radioprint.studies.open_set.parts.distance import SHARPNESS, DistanceMethod


class Gcpl(DistanceMethod):
    name = "GCPL"

    def logits(self, features: Tensor) -> Tensor:
        return -SHARPNESS * self.distances(features)

    def penalty(self, own_distance: Tensor) -> Tensor:
        return own_distance / 2
