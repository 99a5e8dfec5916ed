"""How an enrollment's rows vary with device, capture and noise: the source of augmentation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from radioprint.moments import (
    deviations,
    second_moment,
    shrunk_covariance,
    winsorised,
)
from radioprint.signals import Feature
from radioprint.table import rows_by_value

PRIOR_DEVICES = 3
"""How many real devices the prior's virtual ones count for."""
PRIOR_REPEATS = 4
"""How many repeated captures the prior on drift counts for."""


@dataclass(frozen=True)
class Variation:
    """Covariances of the three causes, with the real rows that augmentation starts from."""

    centres: np.ndarray
    """One row a device."""
    noise_rows: np.ndarray
    """Real bursts less the mean of their capture."""
    between: np.ndarray
    drift: np.ndarray
    noise: np.ndarray

    @classmethod
    def of(
        cls,
        rows: np.ndarray,
        device: np.ndarray,
        capture: np.ndarray,
        *,
        drift_prior: np.ndarray,
        between_prior: np.ndarray,
    ) -> Self:
        """Split `rows`, which are in time order within each capture; the priors are covariances."""
        groups = rows_by_value(capture)
        captures = [rows[group].astype(np.float64) for group in groups]
        means = np.array([each.mean(axis=0) for each in captures])
        by_device = [means[group] for group in rows_by_value(device[[g[0] for g in groups]])]
        centres = np.array([each.mean(axis=0) for each in by_device])
        noise_rows = np.vstack([deviations(each) for each in captures])
        noise_rows = winsorised(noise_rows) if len(noise_rows) else np.zeros_like(centres)
        repeats = np.vstack([deviations(each) for each in by_device])
        trust = (len(centres) - 1) / (len(centres) - 1 + PRIOR_DEVICES)
        between = trust * second_moment(deviations(centres)) + (1 - trust) * between_prior
        drift = drift_prior + shrunk_covariance(repeats) + second_moment(_trends(captures))
        return cls(centres, noise_rows, between, drift, shrunk_covariance(noise_rows))

    @property
    def within(self) -> np.ndarray:
        """The covariance of one device's bursts over all its captures."""
        return self.drift + self.noise

    def projected(self, centre: np.ndarray, axes: np.ndarray) -> Self:
        """The same variation as ``(rows - centre) @ axes`` shows it."""
        return replace(
            self,
            centres=(self.centres - centre) @ axes,
            noise_rows=self.noise_rows @ axes,
            between=axes.T @ self.between @ axes,
            drift=axes.T @ self.drift @ axes,
            noise=axes.T @ self.noise @ axes,
        )


def drift_floor(features: Sequence[Feature], size: int) -> np.ndarray:
    """The least drift of each column of a vector; physics sets none for the traits."""
    floor = np.zeros(size)
    floor[: len(features)] = [feature.drift for feature in features]
    return floor


def gaussian_rows(covariance: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Draw zero-mean rows; `covariance` may be singular."""
    strengths, directions = np.linalg.eigh(covariance)
    factor = directions * np.sqrt(np.maximum(strengths, 0.0))
    return rng.standard_normal((count, len(covariance))) @ factor.T


def _trends(captures: list[np.ndarray]) -> np.ndarray:
    """How far each capture's later half lies from its earlier half, as one half's deviation."""
    halves = [np.array_split(each, 2) for each in captures if len(each) > 1]
    shifts = [(late.mean(axis=0) - early.mean(axis=0)) / 2 for early, late in halves]
    return np.array(shifts).reshape(-1, captures[0].shape[1])
