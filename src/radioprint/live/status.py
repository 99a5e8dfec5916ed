"""Who has been heard, and how lately, in bounded memory."""

import math
import threading
import time
from collections import Counter, OrderedDict, deque
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from radioprint.live.map import positions
from radioprint.live.sightings import Kind, Sighting
from radioprint.live.sinks import Batch, Sink
from radioprint.text import iso_time

Row = dict[str, Any]

_MOST_STRANGERS_KEPT, _MOST_STRANGERS_SHOWN = 4096, 100
_RATE_BURSTS, _MAP_BURSTS = 32, 8
_TREND_POINTS = 48
_SILENT_AFTER_S, _SILENT_AFTER_GAPS = 120.0, 3
_MAP_INTERVAL_S, _MOST_MAPPED = 5.0, 400


class Trend:
    """Mean scores over the whole watch. When it fills up, neighbouring points are merged."""

    def __init__(self) -> None:
        self.points: list[float] = []
        """Oldest first."""
        self._scores_per_point = 1
        self._sum, self._count = 0.0, 0

    def add(self, score: float) -> None:
        """Take in the next score."""
        self._sum, self._count = self._sum + score, self._count + 1
        if self._count < self._scores_per_point:
            return
        self.points.append(round(self._sum / self._count, 2))
        self._sum, self._count = 0.0, 0
        if len(self.points) == _TREND_POINTS:
            self.points = np.reshape(self.points, (-1, 2)).mean(axis=1).round(2).tolist()
            self._scores_per_point *= 2


class _Activity:
    """What one sender has been doing."""

    def __init__(self) -> None:
        self.bursts = 0
        self.last = -math.inf
        self.score: float | None = None
        self.threshold: float | None = None
        self.earlier_gap_s = 0.0
        """The mean time between its bursts before this watch began."""
        self.times: deque[float] = deque(maxlen=_RATE_BURSTS)
        self.features: deque[np.ndarray] = deque(maxlen=_MAP_BURSTS)
        self.trend = Trend()

    def add(self, sighting: Sighting, batch: Batch) -> None:
        self.bursts += 1
        self.last = max(self.last, sighting.time)
        self.times.append(sighting.time)
        self.features.append(batch.bursts.features[sighting.row].copy())
        if math.isfinite(sighting.score):
            self.score = round(sighting.score, 4)
            self.threshold = round(float(batch.singles.threshold[sighting.row]), 4)
            self.trend.add(sighting.score)

    def is_active(self, now: float) -> bool:
        """Whether its silence is still short, by its own habit."""
        if now - self.last < _SILENT_AFTER_S:
            return True
        gap_s = float(np.diff(self.times).max()) if len(self.times) > 1 else self.earlier_gap_s
        return now - self.last < _SILENT_AFTER_GAPS * gap_s

    def heard(self, now: float) -> Row:
        return {
            "last_seen": iso_time(self.last) if self.bursts else None,
            "active": self.is_active(now),
        }

    def row(self, now: float) -> Row:
        span_s = max(now - self.times[0], 1e-3) if self.times else math.inf
        return self.heard(now) | {
            "bursts": self.bursts,
            "bursts_per_minute": round(60 * max(len(self.times) - 1, 0) / span_s, 2),
            "score": self.score,
            "threshold": self.threshold,
            "trend": list(self.trend.points),
        }


_UNHEARD = _Activity()


