"""Least squares for a whole batch of small problems at once."""

import numpy as np


def least_squares(
    terms: np.ndarray,
    target: np.ndarray,
    weight: np.ndarray | None = None,
    ridge: float | np.ndarray = 0.0,
) -> np.ndarray:
    """The sizes (..., k) of `terms` (..., k, n) whose sum best gives `target` (..., n).

    Real or complex. `weight` (..., n) weighs the squared errors; `ridge` is as in `solve_normal`.
    """
    weighted = terms.conj() if weight is None else terms.conj() * weight[..., None, :]
    return solve_normal(weighted @ terms.mT, (weighted @ target[..., None])[..., 0], ridge)


def solve_normal(
    gram: np.ndarray, projection: np.ndarray, ridge: float | np.ndarray = 0.0
) -> np.ndarray:
    """Solve ``(gram + diag(ridge)) sizes = projection`` for (..., k, k) and (..., k).

    `ridge` (..., k) is the noise's variance over each size's prior variance. A term that is zero
    or repeats another never makes the system singular.
    """
    gram = gram.astype(np.result_type(gram, np.float64))
    diagonal = np.einsum("...ii->...i", gram)
    diagonal += ridge + 1e-10 * diagonal.real + 1e-30
    return np.linalg.solve(gram, projection[..., None])[..., 0]
