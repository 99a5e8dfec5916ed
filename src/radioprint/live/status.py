"""What a watch has seen so far, in bounded memory: the data of the live page."""

from collections import Counter, defaultdict, deque
from datetime import UTC, datetime
from typing import Any

import numpy as np

from radioprint.gallery import Verdicts
from radioprint.gallery.evidence import Evidence
from radioprint.gallery.model import Model
from radioprint.live.alerts import Alert, Findings, Monitor

_MOST_ALERTS, _MOST_STRANGERS = 200, 100
_RATE_BURSTS = 32
_TREND_POINTS = 48
_NEAR_MISS = 4.0
"""A burst turned away by less than this still counts in its nearest device's trend."""


class Trend:
    """Mean scores over the whole watch. When it fills up, neighbouring points are merged."""

    def __init__(self) -> None:
        self._points: list[float] = []
        self._scores_per_point = 1
        self._sum, self._count = 0.0, 0

    def add(self, score: float) -> None:
        """Take in the next score."""
        self._sum, self._count = self._sum + score, self._count + 1
        if self._count < self._scores_per_point:
            return
        self._points.append(self._sum / self._count)
        self._sum, self._count = 0.0, 0
        if len(self._points) == _TREND_POINTS:
            self._points = np.reshape(self._points, (-1, 2)).mean(axis=1).tolist()
            self._scores_per_point *= 2

    @property
    def points(self) -> list[float]:
        """Oldest first."""
        return [round(point, 2) for point in self._points]


class _Activity:
    def __init__(self) -> None:
        self.bursts = 0
        self.times: deque[float] = deque(maxlen=_RATE_BURSTS)
        self.score: float | None = None
        self.trend = Trend()

    def row(self, now: float) -> dict[str, Any]:
        span_s = max(now - self.times[0], 1e-3) if self.times else np.inf
        return {
            "last_seen": iso_time(self.times[-1]) if self.times else None,
            "bursts": self.bursts,
            "bursts_per_minute": round(60 * max(len(self.times) - 1, 0) / span_s, 2),
            "score": self.score,
            "trend": self.trend.points,
        }


class Status:
    """Tallies one verdict a burst."""

    def __init__(self) -> None:
        self._devices: defaultdict[str, _Activity] = defaultdict(_Activity)
        self._alerts: deque[Alert] = deque(maxlen=_MOST_ALERTS)
        self._bursts = Counter(named=0, unknown=0, skipped=0)
        self._threshold: float | None = None

    def add(self, verdicts: Verdicts, findings: Findings) -> None:
        """Take in the next verdicts, with what the monitor made of them."""
        named, usable = (
            int(np.count_nonzero(each)) for each in (verdicts.device, verdicts.nearest)
        )
        self._bursts.update(named=named, unknown=usable - named, skipped=len(verdicts) - usable)
        self._alerts.extend(findings.alerts.values())
        self._threshold = float(verdicts.threshold[-1])
        own = (verdicts.score > verdicts.threshold - _NEAR_MISS) & ~findings.foreign
        columns = verdicts.device, verdicts.nearest, verdicts.time, verdicts.score.round(4)
        for device, nearest, time, score in zip(*(c[own].tolist() for c in columns), strict=True):
            activity = self._devices[nearest]
            if device is not None:
                activity.bursts += 1
                activity.times.append(time)
            if activity.bursts:
                activity.score = score
                activity.trend.add(score)

    def keep_only(self, names: list[str]) -> None:
        """Forget the devices that have left the gallery."""
        for name in self._devices.keys() - set(names):
            del self._devices[name]

    def report(self, model: Model | None, monitor: Monitor, now: float) -> dict[str, Any]:
        """Everything as plain values."""
        devices, strangers = self._transmitters(model, monitor, now) if model else ([], [])
        return {
            "bursts": dict(self._bursts),
            "threshold": self._threshold,
            "devices": sorted(devices, key=lambda row: row["device"]),
            "strangers": strangers,
            "alerts": [alert.row() for alert in self._alerts],
        }

    def _transmitters(
        self, model: Model, monitor: Monitor, now: float
    ) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
        scorer, tracks = model.scorer, monitor.strangers[:_MOST_STRANGERS]
        points, victims = scorer.centres, []
        if tracks:
            pooled = Evidence.join([track.pooled(scorer.feature_count) for track in tracks])
            claimed = model.claimed_devices(np.array([each.identity for each in tracks]), pooled)
            victims = [model.names[number] if number >= 0 else None for number in claimed]
            points = np.vstack([points, scorer.place(pooled)[0]])
        positions = flattened(points).round(2).tolist()
        devices = []
        for name, position in zip(model.names, positions, strict=False):
            activity = self._devices[name]
            state = "seen" if activity.bursts else "unseen"
            state = (
                "spoofed" if name in victims else "drifting" if name in monitor.drifting else state
            )
            devices.append(
                {"device": name, "state": state, **activity.row(now), "position": position}
            )
        strangers = [
            {
                "stranger": track.name,
                "claimed": track.identity,
                "posing_as": victim,
                "last_seen": iso_time(track.last_time),
                "bursts": track.bursts,
                "position": position,
            }
            for track, victim, position in zip(
                tracks, victims, positions[len(devices) :], strict=True
            )
        ]
        return devices, strangers


def flattened(points: np.ndarray) -> np.ndarray:
    """(points, 2): the two principal components, signed so that the map does not flip about."""
    centred = np.pad(points - points.mean(axis=0, dtype=np.float64), ((0, 0), (0, 1)))
    directions = np.linalg.eigh(centred.T @ centred).eigenvectors[:, :-3:-1]
    return centred @ (directions * np.sign(directions[np.abs(directions).argmax(axis=0), [0, 1]]))


def iso_time(seconds: float) -> str:
    """UTC in ISO 8601, as verdicts give it."""
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
