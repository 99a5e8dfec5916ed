"""The methods by name. Every named `Method` in this folder is found without being registered."""

import pkgutil
from collections.abc import Callable, Sequence
from importlib import import_module

from radioprint.studies.baselines import BASELINES
from radioprint.studies.open_set.method import Decision, Method
from radioprint.studies.open_set.methods.deep_ensemble import deep_ensemble
from radioprint.studies.open_set.methods.incos import decision_entropy, max_agreement
from radioprint.studies.open_set.parts.committee import Committee
from radioprint.studies.rows import chosen_from

PRODUCT = "radioprint"
ENSEMBLE_RULES: dict[str, Callable[[Committee], Decision]] = {
    "Deep ensemble": deep_ensemble,
    "Max-agreement": max_agreement,
    "Decision entropy": decision_entropy,
}
"""The methods that share the study's independent experts."""


def trained_methods() -> dict[str, type[Method]]:
    """The methods that each train a network of their own."""
    found = {}
    for module in pkgutil.iter_modules(__path__):
        for member in vars(import_module(f"{__name__}.{module.name}")).values():
            if isinstance(member, type) and issubclass(member, Method) and "name" in vars(member):
                found[member.name] = member
    return dict(sorted(found.items()))


def every_method() -> list[str]:
    """The built-in methods, in the order of the tables."""
    return [*BASELINES, *trained_methods(), *ENSEMBLE_RULES, PRODUCT]


def choose_methods(wanted: Sequence[str]) -> list[str]:
    """The full names of the `wanted` methods; all if none."""
    return chosen_from(every_method(), wanted) or every_method()
