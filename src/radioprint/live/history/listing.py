"""`History`: what a watch saw, for programs."""

import math
import os
import time
from contextlib import closing
from datetime import datetime
from pathlib import Path

from radioprint.errors import InputError
from radioprint.live.history import queries
from radioprint.live.history.file import HistoryError, HistoryFile
from radioprint.live.history.queries import Row, Selection
from radioprint.live.quantities import parse_moment
from radioprint.text import device_name, iso_time

Moment = datetime | str | None
"""A date and time, in UTC unless it says otherwise, or a duration ago such as ``"24h"``."""

_EVENTS = ("stranger", "spoof", "drift", "ghosts", "learned")


class History:
    """A file that ``watch --history`` writes. It can be used while the watch runs.

    `device` selects a device with its impostors, a stranger, or a claimed identity.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)

    def senders(
        self, device: str | None = None, since: Moment = None, until: Moment = None
    ) -> list[Row]:
        """One row for each device, impostor and stranger that was heard."""
        rows = self._sightings(_selection(device, since, until), summed=True)
        return [{k: v for k, v in row.items() if not k.startswith("expected")} for row in rows]

    def sightings(
        self, device: str | None = None, since: Moment = None, until: Moment = None
    ) -> list[Row]:
        """One row a sender for each second, minute or hour in which it was heard."""
        return self._sightings(_selection(device, since, until), summed=False)

    def alerts(
        self,
        device: str | None = None,
        since: Moment = None,
        until: Moment = None,
        *,
        event: str | None = None,
        open_only: bool = False,
    ) -> list[Row]:
        """As `watch` gave them, with an ``id``, ``acknowledged`` and ``evidence_folder``."""
        if event not in (None, *_EVENTS):
            raise InputError(f"there is no event {event!r}; use {', '.join(_EVENTS)}")
        with closing(self._open("ro")) as file:
            return queries.alerts(file, _selection(device, since, until), event, open_only)

    def acknowledge(self, *ids: int) -> None:
        """Mark alerts as dealt with; none is marked if one of them does not exist."""
        with closing(self._open("rw")) as file, file.explaining(), file.db as db:
            for number in ids:
                if not db.execute(
                    "UPDATE alerts SET acknowledged = ifnull(acknowledged, ?) WHERE id = ?",
                    (time.time(), str(number)),
                ).rowcount:
                    raise InputError(f"{self.path} holds no alert {number}; --alerts lists them")

    def _sightings(self, selection: Selection, *, summed: bool) -> list[Row]:
        with closing(self._open("ro")) as file:
            rows = queries.sightings(file, selection, summed=summed)
        return [row | {k: iso_time(row[k]) for k in ("first_seen", "last_seen")} for row in rows]

    def _open(self, mode: str) -> HistoryFile:
        if not self.path.is_file():
            raise HistoryError(f"{self.path}: no such history; watch --history FILE makes one")
        return HistoryFile(self.path, mode)


def _selection(device: str | None, since: Moment, until: Moment) -> Selection:
    return Selection(
        None if device is None else device_name(device),
        -math.inf if since is None else parse_moment(since, "--since"),
        math.inf if until is None else parse_moment(until, "--until"),
    )
