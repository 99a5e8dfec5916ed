"""What is known of a burst once its modulation is taken out."""

from dataclasses import dataclass, field

import numpy as np

from radioprint.signals.generic.numerics import least_squares, sample_at

EDGE_POINTS = 16


@dataclass(frozen=True)
class Fit:
    """The carrier of one burst, and the traits that its modulation lays open."""

    modulation: str
    frequency: float
    """Of the carrier, in cycles a sample."""
    wiped: np.ndarray
    """The burst at 0 Hz and without its message, as far as that is known."""
    phase_error: np.ndarray = field(default_factory=lambda: np.zeros(1))
    """Radians off the steady carrier, at even steps from turn-on."""
    steady: np.ndarray | None = None
    """The samples of the body that are fully on, unless all are."""
    traits: dict[str, float] = field(default_factory=dict)
    edges: np.ndarray = field(default_factory=lambda: np.zeros(2 * EDGE_POINTS))
    """The mean shape of the rising and of the falling edges between symbols."""


@dataclass(frozen=True)
class PhaseFit:
    """A steady carrier, fitted to the phase after its settling."""

    frequency: float
    """In cycles a sample."""
    weights: np.ndarray
    """Of the further terms."""
    error: np.ndarray
    """What the carrier and the further terms leave, in radians."""
    misfit: float
    """The RMS radians left in the settled part, a steady drift aside."""


def fit_phase(
    times: np.ndarray,
    phase: np.ndarray,
    terms: np.ndarray | None = None,
    groups: np.ndarray | None = None,
) -> PhaseFit:
    """Fit a frequency, a drift and `terms` (one a row); each group has a phase of its own."""
    duration = float(times[-1] - times[0]) or 1.0
    position = (times - times[0]) / duration
    weight = settled_weight(position)
    position -= 0.625  # the frequency is that amid the settled part
    rows = np.vstack([phase, position, position**2, *([] if terms is None else terms)])
    if groups is None:
        rows -= (rows @ weight / weight.sum())[:, None]
    else:
        totals = np.bincount(groups, weight) + 1e-30
        rows -= np.array([(np.bincount(groups, row * weight) / totals)[groups] for row in rows])
    weights = least_squares(rows[1:], rows[0], weight)
    left = rows[0] - weights @ rows[1:]
    return PhaseFit(
        frequency=weights[0] / (2 * np.pi * duration),
        weights=weights[2:],
        error=left + weights[1] * rows[2],
        misfit=float(left**2 @ weight / weight.sum()) ** 0.5,
    )


def settled_weight(position: np.ndarray) -> np.ndarray:
    """The first quarter may still be settling: it counts only where the rest cannot decide."""
    return np.where(position > 0.25, 1.0, 1e-4)


def mean_edges(
    values: np.ndarray, times: np.ndarray, rising: np.ndarray, reach: float
) -> np.ndarray:
    """Average `values` within `reach` samples of the rising, then of the falling, edges."""
    around = sample_at(values, times[:, None] + np.linspace(-reach, reach, EDGE_POINTS))
    kinds = np.array([rising, ~rising])
    return (kinds @ around / np.maximum(kinds.sum(axis=1), 1)[:, None]).ravel()
