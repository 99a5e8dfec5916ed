"""Telling the senders of one capture apart before there is any model of them."""

import numpy as np

from radioprint.dsp.compiled import compiled
from radioprint.scoring.evidence import Evidence
from radioprint.scoring.priors import CHECK, VISIT_S, Priors

_LINK = 3.5
"""Two bursts are linked if no feature differs by more of its standard deviations."""
_LAGS = np.array([1, 2, 3, 4, 6, 8, 12, 16, 32, 64, 128])


def linked(evidence: Evidence, seconds: np.ndarray, priors: Priors, *, apart: bool) -> np.ndarray:
    """A group number for each burst, by single linkage; the bursts are in time order.

    Each feature's noise is worked out from the groups as they grow. With `apart`, each burst is
    from a visit of its own. In doubt, bursts are linked.
    """
    count, used = len(evidence), np.flatnonzero(priors.kind[: priors.features] != CHECK)
    if not len(used):
        return np.zeros(count, np.int64)
    values, drift = evidence.vectors[:, used].astype(float), priors.drift[used] ** 2
    order, seconds = np.argsort(values[:, 0], kind="stable"), np.nan_to_num(seconds)
    relative = 0.3 + 0.7 * (evidence.noise / np.median(evidence.noise))[:, None]
    known = evidence.variance[:, used] + drift * (2.0 if apart else 1 / 25)
    spacing_s, pairs = max(np.median(np.diff(seconds)), 60.0), (order[:-1], order[1:])
    groups = np.arange(count)
    for _ in range(6):
        steps = np.abs(values[pairs[1]] - values[pairs[0]]) / np.sqrt(
            sum(relative[p] for p in pairs)
        )
        steps = np.sort(steps, axis=0)  # NaN goes last
        held = np.isfinite(steps).sum(axis=0)
        typical = np.nan_to_num(steps[held // 2, np.arange(len(used))]) if len(steps) else 0 * drift
        scatter = (1.48 * typical) ** 2 * (1 + 20 / (held + 1))
        # Between bursts that are minutes apart, scatter is mostly wander, and it goes on.
        growth = drift / VISIT_S + (spacing_s > 60) * 4 * scatter / spacing_s
        variance = np.isfinite(values) * (known + relative * scatter)
        before, groups = groups, _link(np.nan_to_num(values), variance, growth, seconds, order)
        if not groups.any() or np.array_equal(before, groups):
            break
        by_group = np.argsort(groups, kind="stable")
        same = np.diff(groups[by_group]) == 0
        pairs = by_group[:-1][same], by_group[1:][same]
    return groups


@compiled
def _link(
    values: np.ndarray,
    variance: np.ndarray,
    growth: np.ndarray,
    seconds: np.ndarray,
    order: np.ndarray,
) -> np.ndarray:
    """Try each burst's neighbours in time and in `order`. A group has its first row's number."""
    parent = np.arange(len(values))
    for lag in _LAGS:
        for row in range(len(values) - lag):
            for in_time in (True, False):
                a, b = (row, row + lag) if in_time else (order[row], order[row + lag])
                lag_s = abs(seconds[b] - seconds[a]) * (in_time and lag <= 16)
                worst = -1.0
                for axis in range(values.shape[1]):
                    if variance[a, axis] > 0 and variance[b, axis] > 0:
                        total = variance[a, axis] + variance[b, axis] + growth[axis] * lag_s
                        worst = max(worst, (values[a, axis] - values[b, axis]) ** 2 / total)
                if 0 <= worst < _LINK**2:
                    a, b = _root(parent, a), _root(parent, b)
                    parent[max(a, b)] = min(a, b)
    for row in range(len(values)):
        parent[row] = _root(parent, row)
    return parent


@compiled
def _root(parent: np.ndarray, row: int) -> int:
    while parent[row] != row:
        parent[row] = parent[parent[row]]
        row = parent[row]
    return row
