"""The options that a gallery remembers."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from typing import Any, Self

from radioprint.errors import InputError
from radioprint.scoring import SCORES, Rule

MOST_EXPERTS = 100


@dataclass(frozen=True)
class Settings:
    """How a gallery's experts are built, grown and read."""

    backbone: str = "compact"
    experts: int = 10
    score: str = "fused"
    growth: str = "statistics"
    false_reject: float = 0.05
    false_accept: float | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        _check_choice("--backbone", self.backbone, ("compact", "resnext50"))
        _check_choice("--score", self.score, SCORES)
        _check_choice("--growth", self.growth, ("statistics", "csil"))
        check_count("--experts", self.experts, 1, MOST_EXPERTS)
        check_count("--seed", self.seed, 0)
        for option, share in (("reject", self.false_reject), ("accept", self.false_accept)):
            if share is not None and not (isinstance(share, Real) and 0 < float(share) < 1):
                raise InputError(
                    f"--false-{option} is {share!r}; give a share between 0 and 1, such as 0.05"
                )

    @classmethod
    def among(cls, options: dict[str, Any]) -> dict[str, Any]:
        """Take these settings out of some keyword arguments, and return the ones that are set."""
        chosen = given(**{each.name: options.pop(each.name, None) for each in fields(cls)})
        if {"false_reject", "false_accept"} <= chosen.keys():
            raise InputError("--false-reject and --false-accept both set the threshold; give one")
        # Whichever rate was asked for last sets the threshold.
        return {"false_accept": None} | chosen if "false_reject" in chosen else chosen

    @property
    def rule(self) -> Rule:
        """What decisions go by."""
        return Rule(self.score, self.false_reject, self.false_accept)

    def changed(self, options: Mapping[str, Any]) -> Self:
        """These settings under later options, of which those that shaped the experts must agree."""
        for name in ("backbone", "experts"):
            if options.get(name, getattr(self, name)) != getattr(self, name):
                raise InputError(
                    f"the gallery was trained with --{name} {getattr(self, name)}; leave the "
                    "option out, or pass --retrain with all the recordings"
                )
        return replace(self, **{name: value for name, value in options.items() if name != "seed"})


def given(**options: Any) -> dict[str, Any]:
    """The options that the user did set."""
    return {name: value for name, value in options.items() if value is not None}


def check_count(option: str, value: Any, least: int, most: int | None = None) -> None:
    """Refuse what is not a whole number in a range."""
    if not isinstance(value, Integral) or not least <= int(value) <= (most or int(value)):
        advice = f"choose from {least} to {most}" if most else f"give {least} or more"
        raise InputError(f"{option} is {value!r}; {advice}")


def _check_choice(option: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f"{option} {value!r} is unknown; choose one of {', '.join(choices)}")
