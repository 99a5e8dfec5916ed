"""Turning unknown bursts into distinct transmitters, ready to enroll."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from radioprint.errors import InputError
from radioprint.gallery.admission import LEAST_BURSTS
from radioprint.gallery.clustering import partition
from radioprint.gallery.evidence import Evidence
from radioprint.gallery.gallery import Gallery
from radioprint.gallery.model import Model
from radioprint.gallery.settings import Method
from radioprint.recordings import Recording, Source, read
from radioprint.signals import FrontEnd, read_bursts
from radioprint.signals.extraction import write_bursts
from radioprint.table import rows_by_value, text_column
from radioprint.units import Hertz

_MOST_SEEDS = 2000
# Two groups of one radio can be enrolled under one name; one group of two radios spoils a device.
_ODDS_AGAINST_JOINING = 25.0
_PLAINLY_UNKNOWN = 0.001


@dataclass(frozen=True)
class Stranger:
    """A transmitter that is not enrolled, as a group of bursts."""

    group: str
    bursts: int
    nearest: str
    """The enrolled device that it is most like."""
    score: float
    path: str | None
    """The folder that holds its bursts, if they were written."""
    members: list[tuple[str, int]] = field(repr=False)
    """The file and start of each burst."""


def discover(
    gallery: Gallery | str | os.PathLike[str],
    source: Source,
    out: str | os.PathLike[str] | None = None,
    *,
    rate: Hertz | None = None,
    frequency: Hertz | None = None,
    dtype: str | None = None,
    key: str | None = None,
) -> list[Stranger]:
    """Find the transmitters in `source` that are not enrolled, the busiest first.

    With `out`, each is written to a sub-folder as SigMF. Labels in the input play no part.
    """
    gallery = Gallery.current(gallery)
    model, method = gallery.model, replace(gallery.state.method, score="fused")
    if out is not None and (taken := next(Path(out).glob("stranger-*"), None)):
        raise InputError(f"{taken} already exists; choose another folder, or remove it")
    recordings = read(source, rate=rate, frequency=frequency, dtype=dtype, key=key)
    parts = []
    places: list[tuple[str, str, int]] = []
    for batch in read_bursts(recordings, gallery.front_end):
        bursts = batch[batch.usable]
        parts.append(Evidence.of(bursts, model.scorer.experts))
        places += zip(bursts.origin.capture, bursts.origin.file, bursts.start.tolist(), strict=True)
    if not places:
        return []
    evidence = Evidence.join(parts)
    captures = np.unique(np.array([place[0] for place in places]), return_inverse=True)[1]
    groups = _strangers(model, method, evidence, captures)
    strangers = []
    for number, rows in enumerate(groups, 1):
        name = f"stranger-{number:02d}"
        pooled = model.decide(_pooled(model, evidence, [rows]), np.array([-1]), method)
        folder = None if out is None else str(Path(out, name))
        nearest, score = model.names[pooled.nearest[0]], round(float(pooled.score[0]), 1)
        members = [places[row][1:] for row in rows]
        strangers.append(Stranger(name, len(rows), nearest, score, folder, members))
    if out is not None and groups:
        _write(recordings, gallery.front_end, strangers, groups)
    return strangers


def _strangers(
    model: Model, method: Method, evidence: Evidence, captures: np.ndarray
) -> list[np.ndarray]:
    """Group the bursts of each capture, keep the unknown groups, then join those across captures.

    Known bursts are grouped too. That way a stranger keeps the bursts that pass for an enrolled
    device's, and a device's few rejected ones make no stranger.
    """
    between = model.scorer.population.between
    unknown = ~model.decide(evidence, np.full(len(evidence), -1), method).known
    points, variance = _placed(model, evidence)
    groups = []
    for rows in rows_by_value(captures):
        numbers = partition(points[rows], variance[rows], between, _seeds(unknown[rows]), 1.0)
        groups += [rows[own] for own in rows_by_value(numbers)]

    pooled, nobody = _pooled(model, evidence, groups), np.full(len(groups), -1)
    doubted = ~model.decide(pooled, nobody, method).known
    plainly = ~model.decide(pooled, nobody, replace(method, false_reject=_PLAINLY_UNKNOWN)).known
    mostly = np.array([unknown[rows].mean() > 0.5 for rows in groups])
    strange = np.flatnonzero(plainly | (doubted & mostly))
    if not len(strange):
        return []
    seeds = _seeds(np.ones(len(strange), bool))
    senders = partition(*_placed(model, pooled[strange]), between, seeds, _ODDS_AGAINST_JOINING)
    joined = [
        np.sort(np.hstack([groups[n] for n in strange[own]])) for own in rows_by_value(senders)
    ]
    return sorted((rows for rows in joined if len(rows) >= LEAST_BURSTS), key=len, reverse=True)


def _placed(model: Model, evidence: Evidence) -> tuple[np.ndarray, np.ndarray]:
    """Points and variances, the latter widened where calibration trusts the evidence less."""
    points, variance = model.scorer.place(evidence)
    trust = model.calibration.weights[model.scorer.population.part].clip(0.1, 1.0)
    return points, variance / trust**2


def _seeds(unknown: np.ndarray) -> np.ndarray:
    """Rows to build the tree on, among which the unknown ones cannot be crowded out."""
    kinds = np.flatnonzero(unknown), np.flatnonzero(~unknown)
    return np.hstack([rows[:: len(rows) // _MOST_SEEDS + 1] for rows in kinds])


def _pooled(model: Model, evidence: Evidence, groups: Sequence[np.ndarray]) -> Evidence:
    count = model.scorer.feature_count
    return Evidence.join([evidence.pooled(rows[None], count) for rows in groups])


def _write(
    recordings: Sequence[Recording],
    front_end: FrontEnd,
    strangers: Sequence[Stranger],
    groups: Sequence[np.ndarray],
) -> None:
    """Read the input again, since holding every burst's samples would not fit in memory."""
    seen, files = 0, [0] * len(groups)
    for batch in read_bursts(recordings, front_end, with_samples=True):
        bursts = batch[batch.usable]
        for number, (stranger, rows) in enumerate(zip(strangers, groups, strict=True)):
            first, stop = np.searchsorted(rows, [seen, seen + len(bursts)])
            own = bursts[rows[first:stop] - seen]
            own = own.with_origin(label=text_column(len(own), stranger.group))
            own = replace(own, claimed=text_column(len(own)))
            folder = Path(str(stranger.path))
            files[number] += len(write_bursts([own], front_end, folder, files[number] + 1))
        seen += len(bursts)