class Status(Sink):
    """Tallies one verdict a burst, for the page and the metrics."""

    def __init__(self) -> None:
        self.bursts = Counter(named=0, undecided=0, unknown=0, skipped=0)
        self.spoofed_bursts = 0
        self.alert_counts = Counter(stranger=0, spoof=0, drift=0, ghosts=0, learned=0)
        self._heard: dict[Kind, OrderedDict[str, _Activity]] = {
            kind: OrderedDict() for kind in ("device", "rejected", "stranger")
        }
        self._names: Mapping[str, str] = {}
        self._threshold: float | None = None
        self._positions: dict[_Activity, list[float]] = {}
        self._mapped_at = -math.inf
        self._lock = threading.Lock()  # the page reads from another thread

    def recall(self, totals: Iterable[Row]) -> None:
        """Begin from what the history knows."""
        for row in totals:
            if row["kind"] in self._heard:
                known = self._activity(row["kind"], row["who"])
                known.bursts, known.last, known.score = row["bursts"], row["last"], row["score"]
                known.earlier_gap_s = (row["last"] - row["first"]) / max(row["bursts"] - 1, 1)

    def write(self, batch: Batch) -> None:
        singles = batch.singles
        with self._lock:
            self.bursts.update(singles.status.tolist())
            self.spoofed_bursts += int(np.count_nonzero(singles.spoofed))
            self.alert_counts.update(alert.event for alert in batch.alerts)
            for each in batch.sightings:
                if each.kind in self._heard:
                    self._activity(each.kind, each.who).add(each, batch)
            if batch.sightings:
                self._threshold = float(singles.threshold[batch.sightings[-1].row])

    def change_devices(self, names: Mapping[str, str]) -> None:
        with self._lock:
            self._names = names
            for kind in ("device", "rejected"):
                for gone in self._heard[kind].keys() - names.keys():
                    del self._heard[kind][gone]

    def overview(
        self, alerts: list[Row], strangers: Sequence[Row], drifting: Iterable[str], now: float
    ) -> Row:
        """Plain values. `alerts` are the history's, and `strangers` the identifier's."""
        with self._lock:
            alerts = [alert | self._course(alert, now) for alert in alerts]
            states = dict.fromkeys(drifting, "drifting") | {
                self._names.get(alert["device_id"], ""): "spoofed"
                for alert in alerts
                if alert["event"] == "spoof" and (alert["ongoing"] or not alert["acknowledged"])
            }
            strangers = sorted(strangers, key=lambda row: not row["posing_as"])
            strangers = strangers[:_MOST_STRANGERS_SHOWN]
            others = [self._of("stranger", row["stranger"]) for row in strangers]
            self._map(others)
            devices = [self._device(*each, states, now) for each in self._names.items()]
            return {
                "bursts": dict(self.bursts),
                "spoofed_bursts": self.spoofed_bursts,
                "alert_counts": dict(self.alert_counts),
                "threshold": self._threshold,
                "devices": sorted(devices, key=lambda row: row["device"]),
                "strangers": [
                    row | {"position": self._positions.get(activity)}
                    for row, activity in zip(strangers, others, strict=True)
                ],
                "alerts": alerts,
            }

    def _of(self, kind: Kind, who: str) -> _Activity:
        return self._heard[kind].get(who, _UNHEARD)

    def _activity(self, kind: Kind, who: str) -> _Activity:
        heard = self._heard[kind]
        if who not in heard:
            heard[who] = _Activity()
        heard.move_to_end(who)
        if kind == "stranger" and len(heard) > _MOST_STRANGERS_KEPT:
            heard.popitem(last=False)
        return heard[who]

    def _device(self, device_id: str, name: str, states: Mapping[str, str], now: float) -> Row:
        activity = self._of("device", device_id)
        state = states.get(name, "seen" if activity.bursts else "unseen")
        own = {"device": name, "id": device_id, "state": state}
        return own | activity.row(now) | {"position": self._positions.get(activity)}

    def _course(self, alert: Row, now: float) -> Row:
        """When the cause of an alert was last heard, and whether it goes on."""
        kind: Kind = "rejected" if alert["event"] == "spoof" else "device"
        stranger = alert["stranger"]
        cause = self._of("stranger", stranger) if stranger else self._of(kind, alert["device_id"])
        heard = cause.heard(now)
        return {"last_seen": heard["last_seen"], "ongoing": heard["active"]}

    def _map(self, strangers: list[_Activity]) -> None:
        devices = list(self._heard["device"].values())[-_MOST_MAPPED:]
        senders = [each for each in devices + strangers if each.features]
        is_fresh = time.monotonic() - self._mapped_at < _MAP_INTERVAL_S
        if not (is_fresh and all(each in self._positions for each in senders)):
            places = positions([each.features for each in senders]).round(2).tolist()
            self._positions = dict(zip(senders, places, strict=True))
            self._mapped_at = time.monotonic()
