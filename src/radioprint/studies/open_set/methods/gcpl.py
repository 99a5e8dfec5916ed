"""GCPL: each class has a prototype, the nearest one wins, and its distance is the score."""

from torch import Tensor

from radioprint.studies.open_set.parts.distance import SHARPNESS, DistanceMethod


class Gcpl(DistanceMethod):
    name = "GCPL"

    # Between close prototypes, cross-entropy drives known bursts outwards and past the strangers.
    first_spread = 0.5

    def logits(self, features: Tensor) -> Tensor:
        return -SHARPNESS * self.distances(features)

    def penalty(self, own_distance: Tensor) -> Tensor:
        return SHARPNESS * own_distance
