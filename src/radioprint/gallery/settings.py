"""The method options that a gallery remembers."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from radioprint.errors import InputError

SCORES = ("fused", "entropy", "agreement")
MOST_EXPERTS = 100


@dataclass(frozen=True)
class Method:
    """How a gallery's experts are built, grown and read."""

    backbone: str = "compact"
    experts: int = 10
    score: str = "fused"
    growth: str = "statistics"
    false_reject: float = 0.05
    seed: int = 0

    def __post_init__(self) -> None:
        _check_choice("--backbone", self.backbone, ("compact", "resnext50"))
        _check_choice("--score", self.score, SCORES)
        _check_choice("--growth", self.growth, ("statistics", "csil"))
        if not 1 <= self.experts <= MOST_EXPERTS:
            raise InputError(f"--experts is {self.experts}; choose from 1 to {MOST_EXPERTS}")
        if not 0 < self.false_reject < 1:
            raise InputError(
                f"--false-reject is {self.false_reject}; give a share between 0 and 1, such as 0.05"
            )
        if self.seed < 0:
            raise InputError(f"--seed is {self.seed}; give 0 or more")

    def changed(self, options: Mapping[str, Any]) -> Self:
        """This method under later options, of which those that shaped the experts must agree."""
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


def _check_choice(option: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f"{option} {value!r} is unknown; choose one of {', '.join(choices)}")
