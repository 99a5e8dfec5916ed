"""How evenly fingerprints are spread. Each is a row of (..., fingerprints, channels)."""

import numpy as np


def degree_of_conflict(fingerprints: np.ndarray) -> np.ndarray:
    """The sum of the cosines of all pairs, one value for each leading index.

    For C fingerprints it is C(C-1)/2 when all are alike, and falls to `least_conflict` when their
    directions sum to zero. That is needed for an even spread but does not prove one: two tight,
    opposite clusters reach it too.
    """
    directions = _directions(fingerprints)
    return (np.square(directions.sum(axis=-2)).sum(axis=-1) - directions.shape[-2]) / 2


def least_conflict(count: int) -> float:
    """The lowest Degree of Conflict that `count` fingerprints can have."""
    return -count / 2 if count > 1 else 0.0


def similarities(fingerprints: np.ndarray) -> np.ndarray:
    """The cosine of every pair, (..., fingerprints, fingerprints)."""
    directions = _directions(fingerprints)
    return directions @ directions.swapaxes(-1, -2)


def _directions(fingerprints: np.ndarray) -> np.ndarray:
    rows = np.asarray(fingerprints, np.float64)
    return rows / np.linalg.norm(rows, axis=-1, keepdims=True)
