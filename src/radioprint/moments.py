"""Means and covariances that stay sound with few rows, many columns or a few wild values."""

import numpy as np

_MAD_TO_SIGMA = 1.4826


def winsorised(rows: np.ndarray, sigmas: float = 5.0) -> np.ndarray:
    """Pull outliers in towards each column's median. rows: (..., rows, columns)."""
    centre = np.median(rows, axis=-2, keepdims=True)
    reach = sigmas * _MAD_TO_SIGMA * np.median(np.abs(rows - centre), axis=-2, keepdims=True)
    reach[reach == 0] = np.inf  # mostly one value: there is no scale to judge by
    return np.clip(rows, centre - reach, centre + reach)


def second_moment(rows: np.ndarray) -> np.ndarray:
    """The covariance of rows whose mean is known to be zero; zeros when there are none."""
    rows = rows.astype(np.float64)
    return rows.T @ rows / max(len(rows), 1)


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


def deviations(rows: np.ndarray) -> np.ndarray:
    """Rows less their mean, scaled up so that their variance is unbiased; none for one row."""
    if len(rows) < 2:
        return rows[:0]
    return (rows - rows.mean(axis=0)) * (len(rows) / (len(rows) - 1)) ** 0.5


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
