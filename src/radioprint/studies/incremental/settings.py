"""What a user can choose in the studies of growth."""

from dataclasses import dataclass
from typing import Any, Literal, Self, get_args

from radioprint.errors import InputError
from radioprint.experts.csil import Fisher, GrowthRecipe
from radioprint.experts.recipe import Recipe
from radioprint.studies.incremental.pseudo_noise import Mask, Planes

_QUICK: dict[str, Any] = {"devices": 25, "bursts": 200, "epochs": 10, "batch_size": 32}
_QUICK_INCREMENT_BATCH = 32
_LEAST_BURSTS = 20
_CHOICES = {
    "preset": ("liu",),
    "split": ("time", "random"),
    "planes": get_args(Planes),
    "mask": get_args(Mask),
    "fisher": get_args(Fisher),
}


@dataclass(frozen=True)
class Settings:
    """The defaults are the paper's."""

    methods: tuple[str, ...] = ()
    """All of them, if empty."""
    preset: Literal["liu"] | None = None
    split: Literal["time", "random"] | None = None
    """By default random under the preset, as in the paper, and else by time."""
    signal: str = "adsb"
    devices: int = 100
    stages: int = 5
    bursts: int = 500
    """The most that are used of each device."""
    planes: Planes = "polar"
    mask: Mask = "authors"
    epochs: int = 20
    batch_size: int = 128
    increment_epochs: int = 10
    channels_per_class: int = 2
    fisher: Fisher = "exponential"
    seed: int = 0
    seeds: int = 1
    quick: bool = False

    def __post_init__(self) -> None:
        for option in ("devices", "stages", "epochs", "batch_size", "increment_epochs", "seeds"):
            if (value := getattr(self, option)) < (least := 2 if option == "stages" else 1):
                raise InputError(f"--{option.replace('_', '-')} is {value}; give {least} or more")
        for option, choices in _CHOICES.items():
            if (value := getattr(self, option)) not in (None, *choices):
                raise InputError(f"--{option} {value!r} is unknown; choose {', '.join(choices)}")
        if self.bursts < _LEAST_BURSTS:
            raise InputError(f"--bursts is {self.bursts}; give {_LEAST_BURSTS} or more")
        if self.preset and self.signal != "adsb":
            raise InputError(f"--preset {self.preset} is for ADS-B; leave --signal out")

    @classmethod
    def chosen(cls, **options: Any) -> Self:
        """Settings from options, of which None takes the default, or a smaller one if quick."""
        given = {name: value for name, value in options.items() if value is not None}
        return cls(**(_QUICK if given.get("quick") else {}) | given)

    @property
    def split_kind(self) -> str:
        """`split`, with its default filled in."""
        return self.split or ("random" if self.preset else "time")

    @property
    def recipe(self) -> Recipe:
        """For training a whole network."""
        return Recipe(epochs=self.epochs, batch_size=self.batch_size)

    @property
    def growth_recipe(self) -> GrowthRecipe:
        """For a later stage of CSIL."""
        batch_size = _QUICK_INCREMENT_BATCH if self.quick else GrowthRecipe.batch_size
        return GrowthRecipe(
            self.increment_epochs, batch_size, channels_per_class=self.channels_per_class
        )
