"""From decisions, which know devices by number, to verdicts."""

from dataclasses import replace
from typing import Any

import numpy as np

from radioprint.gallery import Model
from radioprint.identification.verdicts import STATUSES, Verdicts
from radioprint.scoring import RIVALLING, Decisions, Evidence
from radioprint.signals import Bursts, FrontEnd
from radioprint.table import text_column

_STATUS = np.array(STATUSES, object)
_SPOOFED = np.array([None, False, True, None, None])


def undecided(bursts: Bursts, front_end: FrontEnd, evidence: Evidence) -> Verdicts:
    """What the bursts say of themselves. Each counts as skipped until it is `decided`."""
    count, origin = len(bursts), bursts.origin
    measured = {each.name: bursts.features[:, n] for n, each in enumerate(front_end.features)}
    texts = "device", "nearest", "spoofed", "device_id", "subject_id", "stranger"
    numbers = "score", "threshold", "entropy", "expected_hz", "expected_sd_hz", "receiver_hz"
    blank: dict[str, Any] = {name: text_column(count) for name in texts}
    blank |= {name: np.full(count, np.nan) for name in (*numbers, "jump_hz", "surprise")}
    return Verdicts(
        file=origin.file,
        start=bursts.start,
        time=origin.time,
        bursts=evidence.bursts,
        status=text_column(count, "skipped"),
        agreement=np.zeros(count, int),
        rivalling=np.zeros(count, bool),
        claimed=bursts.claimed,
        skipped=bursts.skipped,
        label=origin.label,
        features=measured | {"snr_db": bursts.snr_db, "level_db": bursts.level_db} | bursts.details,
        evidence=evidence,
        **blank,
    )


def decided(
    verdicts: Verdicts, rows: np.ndarray, model: Model, decisions: Decisions, claimed: np.ndarray
) -> Verdicts:
    """The verdicts with these rows filled in."""
    columns = {
        "status": _STATUS[decisions.status],
        "device": model.name_column[decisions.device],
        "nearest": model.name_column[decisions.nearest],
        "spoofed": _SPOOFED[decisions.claim],
        "device_id": model.id_column[decisions.device],
        "subject_id": model.id_column[np.where(claimed >= 0, claimed, decisions.nearest)],
        "expected_hz": decisions.expected,
        "expected_sd_hz": np.sqrt(decisions.variance),
        "receiver_hz": decisions.receiver,
        "rivalling": decisions.claim == RIVALLING,
        "jump_hz": decisions.jump,
    }
    for name in ("score", "threshold", "agreement", "entropy", "surprise"):
        columns[name] = getattr(decisions, name)
    filled = {name: getattr(verdicts, name).copy() for name in columns}
    for name, values in columns.items():
        filled[name][rows] = values
    return replace(verdicts, **filled)


def steadied(verdicts: Verdicts, model: Model) -> Evidence:
    """The evidence as the enrollment's receiver would have given it."""
    return model.scorer.steadied(verdicts.evidence, np.nan_to_num(verdicts.receiver_hz))
