"""What is enrolled, and how well the devices can be told apart."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from radioprint.experts import degree_of_conflict, least_conflict
from radioprint.gallery.model import Contents, Model
from radioprint.gallery.records import Capture, Device
from radioprint.text import iso_time
from radioprint.units import format_hertz

CONFUSABLE = 0.1
"""Two devices cannot be told apart when more than this share of bursts would be mixed up."""


@dataclass(frozen=True)
class Neighbour:
    """The enrolled device that another is most like."""

    device: str
    nearest: str
    distance: float
    """In standard deviations of one later burst."""

    @property
    def confusion(self) -> float:
        """The expected share of either one's single bursts that look more like the other."""
        return math.erfc(self.distance / 2 / math.sqrt(2)) / 2


@dataclass(frozen=True)
class Listing:
    """A gallery's devices and captures."""

    devices: list[dict[str, Any]]
    captures: list[dict[str, Any]]
    degree_of_conflict: float | None
    """The mean over the experts; the lower, the more evenly their fingerprints are spread."""
    summary: str

    @classmethod
    def of(cls, contents: Contents, records: Sequence[Device]) -> Self:
        """Describe a gallery from its contents and its records."""
        model, front_end, settings = contents.model, contents.front_end, contents.settings
        rate = f" at {format_hertz(front_end.sample_rate_hz, 'S/s')}" if front_end.uses_rate else ""
        summary = (
            f"{len(records)} devices; signal {front_end.name}{rate}; {_experts(contents)}; "
            f"score {settings.score}; growth {settings.growth}"
        )
        if model is None:
            return cls([], [], None, summary)
        conflict = None
        if ballot := model.scorer.ballot:
            conflict = float(degree_of_conflict(ballot.fingerprints[:, : len(records)]).mean())
        if conflict is not None and len(records) > 1:
            least = least_conflict(len(records))
            summary += f"; Degree of Conflict {conflict:.2f} (the least possible is {least:g})"
        near = {each.device: each for each in neighbours(model, model.names)}
        return cls(
            [_device_row(device, model, near.get(device.name)) for device in records],
            [_capture_row(device, capture) for device in records for capture in device.captures],
            conflict,
            summary,
        )


def neighbours(model: Model, names: Sequence[str]) -> list[Neighbour]:
    """The neighbour of each named device, where there is one that sends in its mode."""
    found: list[Neighbour] = []
    numbers = np.array([model.numbers[name] for name in names], dtype=np.int64)
    for chunk in np.array_split(numbers, len(numbers) // 512 + 1):
        distances = model.scorer.distances(chunk)
        found += [
            Neighbour(model.names[number], model.names[apart.argmin()], float(apart.min()))
            for number, apart in zip(chunk, distances, strict=True)
            if np.isfinite(apart.min())
        ]
    return found


def closest_pairs(model: Model, names: Sequence[str]) -> list[Neighbour]:
    """`neighbours` with each pair once, closest first."""
    pairs = {
        frozenset((each.device, each.nearest)): each for each in neighbours(model, names)[::-1]
    }
    return sorted(pairs.values(), key=lambda pair: pair.distance)


def _experts(contents: Contents) -> str:
    experts, settings = contents.columns.experts, contents.settings
    if experts and experts.trunks:
        return f"{settings.experts} {settings.backbone} experts"
    if contents.columns.voters:
        return f"{settings.experts} experts that vote on the features alone"
    return "no experts in use"


def _device_row(device: Device, model: Model, neighbour: Neighbour | None) -> dict[str, Any]:
    return {
        "device": device.name,
        "bursts": device.bursts,
        "captures": len(device.captures),
        "identities": " ".join(device.identities) or None,
        "closest": neighbour and neighbour.nearest,
        "distance": neighbour and round(neighbour.distance, 1),
        "confusion": neighbour and round(neighbour.confusion, 3),
        "strangers_let_in": float(f"{model.scorer.let_in[model.numbers[device.name]]:.2g}"),
        "learned": device.learned,
        "expires": _to_the_second(device.expires),
    }


def _capture_row(device: Device, capture: Capture) -> dict[str, Any]:
    return {
        "device": device.name,
        "capture": capture.id,
        "bursts": capture.bursts,
        "time": _to_the_second(capture.time),
        "end_time": _to_the_second(capture.end_time),
        "receiver": capture.receiver,
        "source": capture.source,
    }


def _to_the_second(time: float | None) -> str | None:
    return None if time is None else iso_time(round(time))
