"""Keeping the history while a watch runs."""

import logging
import math
import os
import statistics
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from radioprint.live.history import (
    DamagedHistoryError,
    HistoryError,
    HistoryFile,
    RaisedAlert,
    queries,
    urgency,
)
from radioprint.live.history.queries import SHOWN_ALERTS, Row
from radioprint.live.sightings import Sighting
from radioprint.live.sinks.sink import Batch, Sink
from radioprint.text import iso_time

logger = logging.getLogger(__name__)

T = TypeVar("T")

_SAVE_INTERVAL_S = 3.0
_PATIENCE_S = 0.25  # for another program's lock; samples queue meanwhile
_MOST_UNSAVED = 20_000
_THIN_INTERVAL_S, _FORGET_INTERVAL_S = 60.0, 86_400.0
_MEMORY_BYTES = 16_000_000


class Recorder(Sink):
    """Saves every few seconds, and before an alert goes out, so that a kill repeats none.

    While the file cannot be written, the latest results wait in memory. With no `path` the
    history is in memory alone, for the page.
    """

    def __init__(
        self, path: Path | None, most_bytes: int, most_age_s: float, *, with_sightings: bool = True
    ) -> None:
        self.path = path
        self.snapshots: Callable[[], Mapping[str, bytes]] = dict
        """Gives the state to save with the results."""
        self._most_bytes = most_bytes if path else _MEMORY_BYTES
        self._most_age_s, self._with_sightings = most_age_s, with_sightings
        self._file: HistoryFile | None = None
        self._lock = threading.RLock()  # the page reads from another thread
        self._sightings: deque[Sighting] = deque(maxlen=_MOST_UNSAVED)
        self._alerts = {level: deque[RaisedAlert](maxlen=n) for level, n in SHOWN_ALERTS.items()}
        self._names: dict[str, str] = {}
        self._new_names: dict[str, str] = {}
        self._saved_at = time.monotonic()
        self._has_news = False
        self._damage: str | None = None
        self._last_alerts: list[Row] | None = None
        self._thinned_at = self._forgot_at = -math.inf

    def recall(self) -> tuple[dict[str, bytes], list[Row]]:
        """The state that the last watch left, and what it knew of each sender."""
        return self._read(HistoryFile.snapshots, {}), self._read(queries.totals, [])

    def write(self, batch: Batch) -> None:
        self._has_news = True
        sightings = batch.sightings if self._with_sightings else []
        raised = [
            RaisedAlert(alert.row(), batch.time_of(alert), batch.evidence_folders.get(number))
            for number, alert in enumerate(batch.alerts)
        ]
        crowded = len(self._sightings) + len(sightings) > _MOST_UNSAVED
        with self._lock:
            if not ((raised or crowded) and self._may_save() and self._save(sightings, raised)):
                self._sightings.extend(sightings)
                for alert in raised:
                    self._alerts[urgency(alert.row)].append(alert)

    def tick(self, source: Mapping[str, Any]) -> None:
        if self._has_news and time.monotonic() - self._saved_at >= _SAVE_INTERVAL_S:
            self._save([], [])

    def change_devices(self, names: Mapping[str, str]) -> None:
        self._new_names |= {k: name for k, name in names.items() if self._names.get(k) != name}
        self._names, self._has_news = dict(names), True

    def alerts(self) -> list[Row]:
        """The latest of each urgency, oldest first; those not yet saved have no ``id``."""
        with self._lock:
            if self._last_alerts is not None:
                return self._last_alerts
            unsaved = [
                {"id": None, **row, "time": iso_time(at), "acknowledged": None}
                | {"evidence_folder": folder}
                for row, at, folder in self._unsaved_alerts()
            ]
            saved: list[Row] = self._read(queries.latest_alerts, [])
            return saved + unsaved

    def carrier(self, device_id: str, since: float) -> list[Row]:
        """`queries.carrier`."""
        return self._read(lambda file: queries.carrier(file, device_id, since), [])

    def status(self) -> dict[str, Any]:
        return {"file": self.path and str(self.path)} | super().status()

    def close(self) -> None:
        with self._lock:
            if self._has_news:
                self._save([], [])
            self._last_alerts = self.alerts()
            if self._file:
                self._file.close(written=not self._damage)

    def _may_save(self) -> bool:
        return not self.problem or time.monotonic() - self._saved_at >= _SAVE_INTERVAL_S

    def _unsaved_alerts(self) -> list[RaisedAlert]:
        return sorted((each for q in self._alerts.values() for each in q), key=lambda a: a.time)

    def _save(self, sightings: list[Sighting], alerts: list[RaisedAlert]) -> bool:
        """Write these after whatever is waiting, and return whether they were written."""
        with self._lock:
            self._saved_at = time.monotonic()
            sightings, alerts = [*self._sightings, *sightings], self._unsaved_alerts() + alerts
            try:
                file = self._opened()
                file.add(sightings, alerts, self._new_names, self.snapshots() if self.path else {})
            except HistoryError as error:
                self._fail(error)
                return False
            self._sightings.clear()
            for waiting in self._alerts.values():
                waiting.clear()
            self._new_names, self._has_news = {}, False
            # The median, since one wrong date in a log must not age the whole record.
            if times := [each.time for each in sightings[-99:]] or [each.time for each in alerts]:
                self._keep_limits(file, statistics.median_low(times))
            return True

    def _keep_limits(self, file: HistoryFile, now: float) -> None:
        oldest = min(now, time.time()) - self._most_age_s
        try:
            if abs(now - self._thinned_at) >= _THIN_INTERVAL_S:
                file.thin(now, oldest)
                self._thinned_at = now
            if abs(now - self._forgot_at) >= min(_FORGET_INTERVAL_S, self._most_age_s / 10):
                file.forget(oldest, self._names)
                self._forgot_at = now
            file.shrink(self._most_bytes)
        except HistoryError as error:
            self._fail(error)
            return
        if self.problem:
            logger.info("the history %s is being written again", self.path)
        self.report(None)

    def _opened(self) -> HistoryFile:
        if self.path and not os.path.lexists(self.path):  # deleted or moved away: begin anew
            if self._file:
                self._file.close()
            self._file = self._damage = None
        if self._damage:
            raise HistoryError(self._damage)
        if self._file is None:
            mode = "rwc" if self.path else "memory"
            file = HistoryFile(self.path or Path("history"), mode, _PATIENCE_S)
            file.prepare_to_write(self._most_bytes)
            self._file, self._new_names = file, self._new_names | self._names
        return self._file

    def _read(self, query: Callable[[HistoryFile], T], otherwise: T) -> T:
        with self._lock:
            try:
                return query(self._opened())
            except HistoryError as error:
                self._fail(error)
                return otherwise

    def _fail(self, error: HistoryError) -> None:
        if isinstance(error, DamagedHistoryError):
            self._damage = str(error)
        self.report(f"{error}; watching on without it")
