"""Turning unknown bursts into distinct transmitters, ready to enroll."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from radioprint import scoring
from radioprint.gallery import Arrival, Columns, Contents, founded, with_digests
from radioprint.identification.identifier import Identifier
from radioprint.identification.naming import steadied
from radioprint.identification.timeline import Timeline
from radioprint.identification.verdicts import Verdicts
from radioprint.scoring import FOREIGN, NAMED, UNDATED_GAP_S, UNKNOWN, Evidence, Scorer, Senders
from radioprint.signals import Bursts, FrontEnd, write_bursts
from radioprint.table import rows_by_text, rows_by_value, text_column

# Two groups of one radio can be enrolled under one name; one group of two radios spoils a device.
_RELUCTANCE, _RELUCTANCE_ACROSS_CAPTURES = 2.0, 0.0
_PLAINLY_UNKNOWN = 0.001


@dataclass(frozen=True)
class Stranger:
    """A transmitter that is not enrolled, as a group of bursts."""

    group: str
    bursts: int
    nearest: str | None
    """The enrolled device that it is most like."""
    score: float | None
    path: str | None
    """The folder that holds its bursts, if they were written."""
    members: list[tuple[str, int]] = field(repr=False)
    """The file and start of each burst."""


def find_strangers(
    contents: Contents, bursts: Bursts, out: Path | None
) -> tuple[list[Stranger], list[np.ndarray]]:
    """The transmitters that are not enrolled, the busiest first, and the rows of each.

    Known bursts are grouped too. That way a stranger keeps the bursts that pass for an enrolled
    device's, and a device's few rejected ones make no stranger.
    """
    enrolled, least = contents.model is not None, contents.front_end.least_bursts
    contents = contents if enrolled else _provisional(contents, bursts)
    if (model := contents.model) is None:
        return [], []
    anonymous = replace(bursts, claimed=text_column(len(bursts)))
    verdicts = Identifier(contents, score="fused").feed(anonymous).singles
    evidence, keys = steadied(verdicts, model), _keys(bursts)
    groups = _by_capture(model.scorer, evidence, bursts, keys)
    if enrolled:
        foreign = model.claimed_devices(bursts.claimed, evidence, bursts.changing) == FOREIGN
        groups = _unknown(model.scorer, evidence, verdicts, groups, foreign)
    groups = [rows for rows in _joined(model.scorer, evidence, groups, keys) if len(rows) >= least]
    decisions, strangers = model.scorer.decide(evidence.pooled_by(groups)), []
    for number, rows in enumerate(groups):
        name = f"stranger-{number + 1:02d}"
        nearest = model.names[decisions.nearest[number]] if enrolled else None
        score = round(float(decisions.score[number]), 1) if enrolled else None
        members = list(zip(bursts.origin.file[rows], bursts.start[rows].tolist(), strict=True))
        strangers.append(
            Stranger(name, len(rows), nearest, score, str(out / name) if out else None, members)
        )
    return strangers, groups


def write_strangers(
    batches: Iterable[Bursts],
    front_end: FrontEnd,
    strangers: Sequence[Stranger],
    groups: Sequence[np.ndarray],
) -> None:
    """Write each group from the input read again, since all its samples would not fit in memory."""
    seen, files = 0, [0] * len(groups)
    for batch in batches:
        bursts = batch[batch.usable]
        for number, (stranger, rows) in enumerate(zip(strangers, groups, strict=True)):
            first, stop = np.searchsorted(rows, [seen, seen + len(bursts)])
            own = bursts[rows[first:stop] - seen]
            own = own.with_origin(label=text_column(len(own), stranger.group))
            own = replace(own, claimed=text_column(len(own)))
            folder = Path(str(stranger.path))
            files[number] += len(write_bursts([own], front_end, folder, files[number] + 1))
        seen += len(bursts)


def _provisional(blank: Contents, bursts: Bursts) -> Contents:
    """A gallery of whatever falls into clear groups, to learn how this kind of radio varies."""
    columns, arrivals = Columns(blank.front_end, None), []
    bursts = with_digests(bursts)
    for capture in rows_by_text(bursts.origin.capture):
        for rows in rows_by_text(bursts.modes[capture]):
            own = Arrival("", bursts[capture[rows]])
            numbers = scoring.linked(
                columns.evidence(own.bursts), own.seconds, columns.priors, apart=False
            )
            arrivals += [own.bursts[group] for group in rows_by_value(numbers)]
    enough = min(4, max(map(len, arrivals)))
    named = [Arrival(str(n), each) for n, each in enumerate(arrivals) if len(each) >= enough]
    return founded(blank, named[:512], bursts[:0], "cpu")[0]


def _keys(bursts: Bursts) -> np.ndarray:
    """Changing identities keep their bursts apart, so that nobody's addresses are linked."""
    changing = np.zeros(len(bursts), bool) if bursts.changing is None else bursts.changing
    keys = np.zeros(len(bursts), int)
    for number, rows in enumerate(rows_by_text(np.where(changing, bursts.claimed, np.array(None)))):
        keys[rows] = number
    return keys


def _by_capture(
    scorer: Scorer, evidence: Evidence, bursts: Bursts, keys: np.ndarray
) -> list[np.ndarray]:
    seconds, groups = Timeline().seconds(bursts.origin), []
    for rows in rows_by_text(bursts.origin.capture):
        senders = Senders(min(len(rows), 2048), reluctance=_RELUCTANCE)
        numbers = senders.assign(scorer, evidence[rows], seconds[rows], keys[rows])
        groups += [rows[own] for own in rows_by_value(numbers)]
    return groups


def _unknown(
    scorer: Scorer,
    evidence: Evidence,
    verdicts: Verdicts,
    groups: list[np.ndarray],
    foreign: np.ndarray,
) -> list[np.ndarray]:
    pooled = evidence.pooled_by(groups)
    decisions = scorer.decide(pooled)
    plainly = decisions.surprise > scorer.thresholds.surprise_at(_PLAINLY_UNKNOWN, pooled.bursts)
    mostly = np.array([np.mean(verdicts.status[rows] != "named") > 0.5 for rows in groups])
    # Two senders in one file cannot both be the device that they resemble.
    places = list(zip((verdicts.file[rows[0]] for rows in groups), decisions.nearest, strict=True))
    heard = {places[number] for number in np.flatnonzero(decisions.status == NAMED)}
    taken = np.array([place in heard for place in places])
    doubted = (mostly | taken) & (decisions.status == UNKNOWN)
    strange = (decisions.status != NAMED) & (plainly | doubted)
    # A fixed identity that nobody enrolled gives a stranger away, however like a device it is.
    own = [
        rows if is_strange else rows[foreign[rows]]
        for rows, is_strange in zip(groups, strange, strict=True)
    ]
    return [rows for rows in own if len(rows)]


def _joined(
    scorer: Scorer, evidence: Evidence, groups: list[np.ndarray], keys: np.ndarray
) -> list[np.ndarray]:
    """Take the groups, the largest first, as visits of senders."""
    if not groups:
        return []
    groups = sorted(groups, key=len, reverse=True)
    senders = Senders(min(len(groups), 2048), reluctance=_RELUCTANCE_ACROSS_CAPTURES)
    visits, firsts = UNDATED_GAP_S * np.arange(len(groups)), [rows[0] for rows in groups]
    numbers = senders.assign(scorer, evidence.pooled_by(groups), visits, keys[firsts])
    joined = [np.sort(np.hstack([groups[n] for n in own])) for own in rows_by_value(numbers)]
    return sorted(joined, key=len, reverse=True)
