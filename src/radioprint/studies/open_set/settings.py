"""The choices that shape an open-set study."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from radioprint.errors import InputError
from radioprint.experts.backbones import BACKBONES
from radioprint.experts.recipe import PAPER_RECIPE, Recipe
from radioprint.gallery import MOST_EXPERTS

SPLITS = ("capture", "day", "receiver", "random")
_QUICK_RECIPE = Recipe(epochs=20, batch_size=64, learning_rate=0.1, annealed=True)


@dataclass(frozen=True)
class Settings:
    """The command line's options. None leaves a choice to the preset, `quick` or the paper."""

    methods: Sequence[str] = ()
    """All of them, if empty."""
    signal: str | None = None
    front_end: bool = False
    """Give every method the front end's measurements instead of raw IQ."""
    split: str | None = None
    unknown: int | None = None
    devices: int | None = None
    """The size of the simulated fleet."""
    bursts: int | None = None
    """The most to use of each device."""
    backbone: str | None = None
    epochs: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    experts: int = 10
    swarm: int | None = None
    """The experts in the swarm plot, if more than `experts`."""
    seed: int = 0
    seeds: int = 1
    trapezoid: bool = False
    quick: bool = False

    def __post_init__(self) -> None:
        for option, choices in (("split", SPLITS), ("backbone", tuple(BACKBONES))):
            if (value := getattr(self, option)) not in (None, *choices):
                raise InputError(f"--{option} {value!r} is unknown; choose {', '.join(choices)}")
        for option in ("unknown", "devices", "bursts", "epochs", "batch_size", "seeds"):
            if (value := getattr(self, option)) is not None and value < 1:
                raise InputError(f"--{option.replace('_', '-')} is {value}; give 1 or more")
        for option in ("experts", "swarm"):
            if (value := getattr(self, option)) is not None and not 1 <= value <= MOST_EXPERTS:
                raise InputError(f"--{option} is {value}; choose from 1 to {MOST_EXPERTS}")
        if not 0 < self.recipe.learning_rate <= 1:
            raise InputError(f"--learning-rate is {self.learning_rate}; give one such as 0.01")
        if self.recipe.batch_size < 4:
            raise InputError("--batch-size is too small for batch normalisation; give 4 or more")

    @classmethod
    def chosen(cls, **options: Any) -> Self:
        """Settings from options, of which None takes the default."""
        return cls(**{name: value for name, value in options.items() if value is not None})

    @property
    def backbone_name(self) -> str:
        """The network that the methods share."""
        return self.backbone or ("compact" if self.quick else "resnext50")

    @property
    def recipe(self) -> Recipe:
        """How they are trained."""
        options = ("epochs", "batch_size", "learning_rate")
        chosen = {name: value for name in options if (value := getattr(self, name)) is not None}
        return replace(_QUICK_RECIPE if self.quick else PAPER_RECIPE, **chosen)
