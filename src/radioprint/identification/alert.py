"""What a watch reports besides verdicts."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal, Self

from radioprint.identification.verdicts import Verdicts
from radioprint.text import encodable, iso_time

Event = Literal["stranger", "spoof", "drift", "ghosts", "learned"]


@dataclass(frozen=True)
class Alert:
    """Something that several bursts show together."""

    event: Event
    file: str
    start: int
    """Of the burst that settled it."""
    time: str | None
    bursts: int
    """How many bursts it rests on."""
    device: str | None = None
    """The enrolled device that is spoofed, drifting or learned."""
    stranger: str | None = None
    """The name that this watch gives an unknown transmitter."""
    claimed: str | None = None
    nearest: str | None = None
    score: float | None = None
    """Of the latest bursts, pooled."""
    device_id: str | None = None
    reason: str = ""
    evidence: list[dict[str, Any]] = field(default_factory=list)
    """The features that lie furthest from what was expected."""
    starts: tuple[int, ...] = ()
    """Of the latest bursts that it rests on."""
    routine: bool = False
    """Whether it only tells of an identity that is new, as every passing aircraft's is."""

    @classmethod
    def at(cls, event: Event, verdicts: Verdicts, row: int, **facts: Any) -> Self:
        """An alert that was settled by one of these verdicts."""
        place = encodable(verdicts.file[row]), int(verdicts.start[row])
        time = iso_time(verdicts.time[row : row + 1])[0]
        return cls(event, *place, time, **{"claimed": verdicts.claimed[row]} | facts)

    @property
    def message(self) -> str:
        """The alert as a sentence."""
        if self.event == "drift":
            return f"{self.device} is drifting from its enrollment; enroll a fresh capture of it"
        if self.event == "learned":
            return f"{self.device} is now enrolled"
        if self.event == "ghosts":
            return "one radio is posing as several aircraft"
        if self.event == "spoof" and self.device is None:
            return f"two radios claim to be {self.claimed}, so it is not learned"
        if self.event == "spoof":
            return f"{self.stranger} claims to be {self.device}, but its hardware differs"
        sends = f" and sends {self.claimed}" if self.claimed else ""
        return f"{self.stranger} is on the air{sends}; the nearest device is {self.nearest}"

    def row(self) -> dict[str, Any]:
        """The alert as `--format jsonl` writes it."""
        row = asdict(self) | {"message": self.message}
        del row["starts"]
        return row
