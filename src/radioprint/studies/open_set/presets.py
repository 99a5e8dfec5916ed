"""The paper's seven data sets: how it divides each, and the figures that it prints."""

import csv
import re
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from radioprint.errors import InputError
from radioprint.recordings import Recording
from radioprint.studies.rows import plain_name


@dataclass(frozen=True)
class Preset:
    """The paper gives no device ids, so its counts are filled in name order."""

    name: str
    known: int
    unknown: int
    signal: str = "generic"
    test_share: float = 1 / 5
    bursts: int | None = None
    """Of each device, where the paper uses only some."""
    part: str = ""
    """A pattern for the paths of the recordings that the paper uses."""
    ouss_rate: float | None = None

    def narrow(self, recordings: list[Recording]) -> list[Recording]:
        """The paper's part of the data set; everything, if no path tells the parts apart."""
        return [each for each in recordings if re.search(self.part, each.file)] or recordings

    def published(self, table: str, method: str) -> dict[str, float] | None:
        """A row of the paper, as fractions; `table` is main, ouss_subset or 5_experts."""
        return _published().get((self.name, table, plain_name(method)))


PRESETS = {
    preset.name: preset
    for preset in (
        Preset("wisig-manytx", 120, 30, "wifi", ouss_rate=0.64),
        Preset("wisig-singleday", 20, 8, "wifi"),
        Preset("oracle", 10, 6, test_share=1 / 6, bursts=6000, part="_20ft_"),
        Preset("cortexlab", 15, 6, test_share=3 / 13, bursts=3900, part="20190108"),
        Preset("powder", 2, 2, test_share=1 / 6, bursts=600),
        Preset("augmentation", 5, 5, test_share=1 / 6, bursts=600),
        Preset("bluetooth", 25, 8, part="250 Msps"),
    )
}
_OTHER_NAMES = {"manytx": "wisig-manytx", "singleday": "wisig-singleday", "fit": "cortexlab"}


def preset_named(name: str) -> Preset:
    """Look up a preset."""
    name = _OTHER_NAMES.get(name.lower(), name.lower())
    if name not in PRESETS:
        raise InputError(f"unknown preset {name!r}; choose one of {', '.join(PRESETS)}")
    return PRESETS[name]


@cache
def _published() -> dict[tuple[str, str, str], dict[str, float]]:
    lines = files(__package__).joinpath("published.csv").read_text().splitlines()
    return {
        (row.pop("preset"), row.pop("table"), plain_name(row.pop("method"))): {
            metric: round(float(percent) / 100, 4) for metric, percent in row.items() if percent
        }
        for row in csv.DictReader(lines)
    }
