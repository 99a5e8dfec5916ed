"""What is enrolled, as plain rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from radioprint.experts.conflict import degree_of_conflict, least_conflict
from radioprint.gallery.records import Capture, Device
from radioprint.gallery.separation import Neighbour, neighbours
from radioprint.gallery.store import State
from radioprint.text import iso_time
from radioprint.units import format_hertz


@dataclass(frozen=True)
class Listing:
    """A gallery's devices and captures."""

    devices: list[dict[str, Any]]
    captures: list[dict[str, Any]]
    degree_of_conflict: float | None
    """The mean over the experts; the lower, the more evenly their fingerprints are spread."""
    summary: str

    @classmethod
    def of(cls, state: State, records: Sequence[Device]) -> Self:
        """Describe a gallery from its state and its records."""
        model, front_end, method = state.model, state.front_end, state.method
        near = {each.device: each for each in neighbours(model, model.names)} if model else {}
        conflict = float(degree_of_conflict(model.scorer.fingerprints).mean()) if model else None
        summary = (
            f"{len(records)} devices; signal {front_end.name} at "
            f"{format_hertz(front_end.sample_rate_hz, 'S/s')}; {method.experts} {method.backbone} "
            f"experts; score {method.score}; growth {method.growth}"
        )
        if len(records) > 1:
            least = least_conflict(len(records))
            summary += f"; Degree of Conflict {conflict:.2f} (the least possible is {least:g})"
        return cls(
            [_device_row(device, near.get(device.name)) for device in records],
            [_capture_row(device, capture) for device in records for capture in device.captures],
            conflict,
            summary,
        )


def _device_row(device: Device, neighbour: Neighbour | None) -> dict[str, Any]:
    return {
        "device": device.name,
        "bursts": device.bursts,
        "captures": len(device.captures),
        "identities": " ".join(device.identities) or None,
        "closest": neighbour and neighbour.nearest,
        "distance": neighbour and round(neighbour.distance, 1),
        "confusion": neighbour and round(neighbour.confusion, 3),
    }


def _capture_row(device: Device, capture: Capture) -> dict[str, Any]:
    return {
        "device": device.name,
        "capture": capture.id,
        "bursts": capture.summary.bursts,
        "time": None if capture.time is None else iso_time(round(capture.time)),
        "source": capture.source,
    }
