"""Single bursts, with how well the gallery explains each."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from radioprint.gallery import Verdicts
from radioprint.gallery.evidence import Evidence
from radioprint.live.alerts.bars import Bars
from radioprint.live.alerts.tracks import NO_CLAIM


class Sighting(NamedTuple):
    """One usable burst. Devices are numbers in `Model.names`."""

    evidence: Evidence
    point: np.ndarray
    variance: np.ndarray
    row: int
    time: float
    identity: str | None
    claimed: int
    device: int
    """The claimed device, else the nearest."""
    log_ratio: float
    """For `device`."""
    doubtful: bool
    contradicted: bool
    """Whether this burst alone refutes its claim beyond reasonable doubt."""


def sightings(bars: Bars, verdicts: Verdicts) -> Iterator[Sighting]:
    """Work out for a whole batch at once what does not depend on the order of its bursts."""
    rows = np.flatnonzero(verdicts.nearest)
    if not len(rows):
        return
    model, evidence, identities = bars.model, verdicts.evidence[rows], verdicts.claimed[rows]
    claimed = model.claimed_devices(identities, evidence)
    nearest = [model.numbers[name] for name in verdicts.nearest[rows]]
    devices = np.where(claimed == NO_CLAIM, nearest, claimed)
    points, variance = model.scorer.place(evidence)
    ratios = bars.log_ratios(points, variance, devices)
    contradicted = verdicts.spoofed[rows].astype(bool)
    if contradicted.any():
        contradicted[contradicted] = bars.decide(evidence[contradicted], claimed[contradicted])[1]
    doubtful = contradicted | (ratios < bars.doubtful_below(variance, devices))
    columns = (
        rows,
        verdicts.time[rows],
        identities,
        claimed,
        devices,
        ratios,
        doubtful,
        contradicted,
    )
    for index, values in enumerate(zip(*(column.tolist() for column in columns), strict=True)):
        one = slice(index, index + 1)
        yield Sighting(evidence[one], points[one], variance[one], *values)
