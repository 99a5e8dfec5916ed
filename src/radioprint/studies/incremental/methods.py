"""The methods that the study compares, and what the paper published for them."""

from collections.abc import Sequence
from typing import Any

from radioprint.errors import InputError

_SHARED_CHANNELS = {"channels_per_class": 0}
_NO_DISTILLATION = {"distillation": 0.0}
_NO_CONSOLIDATION = {"consolidation": 0.0}
_OLD_LOCKED = {"trains_old_fingerprints": False}

BASELINES: dict[str, dict[str, Any]] = {
    "lwf": _SHARED_CHANNELS | _NO_CONSOLIDATION,
    "ewc": _SHARED_CHANNELS | _NO_DISTILLATION,
    "finetune": _SHARED_CHANNELS | _NO_DISTILLATION | _NO_CONSOLIDATION | _OLD_LOCKED,
}
ABLATIONS: dict[str, dict[str, Any]] = {
    "no-separation": _SHARED_CHANNELS,
    "no-consolidation": _NO_CONSOLIDATION,
    "no-distillation": _NO_DISTILLATION,
}
INCREMENTAL: dict[str, dict[str, Any]] = {"csil": {}} | BASELINES | ABLATIONS
"""Each is CSIL's `GrowthRecipe` with these changes."""

RETRAIN = "retrain"

GALLERIES = {
    "radioprint": {"growth": "statistics"},
    "radioprint-csil": {"growth": "csil", "score": "agreement"},
}
"""The product, with these options of `enroll`."""

METHODS = ("csil", *BASELINES, RETRAIN, *GALLERIES, *ABLATIONS)

PUBLISHED_COLUMNS = ("first", "mean_of_new_and_old", "new", "old", "forgetting_per_stage")
PUBLISHED = {
    "csil": (0.952, 0.835, 0.90, 0.73, 0.045),
    "no-separation": (0.952, 0.753, 0.824, 0.663, 0.0578),
    "no-consolidation": (0.952, 0.705, 0.91, 0.50, 0.09),
    "no-distillation": (0.952, 0.705, 0.91, 0.502, 0.09),
}
"""The paper's ablation table. Its text does not settle the order of the last two rows."""


def choose_methods(names: Sequence[str]) -> list[str]:
    """The named methods in the order of the report; all of them, for no names."""
    if unknown := [name for name in names if name not in METHODS]:
        raise InputError(f"unknown method {unknown[0]!r}; choose from {', '.join(METHODS)}")
    return [method for method in METHODS if method in names or not names]
