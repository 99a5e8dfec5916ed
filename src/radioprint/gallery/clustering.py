"""Grouping points by sender without being told how many senders there are."""

import numpy as np
from scipy.cluster.hierarchy import ward
from scipy.special import gammaln

_REFINEMENTS = 5
_ROWS_PER_STEP = 4096


def partition(
    points: np.ndarray,
    variance: np.ndarray,
    between: np.ndarray,
    seeds: np.ndarray,
    eagerness: float,
) -> np.ndarray:
    """A group number for each point, given its `variance` about its sender on every axis.

    Senders are spread by `between` about zero. Ward's tree over the rows `seeds` is cut wherever
    two senders explain a branch better than one; `eagerness` is the prior odds of a new sender.
    """
    weight = 1 / variance.astype(np.float64)
    groups = _best_cut(points[seeds], weight[seeds], between, eagerness)
    for _ in range(_REFINEMENTS):
        centres, sizes = _centres(points[seeds], weight[seeds], between, groups)
        groups = _assigned(points[seeds], weight[seeds], centres, sizes)
    return np.unique(_assigned(points, weight, centres, sizes), return_inverse=True)[1]


def _best_cut(
    points: np.ndarray, weight: np.ndarray, between: np.ndarray, eagerness: float
) -> np.ndarray:
    count = len(points)
    if count == 1:
        return np.zeros(1, np.int64)
    usual = weight.mean(axis=0)
    merges = ward(points * usual * np.sqrt(between / (1 + between * usual)))[:, :2].astype(int)
    # Rows are the tree's nodes: each point, then each merge.
    totals = np.zeros((2 * count - 1, 2 * len(between) + 1))
    totals[:count] = np.column_stack([weight * points, weight, np.ones(count)])
    for node, children in enumerate(merges, count):
        totals[node] = totals[children].sum(axis=0)
    pull, precision = np.hsplit(totals[:, :-1], 2)
    evidence = pull**2 / (precision + 1 / between) - np.log1p(between * precision)
    as_one = evidence.sum(axis=1) / 2 + gammaln(totals[:, -1]) + np.log(eagerness)

    best = as_one.copy()
    for node, children in enumerate(merges, count):
        best[node] = max(as_one[node], best[children].sum())
    group = np.where(best == as_one, np.arange(len(best)), -1)
    for node, children in reversed(list(enumerate(merges, count))):
        if group[node] >= 0:
            group[children] = group[node]
    return group[:count]


def _centres(
    points: np.ndarray, weight: np.ndarray, between: np.ndarray, groups: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    _, numbers, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    pull, precision = np.zeros((2, len(sizes), len(between)))
    np.add.at(pull, numbers, weight * points)
    np.add.at(precision, numbers, weight)
    return pull / (precision + 1 / between), sizes


def _assigned(
    points: np.ndarray, weight: np.ndarray, centres: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
    steps = np.array_split(np.arange(len(points)), len(points) // _ROWS_PER_STEP + 1)
    fits = (
        (weight[rows] * points[rows]) @ centres.T - weight[rows] @ centres.T**2 / 2 + np.log(sizes)
        for rows in steps
    )
    return np.concatenate([fit.argmax(axis=1) for fit in fits])
