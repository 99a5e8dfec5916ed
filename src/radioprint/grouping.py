"""Rows that belong together."""

import numpy as np


def rows_by_value(values: np.ndarray) -> list[np.ndarray]:
    """The row numbers that share each value, by ascending value."""
    order = np.argsort(values, kind="stable")
    return np.split(order, np.flatnonzero(values[order][1:] != values[order][:-1]) + 1)
