"""Open-set metrics that are right under ties. Known is positive, and a higher score is more known.

A sample is accepted if its score is at least the threshold. The threshold visits infinity and each
distinct score, so tied samples always move together.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from radioprint.errors import InputError


@dataclass(frozen=True)
class Sweep:
    """The shares accepted at each threshold, from the strictest to the most lenient."""

    thresholds: np.ndarray
    tpr: np.ndarray
    """Knowns accepted."""
    fpr: np.ndarray
    """Unknowns accepted."""
    ccr: np.ndarray
    """Knowns accepted and correctly labelled."""
    known_share: float

    @property
    def auroc(self) -> float:
        """The chance that a known outscores an unknown, a tie counting half."""
        return float(np.trapezoid(self.tpr, self.fpr))

    @property
    def oscr(self) -> float:
        """As `auroc`, with every mislabelled known counting as a loss."""
        return float(np.trapezoid(self.ccr, self.fpr))

    @property
    def dtacc(self) -> float:
        """The best balanced accuracy of telling known from unknown."""
        return float(np.max(self.tpr + 1 - self.fpr) / 2)

    @property
    def eer(self) -> float:
        """The false-accept rate where it equals the false-reject rate, interpolated."""
        return float(np.interp(1.0, self.tpr + self.fpr, self.fpr))

    def fpr_at(self, tpr: float) -> float:
        """The false-accept rate at the strictest threshold that accepts `tpr` of the knowns."""
        return float(self.fpr[np.argmax(self.tpr >= tpr)])

    def auin(self, *, trapezoid: bool = False) -> float:
        """The area under precision over recall, with the knowns positive."""
        return _precision_area(self.tpr, self.fpr, self.known_share, trapezoid)

    def auout(self, *, trapezoid: bool = False) -> float:
        """The area under precision over recall, with the unknowns positive."""
        rejected = 1 - self.fpr[::-1], 1 - self.tpr[::-1]
        return _precision_area(*rejected, 1 - self.known_share, trapezoid)


def sweep(known: ArrayLike, unknown: ArrayLike, correct: ArrayLike = True) -> Sweep:
    """Sweep the threshold over the scores of knowns and unknowns.

    `correct` says of each known whether it got the right label.
    """
    known, unknown = np.asarray(known, float), np.asarray(unknown, float)
    if not known.size or not unknown.size:
        raise InputError("open-set metrics need the scores of at least one known and one unknown")
    distinct = np.unique(np.concatenate([known, unknown]))[::-1]
    if np.isnan(distinct[0]):
        raise InputError("a score is NaN; give an unusable sample the score -inf instead")
    named = known[np.broadcast_to(np.asarray(correct, bool), known.shape)]
    return Sweep(
        thresholds=np.append(np.inf, distinct),
        tpr=_accepted(known, distinct) / known.size,
        fpr=_accepted(unknown, distinct) / unknown.size,
        ccr=_accepted(named, distinct) / known.size,
        known_share=known.size / (known.size + unknown.size),
    )


def open_set_metrics(
    known: ArrayLike, unknown: ArrayLike, correct: ArrayLike = True, *, trapezoid: bool = False
) -> dict[str, float]:
    """Every metric as a fraction: ccr, auroc, oscr, dtacc, auin, auout, fpr95 and eer.

    AUIN and AUOUT are average precision. `trapezoid` interpolates from a precision of 1 instead,
    as the IncOS-RFFI paper does; that flatters tied scores.
    """
    curve = sweep(known, unknown, correct)
    return {
        "ccr": float(curve.ccr[-1]),
        "auroc": curve.auroc,
        "oscr": curve.oscr,
        "dtacc": curve.dtacc,
        "auin": curve.auin(trapezoid=trapezoid),
        "auout": curve.auout(trapezoid=trapezoid),
        "fpr95": curve.fpr_at(0.95),
        "eer": curve.eer,
    }


def _accepted(scores: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    return np.append(0, scores.size - np.searchsorted(np.sort(scores), thresholds))


def _precision_area(
    recall: np.ndarray, fallout: np.ndarray, positive_share: float, trapezoid: bool
) -> float:
    hits = positive_share * recall[1:]
    precision = hits / (hits + (1 - positive_share) * fallout[1:])
    if trapezoid:
        return float(np.trapezoid(np.append(1.0, precision), recall))
    return float(np.diff(recall) @ precision)
