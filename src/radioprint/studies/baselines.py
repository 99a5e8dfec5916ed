"""The strong baselines of both studies: class means with one covariance, on four kinds of input."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial.distance import cdist

from radioprint.errors import InputError
from radioprint.signals import CARRIER_OFFSET, FrontEnd

OFFSET, LDA, RELATIVE, WHOLE_BURST = BASELINES = (
    "Carrier offset",
    "LDA",
    "Relative Mahalanobis",
    "Whole-burst network",
)

_RIDGE = 1e-3
"""Of each column's own variance, for columns that repeat one another."""


def feature_columns(baseline: str, front_end: FrontEnd) -> list[int]:
    """The features that a baseline reads."""
    names = [feature.name for feature in front_end.features]
    return [n for n, name in enumerate(names) if baseline != OFFSET or name == CARRIER_OFFSET]


def unfit_baselines(front_end: FrontEnd, asked_for: Collection[str]) -> list[str]:
    """Those that this signal has no features for, which is an error if one was `asked_for`."""
    unfit = [name for name in (OFFSET, LDA, RELATIVE) if not feature_columns(name, front_end)]
    if refused := [name for name in unfit if name in asked_for]:
        raise InputError(
            f"signal {front_end.name} measures nothing for {refused[0]}; choose another --signal"
        )
    return unfit


@dataclass(frozen=True)
class Gaussians:
    """A mean for each class and a covariance that they share. NaN stands for the overall mean."""

    centre: np.ndarray
    means: np.ndarray
    within: np.ndarray
    """Whitens the scatter about the class means."""
    overall: np.ndarray
    """Whitens the scatter about `centre`."""

    @classmethod
    def fit(cls, values: np.ndarray, labels: np.ndarray) -> Self:
        """`values` is (bursts, columns), and `labels` count from 0."""
        measured = np.isfinite(values)
        sums, counts = np.zeros((2, labels.max() + 1, values.shape[1]))
        np.add.at(sums, labels, np.where(measured, values, 0))
        np.add.at(counts, labels, measured)
        centre = sums.sum(axis=0) / counts.sum(axis=0).clip(1)
        means = np.where(counts > 0, sums / counts.clip(1), centre)
        varying = np.fmax.reduce(values) > np.fmin.reduce(values)
        deviations = (values - means[labels]) * varying, (values - centre) * varying
        return cls(centre, means, *map(_whitening, deviations))

    def decide(self, values: np.ndarray, *, relative: bool = False) -> dict[str, np.ndarray]:
        """The label of the nearest mean, and minus its squared Mahalanobis distance as the score.

        `relative` first takes away the distance from all the bursts together (Ren et al., 2021).
        A burst with no measurement gets the label -1 and the lowest score.
        """
        measured = np.isfinite(values)
        centred = np.where(measured, values - self.centre, 0)
        means = (self.means - self.centre) @ self.within
        distances = cdist(centred @ self.within, means, "sqeuclidean")
        score = relative * np.square(centred @ self.overall).sum(axis=1) - distances.min(axis=1)
        usable = measured.any(axis=1)
        return {
            "label": np.where(usable, distances.argmin(axis=1), -1),
            "score": np.where(usable, score, -np.inf),
        }


def _whitening(deviations: np.ndarray) -> np.ndarray:
    """A column that never varies gets no weight."""
    measured = np.isfinite(deviations)
    filled = np.where(measured, deviations, 0)
    lengths = np.linalg.norm(filled, axis=0)
    inverse = np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > 0)
    unit = filled * inverse
    variances, axes = np.linalg.eigh(unit.T @ unit)
    return (inverse * np.sqrt(measured.sum(axis=0)))[:, None] * axes / np.sqrt(variances + _RIDGE)
