"""What a watch reports besides verdicts."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

Event = Literal["stranger", "spoof", "drift"]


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
    device: str | None
    """The enrolled device that is spoofed or drifting."""
    stranger: str | None
    """The name that this watch gives an unknown transmitter."""
    claimed: str | None
    nearest: str
    score: float
    """Of the latest bursts, pooled."""

    @property
    def message(self) -> str:
        """The alert as a sentence."""
        if self.event == "drift":
            return f"{self.device} is drifting toward its threshold; enroll a fresh capture of it"
        if self.event == "spoof":
            return f"{self.stranger} claims to be {self.device}, but its hardware differs"
        sends = f" and sends {self.claimed}" if self.claimed else ""
        return f"{self.stranger} is on the air{sends}; the nearest device is {self.nearest}"

    def row(self) -> dict[str, Any]:
        """The alert as `--format jsonl` writes it."""
        return asdict(self) | {"message": self.message}
