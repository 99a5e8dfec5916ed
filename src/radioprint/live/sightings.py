"""Whose record each burst goes on."""

from typing import Literal, NamedTuple

import numpy as np

from radioprint.identification import Verdicts
from radioprint.signals import CARRIER_OFFSET

Kind = Literal["device", "rejected", "stranger", "unknown"]


class Sighting(NamedTuple):
    """One usable burst. A number that was not measured is NaN."""

    kind: Kind
    """``rejected`` failed a device's identity, but belongs to no reported impostor."""
    who: str
    """A device's ID or a stranger's name; empty for ``unknown``."""
    time: float
    claimed: str | None
    score: float
    cfo_hz: float
    expected_hz: float
    expected_sd_hz: float
    row: int
    """In the verdicts that it was made from."""


def sightings_of(singles: Verdicts, usable: np.ndarray, now: float) -> list[Sighting]:
    """Only a burst that bears a device's name, and raises no doubt, counts for that device."""
    doubts = singles.stranger, singles.spoofed, singles.subject_id, singles.device_id
    # As it was scored, scaled to the gallery's channel, and so comparable with what was expected.
    has_carrier = CARRIER_OFFSET in singles.features
    carrier_hz = singles.evidence.vectors[:, 0] if has_carrier else np.full(len(singles), np.nan)
    columns = (
        np.where(np.isfinite(singles.time), singles.time, now),
        singles.claimed,
        singles.score,
        carrier_hz,
        singles.expected_hz,
        singles.expected_sd_hz,
        np.arange(len(singles)),
    )
    owners = map(_owner, *(column[usable].tolist() for column in doubts))
    values = zip(*(column[usable].tolist() for column in columns), strict=True)
    return [Sighting(*owner, *rest) for owner, rest in zip(owners, values, strict=True)]


def _owner(
    stranger: str | None, spoofed: bool | None, subject: str, device: str | None
) -> tuple[Kind, str]:
    if stranger:
        return "stranger", stranger
    if spoofed:
        return "rejected", subject
    return ("unknown", "") if device is None else ("device", device)
