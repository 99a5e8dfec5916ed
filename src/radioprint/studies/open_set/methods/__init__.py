"""The methods by name. Every named `Method` in this folder is found without being registered."""

import pkgutil
import re
from collections.abc import Callable, Sequence
from importlib import import_module

from radioprint.errors import InputError
from radioprint.studies.open_set.method import Decision, Method
from radioprint.studies.open_set.methods.deep_ensemble import deep_ensemble
from radioprint.studies.open_set.methods.incos import decision_entropy, max_agreement
from radioprint.studies.open_set.parts.committee import Committee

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


def choose_methods(wanted: Sequence[str]) -> list[str]:
    """The full names of the `wanted` methods, whatever their case and spacing; all if none."""
    names = {_plain(name): name for name in [*trained_methods(), *ENSEMBLE_RULES, PRODUCT]}
    for name in wanted:
        if _plain(name) not in names:
            raise InputError(f"unknown method {name!r}; choose from {', '.join(names.values())}")
    chosen = {_plain(name) for name in wanted} or names
    return [name for plain, name in names.items() if plain in chosen]


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.lower())
