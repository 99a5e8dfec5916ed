"""What the records show of each cause of variation, as zero-mean rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from radioprint.experts.ensemble import Experts
from radioprint.gallery.records import Device
from radioprint.moments import deviations, winsorised
from radioprint.signals import Feature

_LATEST_CAPTURES = 4


@dataclass(frozen=True)
class Scatter:
    """Rows of vectors, with outliers pulled in so that one wild capture spoils nothing else."""

    centre: np.ndarray
    devices: np.ndarray
    """Each device about the fleet's centre."""
    repeats: np.ndarray
    """Each sitting about its device, for the devices that have several."""
    repeat_count: int
    trends: np.ndarray
    bursts: np.ndarray
    """Each kept burst about its capture."""
    burst_noise: np.ndarray
    per_sitting: float
    """The mean of 1 / bursts of a sitting."""
    per_device: float
    """The mean of 1 / sittings of a device."""
    echoes: np.ndarray
    virtual: np.ndarray
    floor: np.ndarray
    """The least drift that physics expects of each column."""

    @classmethod
    def of(cls, devices: Sequence[Device], features: Sequence[Feature], experts: Experts) -> Self:
        """Gather the rows of some devices, and the priors that stand in where those are few."""
        histories = [device.sittings() for device in devices]
        sittings = [sitting for history in histories for sitting in history]
        means = [np.array([each.mean for each in history], np.float64) for history in histories]
        centres = _tamed(np.array([each.mean(axis=0) for each in means]))
        kept = [c.kept for device in devices for c in device.captures[-_LATEST_CAPTURES:]]
        if all(len(each) < 2 for each in kept):
            kept = [np.vstack([capture.kept for capture in each.captures]) for each in devices]
        return cls(
            centre=centres.mean(axis=0),
            devices=deviations(centres),
            repeats=_tamed(np.vstack([deviations(each) for each in means])),
            repeat_count=len(sittings) - len(devices),
            trends=_tamed(np.array([sitting.trend for sitting in sittings])),
            bursts=_tamed(np.vstack([deviations(each[:, :-1].astype(float)) for each in kept])),
            burst_noise=np.hstack([each[:, -1] if len(each) > 1 else [] for each in kept]),
            per_sitting=float(np.mean([1 / sitting.bursts for sitting in sittings])),
            per_device=float(np.mean([1 / len(history) for history in histories])),
            echoes=_tamed(experts.echo_shifts),
            virtual=experts.virtual_shifts,
            floor=np.pad([each.drift for each in features], (0, centres.shape[1] - len(features))),
        )


def _tamed(rows: np.ndarray) -> np.ndarray:
    """The fewer the rows, the less their spread is known and the wilder an outlier must be."""
    return winsorised(rows, 8 + 60 / len(rows)) if len(rows) >= 4 else rows
