"""Means and covariances that stay sound with few rows, many columns or a few wild values.

In rows, NaN is a value that was not measured, and is left out. Covariances hold no NaN.
"""

import warnings
from dataclasses import dataclass

import numpy as np

from radioprint.table import rows_by_value

_MAD_TO_SIGMA = 1.4826


@dataclass(frozen=True)
class Decomposition:
    """What some captures show of ``burst = centre + device + capture + noise``.

    `between`, `repeats` and `noise` are zero-mean rows, whose `second_moment` is a covariance. As
    in an analysis of variance, the first two include the errors of the means that they compare.
    """

    centre: np.ndarray
    """The mean of the devices; 0 in a column that was never measured."""
    devices: np.ndarray
    """The mean of each device's captures, by ascending device number."""
    between: np.ndarray
    """Each device about the centre."""
    repeats: np.ndarray
    """Each capture about its device, for the devices that have several."""
    noise: np.ndarray
    """Each burst about its capture, in the order given."""
    between_degrees: np.ndarray
    """Degrees of freedom of `between`, one a column."""
    repeat_degrees: np.ndarray


def decompose(means: np.ndarray, device: np.ndarray, noise: np.ndarray) -> Decomposition:
    """Split variation by its causes, with outliers pulled in so that one spoils nothing else.

    `means` has a row a capture, and `device` numbers the sender of each. `noise` stacks the
    `deviations` of each capture's bursts.
    """
    by_device = [means[rows].astype(np.float64) for rows in rows_by_value(device)]
    devices = np.array([mean_row(each) for each in by_device])
    tamed = _tamed(devices)
    return Decomposition(
        centre=np.nan_to_num(mean_row(tamed)),
        devices=devices,
        between=deviations(tamed),
        repeats=_tamed(np.vstack([deviations(each) for each in by_device])),
        noise=_tamed(noise),
        between_degrees=np.maximum(_counts(devices) - 1, 0),
        repeat_degrees=_counts(means) - _counts(devices),
    )


def mean_row(rows: np.ndarray) -> np.ndarray:
    """Each column's mean; NaN where nothing was measured."""
    counts = _counts(rows)
    return np.nansum(rows, axis=0, dtype=np.float64) / np.where(counts, counts, np.nan)


def deviations(rows: np.ndarray) -> np.ndarray:
    """Rows less their mean, scaled up so that their variance is unbiased; none for one row."""
    if len(rows) < 2:
        return rows[:0]
    counts = _counts(rows)
    return (rows - mean_row(rows)) * np.sqrt(counts / np.where(counts > 1, counts - 1, np.nan))


def winsorised(rows: np.ndarray, sigmas: float = 5.0) -> np.ndarray:
    """Pull outliers in towards each column's median. rows: (..., rows, columns)."""
    median = np.nanmedian if np.isnan(rows).any() else np.median
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # empty columns
        centre = median(rows, axis=-2, keepdims=True)
        reach = sigmas * _MAD_TO_SIGMA * median(np.abs(rows - centre), axis=-2, keepdims=True)
    reach[reach == 0] = np.inf  # mostly one value: there is no scale to go by
    return np.clip(rows, centre - reach, centre + reach)


def second_moment(rows: np.ndarray) -> np.ndarray:
    """The covariance of rows whose mean is known to be zero; zeros where nothing was measured.

    Gaps weaken correlations and leave variances alone, so the result is always a covariance.
    """
    scaled = np.nan_to_num(rows.astype(np.float64)) / np.sqrt(np.maximum(_counts(rows), 1))
    return scaled.T @ scaled


def shrunk_covariance(rows: np.ndarray) -> np.ndarray:
    """`second_moment`, less as much of each correlation as chance alone would produce."""
    covariance = second_moment(rows)
    variance = np.diag(covariance)
    scale = np.sqrt(np.where(variance > 0, variance, 1.0))
    excess = np.sum((covariance / np.outer(scale, scale)) ** 2) - np.count_nonzero(variance)
    by_chance = len(variance) * (len(variance) - 1) / max(len(rows), 1)
    # With few rows a column, even strong correlations leave directions that look quiet by luck.
    least = 0.01 + (len(variance) / (len(variance) + len(rows))) ** 2
    shrinkage = min(max(by_chance / max(excess, 1e-12), least), 1.0)
    return (1 - shrinkage) * covariance + shrinkage * np.diag(variance)


def discriminant_axes(between: np.ndarray, within: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Axes (as columns) on which `within` is the identity and `between` is diagonal.

    Returns them with that diagonal, the most telling axis first.
    """
    variance = np.diag(within) + 1e-9 * np.diag(between)
    scale = 1 / np.sqrt(np.where(variance > 0, variance, 1.0))
    strengths, directions = np.linalg.eigh(within * np.outer(scale, scale))
    whiten = scale[:, None] * directions / np.sqrt(np.maximum(strengths, 1e-3))
    ratios, rotation = np.linalg.eigh(whiten.T @ between @ whiten)
    return whiten @ rotation[:, ::-1], np.maximum(ratios[::-1], 0.0)


def gaussian_rows(covariance: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Draw zero-mean rows; `covariance` may be singular, and its columns of any scale."""
    scale = np.sqrt(np.where(np.diag(covariance) > 0, np.diag(covariance), 1.0))
    strengths, directions = np.linalg.eigh(covariance / np.outer(scale, scale))
    factor = scale[:, None] * directions * np.sqrt(np.maximum(strengths, 0.0))
    return rng.standard_normal((count, len(covariance))) @ factor.T


def _counts(rows: np.ndarray) -> np.ndarray:
    return len(rows) - np.isnan(rows).sum(axis=0)


def _tamed(rows: np.ndarray) -> np.ndarray:
    """The fewer the rows, the less their spread is known and the wilder an outlier must be."""
    return winsorised(rows, 8 + 60 / len(rows)) if len(rows) >= 4 else rows
