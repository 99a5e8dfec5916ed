"""What the studies' tables share: the names of methods, and means over seeds."""

import re
from collections.abc import Sequence

import numpy as np

from radioprint.errors import InputError
from radioprint.evaluation import percent
from radioprint.studies.job import Row


def chosen_from(offered: Sequence[str], wanted: Sequence[str]) -> list[str]:
    """The `wanted` methods in the order of `offered`, whatever their case and spacing."""
    names = {plain_name(name): name for name in offered}
    for name in wanted:
        if plain_name(name) not in names:
            raise InputError(f"unknown method {name!r}; choose from {', '.join(offered)}")
    return [name for plain, name in names.items() if plain in map(plain_name, wanted)]


def plain_name(name: str) -> str:
    """Without case, spacing or a remark in brackets."""
    return re.sub(r"[\s_-]|\(.*\)", "", name.lower())


def averaged(each_seed: Sequence[Row]) -> Row:
    """The mean of every figure and, for several seeds, its standard deviation as ``NAME_std``."""
    if len(each_seed) == 1:
        return each_seed[0]
    row: Row = {}
    for name in each_seed[0]:
        values = [each[name] for each in each_seed]
        if None in values:
            row[name] = None
        else:
            row[name], row[f"{name}_std"] = float(np.mean(values)), float(np.std(values, ddof=1))
    return row


def with_spread(row: Row, name: str) -> str | None:
    """A share in percent, and its spread over the seeds if there are several."""
    spread = row.get(f"{name}_std")
    return percent(row.get(name)) if spread is None else f"{percent(row[name])} ± {percent(spread)}"
