"""Following transmitters that are not where any enrolled device should be."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from radioprint.gallery.evidence import Evidence
from radioprint.gallery.model import Model

WINDOW = 10
"""How many of a track's latest bursts count."""
FORGOTTEN_AFTER_S = 86_400.0
"""A stranger that returns after so long a silence is news again."""
NO_CLAIM = -1

_VACANT = -2
_CAPACITY = 512
# Where drift is nearly all of a device's spread, a track's consecutive bursts lie much closer
# together than its sittings do, and that is what tells it from a near neighbour.
_MOSTLY_DRIFT, _SETTLED_SHARE = 0.8, 0.75
_AMPLE_SUPPORT = 12.0


@dataclass(eq=False)
class Track:
    """Bursts that seem to come from one transmitter."""

    identity: str | None
    """What it claims to be."""
    last_time: float = np.nan
    bursts: int = 0
    vectors: deque[np.ndarray] = field(default_factory=lambda: deque(maxlen=WINDOW))
    noise: deque[float] = field(default_factory=lambda: deque(maxlen=WINDOW))
    gains: deque[float] = field(default_factory=lambda: deque(maxlen=WINDOW))
    rejections: deque[bool] = field(default_factory=lambda: deque(maxlen=WINDOW))
    name: str | None = None
    """Given when it is reported as a stranger or a spoofer."""
    is_twin: bool = False
    """Whether it has its name from an earlier track of the same transmitter."""

    @property
    def support(self) -> float:
        """The log of how much likelier its latest bursts are from it than from the gallery."""
        return sum(self.gains)

    @property
    def is_mostly_rejected(self) -> bool:
        """Whether at least half of its latest bursts fail on their own."""
        return 2 * sum(self.rejections) >= len(self.rejections)

    def hear(self, time: float) -> None:
        """Count one more burst."""
        if self.name and time - self.last_time > FORGOTTEN_AFTER_S:
            self.name, self.is_twin, self.bursts = None, False, 0
            for window in (self.vectors, self.noise, self.gains, self.rejections):
                window.clear()
        self.bursts += 1
        self.last_time = time

    def add(self, burst: Evidence, gain: float = 0.0, rejected: bool = True) -> None:
        """Take in a burst's evidence, and the support that it gives."""
        self.vectors.append(burst.vectors[0].copy())  # a view would keep its whole batch alive
        self.noise.append(float(burst.noise[0]))
        self.gains.append(gain)
        self.rejections.append(rejected)

    def pooled(self, feature_count: int) -> Evidence:
        """Its latest bursts as one row."""
        count = len(self.noise)
        single = Evidence(np.array(self.vectors), np.array(self.noise), np.ones(count, np.int64))
        return single.pooled(np.arange(count)[None], feature_count)


class Tracks:
    """A bounded set of tracks, scored as if they were enrolled devices.

    `claimed` is a device's number or `NO_CLAIM`, and a track competes only for the bursts that
    make its own claim. Time is counted in those bursts, so a quiet band works like a busy one.
    """

    def __init__(self, model: Model) -> None:
        shape = _CAPACITY, model.scorer.centres.shape[1]
        places = np.zeros(shape, np.float32), np.ones(shape, np.float32)
        self._scorer = replace(model.scorer, centres=places[0], uncertainty=places[1])
        drift = model.scorer.population.drift.astype(np.float32)
        self._settled = _SETTLED_SHARE * drift * (drift > _MOSTLY_DRIFT)
        self._weights = model.calibration.weights[:-1]
        self._slots: dict[Track, int] = {}
        self._tracks: dict[int, Track] = {}
        self._turns = np.zeros(len(model.names) + 1)
        self._claimed = np.full(_CAPACITY, _VACANT)
        self._last_turn = np.zeros(_CAPACITY)
        self._support = np.full(_CAPACITY, -np.inf)
        self._established = np.zeros(_CAPACITY, bool)
        self._updates = 0
        self._last_update = np.zeros(_CAPACITY)

    def __iter__(self) -> Iterator[Track]:
        return iter(self._slots)

    def likeliest(
        self, point: np.ndarray, variance: np.ndarray, claimed: int
    ) -> tuple[Track | None, float]:
        """The track most likely to have sent the next burst, and the log of its odds.

        A track that was heard `n` bursts ago is given one chance in `n` of being next.
        """
        self._turns[claimed] += 1
        slots = np.flatnonzero(self._claimed == claimed)
        if not len(slots):
            return None, -np.inf
        ratios = self._log_ratios(point, variance - self._settled, slots)
        waited = self._turns[claimed] - self._last_turn[slots]
        odds = np.where(ratios > 0, ratios - np.log(waited), -np.inf)
        best = odds.argmax()
        return self._tracks[slots[best]], float(odds[best])

    def reported_twin(self, pooled: Evidence, claimed: int, time: float) -> Track | None:
        """A reported track that is the same news: the same spoofed device, or the same stranger."""
        rivals = [
            track
            for track, slot in self._slots.items()
            if track.name and self._claimed[slot] == claimed
            if not time - track.last_time > FORGOTTEN_AFTER_S
        ]
        if not rivals or claimed != NO_CLAIM:
            return max(rivals, key=lambda track: track.last_time, default=None)
        slots = np.array([self._slots[track] for track in rivals])
        ratios = self._log_ratios(*self._scorer.place(pooled), slots)
        return rivals[ratios.argmax()] if ratios.max() > 0 else None

    def update(self, track: Track, pooled: Evidence, claimed: int) -> None:
        """Move a track to where its latest bursts lie, making room for it if it is new."""
        if track not in self._slots:
            self._seat(track)
        slot, scorer = self._slots[track], self._scorer
        (point,), (variance,) = scorer.place(pooled)
        variance = variance - self._settled
        uncertainty = 1 / (1 / variance + 1 / scorer.population.between)
        scorer.centres[slot], scorer.uncertainty[slot] = point * uncertainty / variance, uncertainty
        self._claimed[slot], self._support[slot] = claimed, min(track.support, _AMPLE_SUPPORT)
        proven = track.bursts >= WINDOW and track.support >= _AMPLE_SUPPORT
        self._established[slot] = (bool(track.name) or proven) and not track.is_twin
        self.touch(track)

    def touch(self, track: Track) -> None:
        """Note that the latest burst was this track's."""
        slot = self._slots[track]
        self._updates += 1
        self._last_turn[slot] = self._turns[self._claimed[slot]]
        self._last_update[slot] = self._updates

    def _log_ratios(self, point: np.ndarray, variance: np.ndarray, slots: np.ndarray) -> np.ndarray:
        return self._scorer.log_ratios(point, variance, slots[None])[0] @ self._weights

    def _seat(self, track: Track) -> None:
        slot = self._least_missed()
        if slot in self._tracks:
            del self._slots[self._tracks[slot]]
        self._slots[track], self._tracks[slot] = slot, track

    def _least_missed(self) -> int:
        """Half of the room is kept for new tracks, which cannot push out the established half."""
        established = self._established
        if np.count_nonzero(established) > _CAPACITY // 2:
            return int(np.where(established, self._last_update, np.inf).argmin())
        worth = self._support - np.log(self._updates + 1 - self._last_update)
        return int(np.where(established, np.inf, worth).argmin())
