"""A log's rows as bursts, from files and from a stream."""

import codecs
import json
import logging
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Self

import numpy as np

from radioprint.errors import InputError
from radioprint.recordings import LogFile, Recording
from radioprint.signals.bursts import Bursts, Origin
from radioprint.signals.front_end import CARRIER_OFFSET, Feature, FrontEnd, Search, Tuning
from radioprint.signals.log.forwarder import NO_OFFSET
from radioprint.signals.log.parsing import Parser, ShortRow
from radioprint.signals.log.rows import Rows, table_of
from radioprint.table import object_column, text_column
from radioprint.text import iso_time

logger = logging.getLogger(__name__)

_BATCH_ROWS = 1 << 14
_LONGEST_LINE = 1 << 20
_DAY_S = 86400
_MODES = object_column([None, *(f"sf{sf}" for sf in range(1, 13))])
"""By spreading factor, with which a gateway's estimate shifts by a few hertz."""
_HELD_ROWS = 4096
_HELD_S = 2.0
_REMEMBERED_ROWS = 1 << 15


@dataclass(frozen=True)
class Log(FrontEnd):
    """The carrier offset as another receiver measured it. There are no samples."""

    name = "log"
    usual_frequency_hz = 868e6
    reads_logs = True

    @classmethod
    def for_logs(cls, logs: Sequence[Recording]) -> Self:
        channels_hz = next(_tables(logs[0]), table_of([])).channel_hz
        stated_hz = np.sort(channels_hz[np.isfinite(channels_hz)]).tolist()
        return cls(1.0, stated_hz[len(stated_hz) // 2] if stated_hz else logs[0].frequency_hz)

    @property
    def features(self) -> tuple[Feature, ...]:
        hertz_per_ppm = (self.frequency_hz or self.usual_frequency_hz) * 1e-6
        return (Feature(CARRIER_OFFSET, drift=0.013 * hertz_per_ppm, spread=2 * hertz_per_ppm),)

    @property
    def residual_shape(self) -> tuple[int, ...]:
        return (0,)

    def logged(self, logs: Sequence[Recording]) -> Iterator[Bursts]:
        """The rows of all the logs together, in time order and without repeats."""
        tables = [Rows.join([table_of([]), *_tables(log)]) for log in logs]
        rows = Rows.join(tables)
        if len(rows) and np.all(rows.skipped == NO_OFFSET):
            raise InputError(f"{logs[0].file}: {NO_OFFSET}")
        log_of_row = np.repeat(np.arange(len(logs)), [len(table) for table in tables])
        order = rows.time_order()
        kept = order[_is_new(rows[order], {})]
        if len(kept) < len(rows):
            logger.info("passed over %d repeated rows", len(rows) - len(kept))
        for first in range(0, len(kept), _BATCH_ROWS):
            batch = kept[first : first + _BATCH_ROWS]
            yield self.bursts_of(rows[batch], logs, log_of_row[batch])

    def bursts_of(self, rows: Rows, logs: Sequence[Recording], log_of_row: np.ndarray) -> Bursts:
        """Located bursts; `log_of_row` indexes `logs`."""
        usual_hz = np.array([log.frequency_hz or np.nan for log in logs])[log_of_row]
        channel_hz = np.where(np.isnan(rows.channel_hz), usual_hz, rows.channel_hz)
        sf = np.nan_to_num(rows.sf).clip(0, 12).astype(int)
        return replace(
            self.unusable(len(rows)),
            start=rows.index,
            features=rows.cfo_hz[:, None],
            snr_db=rows.snr_db,
            level_db=rows.level_db,
            noise=_noise(rows),
            claimed=rows.claimed,
            changing=rows.changing,
            skipped=rows.skipped,
            mode=_MODES[sf],
            details={"channel_hz": channel_hz, "sf": np.where(sf > 0, sf, np.array(None))},
            located=_origin(rows, logs, log_of_row),
        )

    def longest_cut(self, tuning: Tuning) -> int:
        return 0

    def measure(self, cuts: np.ndarray, tuning: Tuning) -> Bursts:
        return self.unusable(len(cuts), "the signal log takes no samples")

    def search(self, tuning: Tuning) -> Search:
        raise InputError("the signal log takes no samples; give it a log")


class LogStream:
    """Reads a log that arrives in pieces. A bad row is passed over with a warning.

    Rows wait up to two seconds, or for 4,096 later ones, to be put in time order.
    """

    def __init__(self, name: str, front_end: FrontEnd) -> None:
        if not isinstance(front_end, Log):
            raise InputError(f"{name} is a log, but the signal {front_end.name} needs samples")
        self._front_end = front_end
        self._logs = [Recording(LogFile(name), name, "log")]
        self._parser = Parser(name, self._warn)
        self._bad_rows = 0
        self._decoder = codecs.getincrementaldecoder("utf-8-sig")("replace")
        self._unfinished = ""
        self._count = 0
        self._held, self._arrival = table_of([]), np.empty(0)
        self._seen: dict[tuple[object, ...], None] = {}

    def feed(self, data: bytes) -> Bursts:
        """Take the next bytes, or none while the source is idle; return the rows that are due."""
        *lines, unfinished = (self._unfinished + self._decoder.decode(data)).split("\n")
        self._unfinished = unfinished[:_LONGEST_LINE]
        self._hold(lines)
        overdue = np.flatnonzero(self._arrival < time.monotonic() - _HELD_S)
        return self._release(max(len(self._held) - _HELD_ROWS, overdue.max(initial=-1) + 1))

    def finish(self) -> Bursts:
        """Return the rows that still wait."""
        self._hold([self._unfinished] if self._unfinished else [])
        self._unfinished = ""
        self._parser.require_layout()
        return self._release(len(self._held))

    def _hold(self, lines: list[str]) -> None:
        rows = table_of(list(self._parser.packets(iter(lines))), self._count)
        self._count += len(rows)
        rows = rows[_is_new(rows, self._seen)]
        if len(self._seen) > 2 * _REMEMBERED_ROWS:
            self._seen = dict.fromkeys(list(self._seen)[-_REMEMBERED_ROWS:])
        rows = replace(rows, time=np.nan_to_num(rows.time, nan=time.time()))
        held = Rows.join([self._held, rows])
        order = held.time_order()
        arrival = np.append(self._arrival, np.full(len(rows), time.monotonic()))
        self._held, self._arrival = held[order], arrival[order]

    def _release(self, count: int) -> Bursts:
        due, self._held = self._held[:count], self._held[count:]
        self._arrival = self._arrival[count:]
        return self._front_end.bursts_of(due, self._logs, np.zeros(len(due), int))

    def _warn(self, error: InputError) -> None:
        self._bad_rows += 1
        if self._bad_rows <= 10 or self._bad_rows.bit_count() == 1:
            logger.warning("%s (passed over; %d so far)", error, self._bad_rows)


def _tables(log: Recording) -> Iterator[Rows]:
    """The rows of a file, in its own order."""
    assert isinstance(log.samples, LogFile)
    path, cut_off = Path(log.samples.location), False

    def complain(error: InputError) -> None:
        if not (cut_off and isinstance(error, ShortRow)):
            raise error
        logger.warning(
            "%s (left out, as the log breaks off there)", error, extra={"once": log.file}
        )

    def lines() -> Iterator[str]:
        nonlocal cut_off
        while line := handle.readline(_LONGEST_LINE):
            cut_off = not line.endswith("\n") and len(line) < _LONGEST_LINE
            yield line

    with path.open("rb") as opening:
        encoding = json.detect_encoding(opening.read(4))
    with path.open(encoding=encoding, errors="replace") as handle:
        parser, count = Parser(log.file, complain), 0
        packets = parser.packets(lines())
        while batch := list(islice(packets, _BATCH_ROWS)):
            yield table_of(batch, count)
            count += len(batch)
    parser.require_layout()


def _is_new(rows: Rows, seen: dict[tuple[object, ...], None]) -> np.ndarray:
    """Mark the rows that are not in `seen`, and add them to it."""
    new = np.zeros(len(rows), bool)
    for place, key in enumerate(rows.keys()):
        if key not in seen:
            seen[key], new[place] = None, True
    return new


def _noise(rows: Rows) -> np.ndarray:
    """A floor, since gateways round the offset, and the Cramér-Rao bound's 1 / (SNR time³).

    On a real SX1302 the second part is about three times the first at SF7 and 0 dB.
    """
    inverse_snr = 10 ** (-np.nan_to_num(rows.snr_db).clip(-40, 40) / 10)
    shortness = 8.0 ** (7 - np.nan_to_num(rows.sf, nan=10).clip(5, 12))
    return 0.01 * (1 + 1.5 * shortness * (1 + inverse_snr))


def _origin(rows: Rows, logs: Sequence[Recording], log_of_row: np.ndarray) -> Origin:
    """Each day of each receiver in a log is a capture."""
    days = np.nan_to_num(rows.time // _DAY_S, nan=-1).tolist()
    keys = zip(log_of_row.tolist(), days, rows.receiver.tolist(), strict=True)
    places: dict[tuple[int, float, str | None], int] = {}
    place = np.array([places.setdefault(key, len(places)) for key in keys], int)
    captures = [_capture(logs[log], day, receiver) for log, day, receiver in places]
    return Origin(
        recording=object_column(captures)[place],
        file=object_column([each.file for each in captures])[place],
        capture=object_column([each.capture for each in captures])[place],
        label=rows.claimed,
        time=rows.time,
        elapsed_s=np.where(np.isnan(rows.time), rows.counter_s, rows.time % _DAY_S),
        receiver=rows.receiver,
        samples=text_column(len(rows)),
        digest=np.zeros(len(rows), np.uint64),
    )


def _capture(log: Recording, days: float, receiver: str | None) -> Recording:
    midnight = days * _DAY_S if days != -1 else None
    day = (iso_time(midnight) or "")[:10] or None
    capture = ":".join(filter(None, [log.file, day, receiver]))
    return replace(log, start_time=midnight, capture=capture, day=day, receiver=receiver)
