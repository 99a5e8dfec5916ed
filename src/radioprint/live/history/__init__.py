"""What a watch remembers: an SQLite file of alerts, sightings and the state of its tracks."""

from radioprint.live.history.file import (
    DamagedHistoryError,
    HistoryError,
    HistoryFile,
    RaisedAlert,
    urgency,
)
from radioprint.live.history.listing import History

__all__ = [
    "DamagedHistoryError",
    "History",
    "HistoryError",
    "HistoryFile",
    "RaisedAlert",
    "urgency",
]
