"""What a gallery says about bursts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Self, overload

import numpy as np

from radioprint.gallery.evidence import Evidence
from radioprint.text import encodable


@dataclass(frozen=True)
class Verdict:
    """The outcome for one burst, or one pool of bursts."""

    file: str
    start: int
    """The sample index, or the row of a burst array."""
    time: str | None
    """UTC in ISO 8601, where the source tells it."""
    bursts: int
    device: str | None
    """None for a stranger."""
    nearest: str | None
    score: float | None
    """Higher is more surely known."""
    threshold: float | None
    agreement: int | None
    entropy: float | None
    claimed: str | None
    spoofed: bool | None
    """Whether the hardware contradicts `claimed`; None unless that is an enrolled identity."""
    features: dict[str, Any] = field(default_factory=dict)
    skipped: str | None = None
    """Why the burst was unusable; it then has no scores."""


@dataclass(frozen=True, eq=False)
class Verdicts:
    """A sequence of `Verdict`, held as one array a field so that millions are cheap.

    `time` is in seconds since 1970 here, and missing numbers are NaN.
    """

    file: np.ndarray
    start: np.ndarray
    time: np.ndarray
    bursts: np.ndarray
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
    features: dict[str, np.ndarray]
    evidence: Evidence

    def __len__(self) -> int:
        return len(self.start)

    def __iter__(self) -> Iterator[Verdict]:
        return (Verdict(**row) for row in self.rows())

    @overload
    def __getitem__(self, rows: int) -> Verdict: ...
    @overload
    def __getitem__(self, rows: np.ndarray | slice) -> Self: ...
    def __getitem__(self, rows: int | np.ndarray | slice) -> Verdict | Self:
        if not isinstance(rows, np.ndarray | slice):
            return next(iter(self[np.array([rows])]))
        columns = {name: column[rows] for name, column in self._columns().items()}
        features = {name: column[rows] for name, column in self.features.items()}
        return type(self)(**columns, features=features, evidence=self.evidence[rows])

    def __repr__(self) -> str:
        return f"<{len(self)} verdicts, {np.count_nonzero(self.device)} named>"

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """Put one or more sequences end to end."""
        parts = [part for part in parts if len(part)] or parts[:1]
        if len(parts) == 1:
            return parts[0]
        tables = [part._columns() for part in parts]
        columns = {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
        features = {
            name: np.concatenate([part.features.get(name, [None] * len(part)) for part in parts])
            for name in dict.fromkeys(name for part in parts for name in part.features)
        }
        return cls(
            **columns, features=features, evidence=Evidence.join([p.evidence for p in parts])
        )

    def rows(self) -> list[dict[str, Any]]:
        """One dict of plain values a verdict, as `--format jsonl` writes it."""
        measured = zip(*(_plain(column) for column in self.features.values()), strict=True)
        files = self.file.tolist()
        shown = {file: encodable(file) for file in set(files)}
        columns = {
            "file": [shown[file] for file in files],
            "start": self.start.tolist(),
            "time": _iso_times(self.time),
            **{name: _plain(getattr(self, name)) for name in _PLAIN_FIELDS},
            "features": [dict(zip(self.features, row)) for row in measured],  # noqa: B905
        }
        rows = [dict(zip(columns, row)) for row in zip(*columns.values())]  # noqa: B905
        for row in np.flatnonzero(self.skipped):
            rows[row] |= _UNSCORED | {"features": {}, "skipped": self.skipped[row]}
        return rows

    def _columns(self) -> dict[str, np.ndarray]:
        return {each.name: getattr(self, each.name) for each in fields(self)[:-2]}


_PLAIN_FIELDS = [each.name for each in fields(Verdict)[3:-2]]
_UNSCORED = dict.fromkeys(["score", "threshold", "agreement", "entropy"])


def _plain(column: np.ndarray) -> list[Any]:
    return (column.astype(np.float64).round(4) if column.dtype.kind == "f" else column).tolist()


def _iso_times(seconds: np.ndarray) -> list[str | None]:
    times = np.full(len(seconds), None)
    known = np.isfinite(seconds)
    moments = np.rint(seconds[known] * 1e6).astype("datetime64[us]")
    times[known] = np.datetime_as_string(moments, timezone="UTC")
    return times.tolist()
