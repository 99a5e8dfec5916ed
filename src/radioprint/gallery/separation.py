"""How well the enrolled devices can be told apart."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from radioprint.gallery.model import Model
from radioprint.gallery.scorer import SHORTLIST, VOTES

CONFUSABLE = 0.1
"""Two devices cannot be told apart when more than this share of bursts would be mixed up."""


@dataclass(frozen=True)
class Neighbour:
    """The enrolled device that another is most like."""

    device: str
    nearest: str
    distance: float
    """In standard deviations of one later burst."""

    @property
    def confusion(self) -> float:
        """The expected share of either one's single bursts that look more like the other."""
        return math.erfc(self.distance / 2 / math.sqrt(2)) / 2


def neighbours(model: Model, names: Sequence[str]) -> list[Neighbour]:
    """The neighbour of each named device; none in a gallery of one."""
    if len(model.names) < 2:
        return []
    numbers = np.array([model.numbers[name] for name in names], dtype=np.int64)
    chunks = np.array_split(numbers, len(numbers) // 512 + 1)
    return [neighbour for chunk in chunks for neighbour in _neighbours(model, chunk)]


def closest_pairs(model: Model, names: Sequence[str]) -> list[Neighbour]:
    """`neighbours` with each pair once, closest first."""
    pairs = {
        frozenset((each.device, each.nearest)): each for each in neighbours(model, names)[::-1]
    }
    return sorted(pairs.values(), key=lambda pair: pair.distance)


def _neighbours(model: Model, numbers: np.ndarray) -> list[Neighbour]:
    scorer = model.scorer
    points = scorer.centres[numbers]
    others = scorer.shortlist(points, np.ones_like(points), SHORTLIST, absent=numbers)
    doubt = scorer.uncertainty[numbers, None] + scorer.uncertainty[others]
    # Even one radio enrolled twice lies apart from itself by the doubt in both places.
    excess = ((points[:, None] - scorer.centres[others]) ** 2 - doubt) / (1 + doubt / 2)
    by_part = excess @ np.eye(VOTES)[scorer.population.part]
    distance = np.where(others >= 0, np.sqrt(np.maximum(by_part, 0).sum(axis=2)), np.inf)
    return [
        Neighbour(model.names[number], model.names[row[apart.argmin()]], float(apart.min()))
        for number, row, apart in zip(numbers, others, distance, strict=True)
    ]
