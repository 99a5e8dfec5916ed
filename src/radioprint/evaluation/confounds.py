"""Ways in which recordings give away their labels without saying anything about the radios."""

from collections import defaultdict

import numpy as np

from radioprint.evaluation.assessment import Assessment
from radioprint.signals import Bursts
from radioprint.table import rows_by_text

_MOST_DEVICES = 1000


def confounds(assessment: Assessment) -> list[str]:
    """Warnings in plain words; none where the recordings make a fair test."""
    bursts = assessment.bursts[assessment.bursts.usable]
    bursts = bursts[bursts.origin.label.astype(bool)]
    if not len(bursts):
        return []
    found = [shared_captures(assessment), _level(bursts), _receivers(bursts)]
    return [warning for warning in found if warning]


def shared_captures(assessment: Assessment) -> str | None:
    """The warning that the test is not of a later capture."""
    origin = assessment.bursts.origin
    enrolled = {(each.name, c.source) for each in assessment.records for c in each.captures}
    tested = set(zip(origin.label, origin.capture, strict=True))
    if not (shared := {name for name, _ in enrolled & tested}):
        return None
    return (
        f"The capture alone predicts the label: for {len(shared)} of the devices, one capture was "
        "both enrolled and tested. Room, cable and temperature are then the same, and the figures "
        "flatter. Record each device again on another day."
    )


def _level(bursts: Bursts) -> str | None:
    """Name each device's later bursts by the mean level of its earlier ones."""
    bursts = bursts[np.isfinite(bursts.level_db)]
    devices = rows_by_text(bursts.origin.label)[:_MOST_DEVICES]
    halves = [np.array_split(bursts.level_db[rows], 2) for rows in devices]
    halves = [pair for pair in halves if len(pair[1])]
    if len(halves) < 2:
        return None
    means = np.array([early.mean() for early, _ in halves])
    hits = [np.abs(late[:, None] - means).argmin(axis=1) == n for n, (_, late) in enumerate(halves)]
    accuracy, chance = np.hstack(hits).mean(), 1 / len(halves)
    if accuracy < chance + 0.25:
        return None
    return (
        f"The received level alone predicts the label of {accuracy:.0%} of the tested bursts, "
        f"where guessing gets {chance:.0%}. radioprint does not score the level, but each device "
        "evidently has its own distance or gain, and so perhaps its own echoes and noise. Move or "
        "swap the devices between captures."
    )


def _receivers(bursts: Bursts) -> str | None:
    heard = defaultdict(set)
    for receiver, label in zip(bursts.origin.receiver, bursts.origin.label, strict=True):
        heard[receiver].add(label)
    if len(heard) < 2 or any(len(labels) > 1 for labels in heard.values()):
        return None
    return (
        "The receiver alone predicts the label: each one hears a single device, so its own flaws "
        "pass for that device's. Record several devices with one receiver."
    )
