"""The expert ensemble: inference, votes and training. Importing it loads no PyTorch."""

from radioprint.experts.conflict import degree_of_conflict, least_conflict, similarities
from radioprint.experts.ensemble import Experts, unit
from radioprint.experts.training import grow_channels, train
from radioprint.experts.training_set import TrainingSet, measure_echoes
from radioprint.experts.votes import Tally, entropy_bound, tally

__all__ = [
    "Experts",
    "Tally",
    "TrainingSet",
    "degree_of_conflict",
    "entropy_bound",
    "grow_channels",
    "least_conflict",
    "measure_echoes",
    "similarities",
    "tally",
    "train",
    "unit",
]
