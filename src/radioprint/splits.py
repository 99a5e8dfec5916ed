"""Dividing bursts into earlier ones to learn from and later ones to test on."""

import numpy as np


def later_rows(
    device: np.ndarray,
    *units: np.ndarray,
    share: float,
    time: np.ndarray | None = None,
    least: int = 1,
) -> np.ndarray:
    """A mask of each device's later bursts. Every array has one entry a burst.

    `units` name what must not be cut in two, coarsest first, such as days and then captures. A
    device is divided by the first unit that leaves it `least` earlier bursts, or else by bursts.
    Its rows are taken in the order of `time` where all of them have one, else as they stand.
    """
    later = np.zeros(len(device), bool)
    numbers = _ranks(device)
    order = np.argsort(numbers, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1):
        if time is not None and np.isfinite(time[rows]).all():
            rows = rows[np.argsort(time[rows], kind="stable")]
        for values in (*(unit[rows] for unit in units), rows):
            later[rows] = last_values(values, share)
            if np.count_nonzero(~later[rows]) >= least:
                break
    return later


def last_values(values: np.ndarray, share: float) -> np.ndarray:
    """A mask of the rows that hold the last `share` of the distinct values, and at least one."""
    ranks = _ranks(values)
    count = ranks.max(initial=-1) + 1
    return ranks >= count - max(1, int(share * count + 1e-9))


def _ranks(values: np.ndarray) -> np.ndarray:
    """Number the distinct values, None among them, in the order in which they first appear."""
    seen: dict[object, int] = {}
    return np.array([seen.setdefault(value, len(seen)) for value in values.tolist()], int)
