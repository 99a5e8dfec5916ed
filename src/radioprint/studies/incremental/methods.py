"""The methods that the study compares, and what the paper published for them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from radioprint.studies import baselines
from radioprint.studies.incremental.growing import Growth, Memory
from radioprint.studies.incremental.settings import Settings
from radioprint.studies.rows import chosen_from

_Way = tuple[dict[str, Any] | None, Memory]
"""The changes to CSIL's `GrowthRecipe`, or None for no training; and what is remembered."""

_SHARED_CHANNELS = {"channels_per_class": 0}
_NO_DISTILLATION = {"distillation": 0.0}
_NO_CONSOLIDATION = {"consolidation": 0.0}
_OLD_LOCKED = {"trains_old_fingerprints": False}
_BY_BLOCK = {"by_block": True}

BASELINES = {name.lower().replace(" ", "-"): name for name in baselines.BASELINES}
RIVALS: dict[str, dict[str, Any]] = {
    "lwf": _SHARED_CHANNELS | _NO_CONSOLIDATION,
    "ewc": _SHARED_CHANNELS | _NO_DISTILLATION,
    "finetune": _SHARED_CHANNELS | _NO_DISTILLATION | _NO_CONSOLIDATION | _OLD_LOCKED,
}
ABLATIONS: dict[str, dict[str, Any]] = {
    "no-separation": _SHARED_CHANNELS,
    "no-consolidation": _NO_CONSOLIDATION,
    "no-distillation": _NO_DISTILLATION,
}
REMEDIES: dict[str, _Way] = {
    "csil-blocks": (_BY_BLOCK, "nothing"),
    "csil-pseudo-replay": ({}, "means"),
    "csil-replay": ({}, "bursts"),
    "csil-combined": (_BY_BLOCK, "statistics"),
    "hidden-lda": (None, "statistics"),
}
_PLAIN: dict[str, dict[str, Any]] = {"csil": {}} | RIVALS | ABLATIONS
INCREMENTAL: dict[str, _Way] = {name: (changes, "nothing") for name, changes in _PLAIN.items()}
INCREMENTAL |= REMEDIES

RETRAIN = "retrain"

GALLERIES = {
    "radioprint": {"growth": "statistics"},
    "radioprint-csil": {"growth": "csil", "score": "agreement"},
}
"""The product, with these options of `enroll`."""

METHODS = (*BASELINES, "csil", *REMEDIES, *RIVALS, RETRAIN, *GALLERIES, *ABLATIONS)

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
    return chosen_from(METHODS, names) or list(METHODS)


def growth_of(method: str, settings: Settings) -> Growth:
    """One of `INCREMENTAL`."""
    changes, memory = INCREMENTAL[method]
    recipe = None if changes is None else replace(settings.growth_recipe, **changes)
    return Growth(recipe, memory, settings.fisher)
