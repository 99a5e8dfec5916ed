"""What a gallery remembers of each device. Everything else is worked out from these records."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from radioprint.errors import InputError
from radioprint.scoring import Summary
from radioprint.text import device_name, encodable

_LONGEST_NAME = 1024


@dataclass(frozen=True)
class Capture:
    """One recording of one device."""

    id: str
    """Follows from its bursts' samples."""
    source: str
    """The file or folder that it came from."""
    time: float | None
    end_time: float | None
    receiver: str | None
    identities: tuple[str, ...]
    """What its messages claimed."""
    features: tuple[str, ...]
    """The names of its vectors' first columns. The rest are the experts' learned features."""
    summaries: tuple[Summary, ...] = field(repr=False)
    """One for each mode."""
    digests: np.ndarray = field(repr=False)
    """One hash a burst, by which a recording is recognised when it is enrolled again."""

    @property
    def bursts(self) -> int:
        """How many bursts were enrolled."""
        return sum(int(each.mean.bursts[0]) for each in self.summaries)


@dataclass(frozen=True)
class Device:
    """An enrolled transmitter."""

    name: str
    captures: tuple[Capture, ...] = ()
    """Oldest first."""
    tensors: dict[str, np.ndarray] = field(default_factory=dict, repr=False)
    """What training set for it. Without a ``fingerprint`` here, that follows from the captures."""
    id: str = field(default_factory=lambda: uuid.uuid4().hex[:16])
    """Survives a rename."""
    learned: bool = False
    """Whether a watch enrolled it, and no user has since."""
    expires: float | None = None
    """When a learning watch may drop it, in UTC seconds."""

    @property
    def bursts(self) -> int:
        """How many bursts were enrolled."""
        return sum(capture.bursts for capture in self.captures)

    @property
    def identities(self) -> list[str]:
        """The identities that it sent during enrollment."""
        return sorted({each for capture in self.captures for each in capture.identities})

    def with_captures(self, captures: Sequence[Capture]) -> Self:
        """This device with other captures, in an order that does not depend on their arrival."""
        in_order = sorted(captures, key=lambda each: (each.time or 0.0, each.source, each.id))
        return replace(self, captures=tuple(in_order))


def checked_name(name: str) -> str:
    """A device's name in its one spelling; refuses what cannot be one, and any other text can."""
    if not isinstance(name, str):
        raise InputError(f"{name!r:.60} cannot name a device; give text")
    if not name.strip() or len(name) > _LONGEST_NAME or "\0" in name or encodable(name) != name:
        raise InputError(
            f"{name[:60]!r} cannot name a device; use valid text of 1 to {_LONGEST_NAME} characters"
        )
    return device_name(name)


def as_enrolled(name: str, names: Sequence[str]) -> str:
    """The spelling under which a name is enrolled, which an older gallery may not have tidied."""
    tidy = checked_name(name)
    return name if name in names else next((n for n in names if device_name(n) == tidy), tidy)
