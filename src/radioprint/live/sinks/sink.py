"""What every output of a watch provides."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any

from radioprint.identification import Alert, Verdicts
from radioprint.live.sightings import Sighting, sightings_of
from radioprint.signals import Bursts

logger = logging.getLogger(__name__)

Output = Verdicts | Alert


@dataclass(frozen=True)
class Batch:
    """Some consecutive bursts, and what was made of them."""

    bursts: Bursts
    singles: Verdicts
    """One verdict a burst."""
    outputs: list[Output]
    """The verdicts to report, which may be pooled, and the alerts, in order."""
    now: float
    """UTC seconds, for bursts that have no time of their own."""
    evidence_folders: dict[int, str] = field(default_factory=dict)
    """Where the samples of each of `alerts` were put, by its place among them."""

    @cached_property
    def alerts(self) -> list[Alert]:
        """Those among `outputs`."""
        return [each for each in self.outputs if isinstance(each, Alert)]

    @cached_property
    def sightings(self) -> list[Sighting]:
        """The usable bursts, each on the record of its sender."""
        return sightings_of(self.singles, self.bursts.usable, self.now)

    def time_of(self, alert: Alert) -> float:
        """In UTC seconds."""
        return datetime.fromisoformat(alert.time).timestamp() if alert.time else self.now


class Sink:
    """Takes a watch's results. It must not wait for anything remote, or end the watch."""

    problem: str | None = None
    """What keeps it from working at present."""

    def start(self) -> None:
        """Get ready, before the first batch."""

    def write(self, batch: Batch) -> None:
        """Take the next results."""

    def tick(self, source: Mapping[str, Any]) -> None:
        """Do what is due. Called several times a second, with the source's health."""

    def change_devices(self, names: Mapping[str, str]) -> None:
        """Take the gallery's names by device ID, at the start and after each change."""

    def status(self) -> dict[str, Any]:
        """How it is doing, as plain values. May be called from another thread."""
        return {"problem": self.problem}

    def close(self) -> None:
        """Finish, and let go of whatever it holds."""

    def report(self, problem: str | None) -> None:
        """Warn of a problem once, however long it lasts; None ends it."""
        if problem and problem != self.problem:
            logger.warning("%s", problem)
        self.problem = problem
