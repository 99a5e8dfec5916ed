"""What the monitor remembers of each sender and identity."""

from collections import OrderedDict, deque
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

import numpy as np

from radioprint.identification.strangers import Stranger
from radioprint.scoring import Evidence

WINDOW = 10
"""How many of a sender's latest bursts count."""
# Page's cumulative sum on the symbol clock, in standard deviations: one false alert in millions.
_CLOCK_SLACK, _CLOCK_LIMIT, _CLOCK_STEP = 0.5, 13.0, 4.0

Key = TypeVar("Key")


class Heard(NamedTuple):
    """What the monitor needs of one verdict."""

    row: int
    time: float
    start: int
    identity: str | None
    claimed: int
    subject: int
    sender: int
    named: bool
    rejected: bool
    refuted: bool
    """Whether it fails beyond doubt on its own."""
    doubtful: bool
    rivalling: bool
    surprise: float
    miss: float
    """Of its carrier from the subject's enrolled one, in standard deviations."""
    clock: float
    """Its symbol clock's disagreement with its carrier, in standard deviations."""


@dataclass
class Suspect:
    """A sender's latest bursts, each with its vector, stated variance and noise as one row."""

    mode: str | None
    bursts: deque[tuple[Heard, np.ndarray, int]] = field(
        default_factory=lambda: deque(maxlen=WINDOW)
    )
    count: int = 0
    stranger: Stranger | None = None

    def add(self, burst: Heard, flat: np.ndarray, turn: int = 0) -> None:
        """`flat` has a row for each burst of the batch, and `turn` counts its identity's claims."""
        row = flat[burst.row].copy()  # a view would keep its whole batch alive
        # An exact repeat, as from a recording that plays in a loop, shows nothing new.
        if len(row) < 4 or not any(
            row[-1] == old[-1] and row[0] == old[0] for _, old, _ in self.bursts
        ):
            self.bursts.append((burst, row, turn))
            self.count += 1

    def pooled(self, features: int) -> Evidence:
        """Its bursts as one."""
        flat, count = np.array([row for _, row, _ in self.bursts]), len(self.bursts)
        vectors, variance, noise = np.hsplit(flat, [-features - 1, -1])
        modes = np.full(count, self.mode)
        singles = Evidence(vectors, variance, noise[:, 0], np.ones(count, int), modes)
        return singles.pooled(np.arange(count)[None])


@dataclass
class Claims:
    """What an identity's latest claims have shown."""

    count: int = 0
    passed: int = 0
    """The turn of the last one that was borne out."""
    refuted: deque[int] = field(default_factory=lambda: deque(maxlen=8))
    clock: tuple[float, float] = (0.0, 0.0)
    off_clock: Suspect | None = None

    def shifter(self, burst: Heard, flat: np.ndarray, mode: str | None) -> Suspect | None:
        """A radio that only shifts its carrier shows it in its symbol clock, a little each time."""
        step = min(max(burst.clock, -_CLOCK_STEP), _CLOCK_STEP)
        up, down = self.clock
        self.clock = max(up + step - _CLOCK_SLACK, 0), max(down - step - _CLOCK_SLACK, 0)
        if not any(self.clock):
            self.off_clock = None
        elif abs(step) > _CLOCK_SLACK:
            self.off_clock = self.off_clock or Suspect(mode)
            self.off_clock.add(burst, flat)
        if max(self.clock) < _CLOCK_LIMIT:
            return None
        self.clock = 0.0, 0.0
        return self.off_clock


def recall(remembered: OrderedDict[Key, Suspect], key: Key, new: Suspect, most: int) -> Suspect:
    """What is remembered under `key`, else `new`; the least recently used is forgotten."""
    value = remembered.setdefault(key, new)
    remembered.move_to_end(key)
    if len(remembered) > most:
        remembered.popitem(last=False)
    return value
