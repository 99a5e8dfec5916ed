"""What a gallery says about bursts."""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from typing import Any, Self, overload

import numpy as np

from radioprint.scoring import Evidence
from radioprint.table import Table
from radioprint.text import encodable, iso_time

STATUSES = ("unknown", "undecided", "named", "skipped")
"""The first three are in the order of their numbers in `scoring`."""


@dataclass(frozen=True)
class Verdict:
    """The outcome for one burst, or one pool of bursts."""

    file: str
    start: int
    """The sample index, or the row of a burst array."""
    time: str | None
    """UTC in ISO 8601, where the source tells it."""
    bursts: int
    status: str
    """``named``; ``undecided`` if it fits another radio as well; ``unknown``; or ``skipped``."""
    device: str | None
    """None unless it is named."""
    nearest: str | None
    score: float | None
    """Higher is more surely known."""
    threshold: float | None
    agreement: int | None
    entropy: float | None
    claimed: str | None
    spoofed: bool | None
    """Whether the hardware contradicts `claimed`; None if in doubt, or if that is not enrolled."""
    features: dict[str, Any] = field(default_factory=dict)
    skipped: str | None = None
    """Why the burst was unusable; it then has no scores."""


@dataclass(frozen=True, eq=False)
class Verdicts(Table):
    """A sequence of `Verdict`, held as one array a field so that millions are cheap.

    `time` is in seconds since 1970 here, and missing numbers are NaN. A burst's subject is the
    device that it claims to be, else the nearest.
    """

    file: np.ndarray
    start: np.ndarray
    time: np.ndarray
    bursts: np.ndarray
    status: np.ndarray
    device: np.ndarray
    nearest: np.ndarray
    score: np.ndarray
    threshold: np.ndarray
    agreement: np.ndarray
    entropy: np.ndarray
    claimed: np.ndarray
    spoofed: np.ndarray
    skipped: np.ndarray
    label: np.ndarray
    """What the input itself calls the sender. It never affects a score."""
    device_id: np.ndarray
    subject_id: np.ndarray
    expected_hz: np.ndarray
    """The carrier offset that was expected of the subject."""
    expected_sd_hz: np.ndarray
    receiver_hz: np.ndarray
    """The receiver's part of the carrier offset."""
    jump_hz: np.ndarray
    """How much of that came in sudden steps."""
    surprise: np.ndarray
    """How badly the subject's enrollment fits, as a standard normal deviate."""
    rivalling: np.ndarray
    """Whether it is from a second oscillator under its identity, which may be the genuine one."""
    stranger: np.ndarray
    """Under a watch, the reported stranger or impostor that the burst belongs to."""
    features: dict[str, np.ndarray]
    evidence: Evidence

    def __iter__(self) -> Iterator[Verdict]:
        return (Verdict(**row) for row in self.rows())

    @overload
    def __getitem__(self, rows: int) -> Verdict: ...
    @overload
    def __getitem__(self, rows: np.ndarray | slice) -> Self: ...
    def __getitem__(self, rows: int | np.ndarray | slice) -> Verdict | Self:
        if isinstance(rows, np.ndarray | slice):
            return super().__getitem__(rows)
        return next(iter(self[np.array([rows])]))

    def __repr__(self) -> str:
        return f"<{len(self)} verdicts, {np.count_nonzero(self.device)} named>"

    @property
    def carrier_miss(self) -> np.ndarray:
        """How far the carrier lies from what was expected, in standard deviations; else NaN."""
        return (self.evidence.vectors[:, 0] - self.expected_hz) / self.expected_sd_hz

    @property
    def disowned(self) -> np.ndarray:
        """Which bursts do not belong with the rest of their identity's."""
        return self.spoofed.astype(bool) | self.rivalling

    def refuted(self, surprise: float | np.ndarray) -> np.ndarray:
        """Which claims fail beyond doubt: by so much `surprise`, or by leaving their track."""
        plainly = (self.surprise > surprise) | (np.abs(self.carrier_miss) > _OFF_TRACK)
        return self.disowned & plainly

    def rows(self) -> list[dict[str, Any]]:
        """One dict of plain values a verdict, as `--format jsonl` writes it."""
        measured = zip(*(_plain(column) for column in self.features.values()), strict=True)
        files = self.file.tolist()
        shown = {file: encodable(file) for file in set(files)}
        columns = {
            "file": [shown[file] for file in files],
            "start": self.start.tolist(),
            "time": iso_time(self.time),
            **{name: _plain(getattr(self, name)) for name in _PLAIN_FIELDS},
            "features": [dict(zip(self.features, row)) for row in measured],  # noqa: B905
        }
        rows = [dict(zip(columns, row)) for row in zip(*columns.values())]  # noqa: B905
        for row in np.flatnonzero(self.skipped):
            rows[row] |= _UNSCORED | {"features": {}, "skipped": self.skipped[row]}
        return rows


_OFF_TRACK = 7.0
_PLAIN_FIELDS = [each.name for each in fields(Verdict)[3:-2]]
_UNSCORED = dict.fromkeys(["score", "threshold", "agreement", "entropy"])


def _plain(column: np.ndarray) -> list[Any]:
    if column.dtype.kind != "f":
        return column.tolist()
    rounded, known = column.astype(np.float64).round(4), np.isfinite(column)
    return (rounded if known.all() else np.where(known, rounded, np.array(None))).tolist()
