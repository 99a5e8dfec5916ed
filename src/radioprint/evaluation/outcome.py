"""How right some verdicts were, going by their labels."""

from collections.abc import Collection

import numpy as np

from radioprint.evaluation.metrics import open_set_metrics
from radioprint.identification import Verdicts


def outcome(verdicts: Verdicts, enrolled: Collection[str]) -> dict[str, float]:
    """Shares, from verdicts whose `label` is the truth; a skipped burst counts as turned away.

    Of the enrolled devices' bursts: ``accuracy`` (nearest is right), ``named`` (rightly),
    ``misnamed`` and ``undecided``. Of the strangers': ``let_in`` (given any name) and
    ``rejected``. With both, the open-set metrics.
    """
    genuine = is_genuine(verdicts, enrolled)
    right, accepted = verdicts.nearest == verdicts.label, verdicts.device.astype(bool)
    shares = {}
    if genuine.any():
        shares["accuracy"] = right[genuine].mean()
        shares["named"] = (verdicts.device == verdicts.label)[genuine].mean()
        shares["misnamed"] = (accepted & (verdicts.device != verdicts.label))[genuine].mean()
        shares["undecided"] = (verdicts.status == "undecided")[genuine].mean()
    if not genuine.all():
        shares["let_in"] = accepted[~genuine].mean()
        shares["rejected"] = 1 - shares["let_in"]
    if genuine.any() and not genuine.all():
        score = np.nan_to_num(verdicts.score, nan=-np.inf)
        shares |= open_set_metrics(score[genuine], score[~genuine], right[genuine])
    return {name: float(share) for name, share in shares.items()}


def is_genuine(verdicts: Verdicts, enrolled: Collection[str]) -> np.ndarray:
    """Which verdicts are of an enrolled device's bursts."""
    names = set(enrolled)
    return np.array([label in names for label in verdicts.label], dtype=bool)
