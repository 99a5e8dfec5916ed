"""How an enrollment's rows vary between devices and within one."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from radioprint.experts.training_set import TrainingSet
from radioprint.moments import decompose, deviations, mean_row, second_moment, shrunk_covariance
from radioprint.table import rows_by_value

PRIOR_DEVICES = 3
"""How many real devices the prior's virtual ones count for."""


@dataclass(frozen=True)
class Variation:
    """The two covariances that linear discriminant analysis needs."""

    centre: np.ndarray
    between: np.ndarray
    within: np.ndarray
    """Of one device's bursts over all its captures."""

    @classmethod
    def of(
        cls, rows: np.ndarray, data: TrainingSet, *, drift: np.ndarray, spread: np.ndarray
    ) -> Self:
        """Split `rows`, one for each burst of `data`.

        `drift` and `spread` are the prior covariances between captures and between devices.
        """
        mode = np.unique(data.bursts.modes.astype(str), return_inverse=True)[1]
        groups = rows_by_value(data.capture * (mode.max() + 1) + mode)
        captures, firsts = [rows[group] for group in groups], [group[0] for group in groups]
        means = _levelled(np.array([mean_row(each) for each in captures]), mode[firsts])
        senders = (data.device * (mode.max() + 1) + mode)[firsts]
        parts = decompose(means, senders, np.vstack([deviations(each) for each in captures]))

        trust = parts.between_degrees / (parts.between_degrees + PRIOR_DEVICES)
        between = second_moment(parts.between * np.sqrt(trust))
        between += spread * np.sqrt(np.outer(1 - trust, 1 - trust))
        drift = drift + shrunk_covariance(parts.repeats) + second_moment(_trends(captures))
        return cls(parts.centre, between, drift + shrunk_covariance(parts.noise))


def _levelled(means: np.ndarray, mode: np.ndarray) -> np.ndarray:
    """Move every mode onto one centre, so that a change of mode does not pass for a device."""
    centres = np.array([mean_row(means[rows]) for rows in rows_by_value(mode)])
    return means - centres[mode] + mean_row(means)


def _trends(captures: list[np.ndarray]) -> np.ndarray:
    """How far each capture's later half lies from its earlier half, as one half's deviation."""
    halves = [np.array_split(each, 2) for each in captures if len(each) > 1]
    shifts = [(mean_row(late) - mean_row(early)) / 2 for early, late in halves]
    return np.array(shifts).reshape(-1, captures[0].shape[1])
