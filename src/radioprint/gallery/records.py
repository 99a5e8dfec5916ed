"""What a gallery remembers of each device. Everything else is worked out from these records."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Self

import numpy as np

from radioprint.errors import InputError
from radioprint.moments import winsorised
from radioprint.text import encodable

_LONGEST_NAME = 1024
_MOST_KEPT = 32
_SITTING_S = 3600.0


@dataclass(frozen=True)
class Summary:
    """The mean of some bursts' vectors, and how far it moved while they were sent."""

    bursts: int
    noise: float
    """The bursts' harmonic mean of `Bursts.noise`."""
    mean: np.ndarray
    trend: np.ndarray
    """The last quarter's mean less the first quarter's."""

    @classmethod
    def of(cls, vectors: np.ndarray, noise: np.ndarray) -> Self:
        """Summarise vectors in time order."""
        tamed = winsorised(vectors.astype(np.float64)) if len(vectors) >= 8 else vectors
        quarter = max(len(vectors) // 4, 1)
        trend = tamed[-quarter:].mean(axis=0) - tamed[:quarter].mean(axis=0)
        mean = np.average(tamed, axis=0, weights=precision(noise))
        typical_noise = float(1 / np.mean(1 / noise))
        return cls(len(vectors), typical_noise, mean.astype(np.float32), trend.astype(np.float32))

    @classmethod
    def merged(cls, parts: Sequence[Self]) -> Self:
        """One summary of consecutive ones."""
        if len(parts) == 1:
            return parts[0]
        counts = np.array([part.bursts for part in parts])
        noise = counts.sum() / np.sum(counts / [part.noise for part in parts])
        mean = np.average([part.mean for part in parts], axis=0, weights=counts)
        ends = parts[-1].mean + parts[-1].trend / 2 - (parts[0].mean - parts[0].trend / 2)
        return cls(int(counts.sum()), float(noise), mean, ends)


@dataclass(frozen=True)
class Capture:
    """One recording of one device."""

    id: str
    """Follows from its bursts' samples."""
    source: str
    """The file or folder that it came from."""
    time: float | None
    receiver: str | None
    identities: tuple[str, ...]
    """What its messages claimed."""
    summary: Summary
    kept: np.ndarray = field(repr=False)
    """Vectors of some of its later bursts, each followed by its noise, for calibration."""
    digests: np.ndarray = field(repr=False)
    """One hash a burst, by which a recording is recognised when it is enrolled again."""


@dataclass(frozen=True)
class Device:
    """An enrolled transmitter."""

    name: str
    captures: tuple[Capture, ...]
    """Oldest first."""
    tensors: dict[str, np.ndarray] = field(default_factory=dict, repr=False)
    """What training set for it. Without a ``fingerprint`` here, that follows from the captures."""

    @property
    def bursts(self) -> int:
        """How many bursts were enrolled."""
        return sum(capture.summary.bursts for capture in self.captures)

    @property
    def identities(self) -> list[str]:
        """The identities that it sent during enrollment."""
        return sorted({each for capture in self.captures for each in capture.identities})

    def with_captures(self, captures: Sequence[Capture]) -> Self:
        """This device with other captures, in an order that does not depend on their arrival."""
        in_order = sorted(captures, key=lambda each: (each.time or 0.0, each.source, each.id))
        return replace(self, captures=tuple(in_order))

    def sittings(self) -> list[Summary]:
        """The captures, joined where they are too close in time to show what a new day does."""
        groups = [[self.captures[0]]]
        for earlier, capture in pairwise(self.captures):
            if not _same_sitting(groups[-1][0], earlier, capture):
                groups.append([])
            groups[-1].append(capture)
        return [Summary.merged([capture.summary for capture in group]) for group in groups]


def check_name(name: str) -> None:
    """Refuse what cannot be a device's name; any other text can."""
    if not name.strip() or len(name) > _LONGEST_NAME or "\0" in name or encodable(name) != name:
        raise InputError(
            f"{name[:60]!r} cannot name a device; use valid text of 1 to {_LONGEST_NAME} characters"
        )


def later_vectors(vectors: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Choose `Capture.kept`: an even spread over the last third, or more of a short capture."""
    later = max(len(vectors) // 3, min(len(vectors), _MOST_KEPT // 2))
    rows = np.linspace(len(vectors) - later, len(vectors) - 1, min(later, _MOST_KEPT)).astype(int)
    return np.column_stack([vectors[rows], noise[rows]]).astype(np.float32)


def precision(noise: np.ndarray) -> np.ndarray:
    """Weights for averaging along the last axis; even a very clean burst has some error."""
    return 1 / (noise + 0.25 * np.median(noise, axis=-1, keepdims=True))


def _same_sitting(first: Capture, previous: Capture, capture: Capture) -> bool:
    if first.time is None or capture.time is None or capture.receiver != previous.receiver:
        return False
    return 0 < capture.time - first.time < _SITTING_S
