"""From a watch's options to its sinks."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from radioprint.errors import InputError
from radioprint.extras import needing_extra
from radioprint.live.quantities import parse_duration, parse_size
from radioprint.live.sinks import Sink
from radioprint.live.sinks.beast import BeastServer
from radioprint.live.sinks.evidence import EvidenceKeeper
from radioprint.live.sinks.recorder import Recorder
from radioprint.signals import front_end_class

if TYPE_CHECKING:
    from radioprint.live.server import PageServer


@dataclass(frozen=True)
class Outputs:
    """The options of `watch` that say where its results go."""

    history: str | os.PathLike[str] | None = None
    history_size: int | str = "200M"
    history_age: float | str = "1y"
    evidence: str | os.PathLike[str] | None = None
    evidence_size: int | str = "1G"
    beast: int | str | None = None
    mqtt: str | None = None
    mqtt_ca: str | os.PathLike[str] | None = None
    notify: str | Sequence[str] = ()
    serve: int | str | None = None

    def check(self, gallery: Path, signal: str | None) -> None:
        """Raise for options that cannot work together."""
        if self.beast is not None and signal != "adsb":
            raise InputError("--beast serves Mode S frames, so it needs the signal adsb")
        if self.evidence and signal and front_end_class(signal).reads_logs:
            raise InputError("--evidence keeps samples, and a log holds none; leave it out")
        if self.history is not None and Path(self.history).resolve() == gallery.resolve():
            raise InputError("--history needs a file of its own, not the gallery")
        if self.mqtt_ca is not None and self.mqtt is None:
            raise InputError("--mqtt-ca needs --mqtt mqtts://HOST")

    def recorder(self) -> Recorder:
        """Without ``--history`` it is in memory, where it holds the alerts for `status`."""
        return Recorder(
            None if self.history is None else Path(self.history),
            parse_size(self.history_size, "--history-size"),
            parse_duration(self.history_age, "--history-age"),
            with_sightings=self.history is not None or self.serve is not None,
        )

    def sinks(self, recorder: Recorder) -> dict[str, Sink]:
        """By name, in the order in which they take a batch: what stores it goes first."""
        sinks: dict[str, Sink] = {}
        if self.evidence:
            most_bytes = parse_size(self.evidence_size, "--evidence-size")
            sinks["evidence"] = EvidenceKeeper(self.evidence, most_bytes)
        sinks["history"] = recorder
        if self.beast is not None:
            sinks["beast"] = BeastServer(self.beast)
        if self.mqtt is not None:
            with needing_extra("mqtt", "--mqtt"):
                from radioprint.live.sinks.mqtt import Publisher
            sinks["mqtt"] = Publisher(self.mqtt, self.mqtt_ca)
        if self.notify:
            with needing_extra("notify", "--notify"):
                from radioprint.live.sinks.notifier import Notifier
            sinks["notify"] = Notifier(
                [self.notify] if isinstance(self.notify, str) else self.notify
            )
        return sinks

    def page(
        self, status: Callable[[], Mapping[str, Any]], carrier: Callable[[str, float], object]
    ) -> "PageServer | None":
        """The server, if one is asked for."""
        if self.serve is None:
            return None
        with needing_extra("serve", "--serve"):
            from radioprint.live.server import PageServer
        return PageServer(self.serve, status, carrier)
