"""The lines of a log as packets: CSV, JSON lines, or what a packet forwarder prints."""

import csv
import json
import math
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import chain
from typing import Any

from radioprint.errors import InputError
from radioprint.signals.log.forwarder import Forwarder, field
from radioprint.signals.log.rows import COLUMNS, REQUIRED, BadCell, moment, text
from radioprint.text import printable

Packet = tuple[Any, ...]

# Most columns repeat a few values.
_CSV_READERS = [
    read if name == "time" else lru_cache(1 << 14)(read) for name, read in COLUMNS.items()
]
_PLAIN = (False, None, math.nan)
_RECORD = re.compile(r'^\s*\[?\s*\{|\{\s*"(rxpk|stat)"')
_DATE = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:?\d\d)?")
_MOST_OPENING_LINES = 10_000
_NEEDS = f"a log needs the columns {', '.join(REQUIRED)}, or rxpk records"


class ShortRow(InputError):
    """A row that ends too early, as the last one of an interrupted log does."""


class Parser:
    """Reads the lines of one log, in as many calls as they arrive in.

    `complain` is given each bad row, and may raise it.
    """

    def __init__(self, name: str, complain: Callable[[InputError], None]) -> None:
        self._name = name
        self._complain = complain
        self._row = 0
        self._read: Callable[[Iterator[str]], Iterator[Packet]] | None = None
        self._header: list[str] = []
        self._delimiter = ","
        self._forwarder = Forwarder()
        self._only_records = False

    def packets(self, lines: Iterator[str]) -> Iterator[Packet]:
        """The packets in the next lines, for `table_of`."""
        while self._read is None and (line := next(lines, None)) is not None:
            if _RECORD.search(line):
                self._read, lines = self._json_packets, chain([line], lines)
            else:
                self._look_for_header(line)
        if self._read:
            yield from self._read(lines)

    def require_layout(self) -> None:
        """Raise if the lines so far are not a log's."""
        if self._read is None:
            raise InputError(printable(f"{self._name}: it is no recording and no log; {_NEEDS}"))

    def _look_for_header(self, line: str) -> None:
        self._row += 1
        self._note_date(line)
        if self._row > _MOST_OPENING_LINES:
            self.require_layout()
        for delimiter in ",;\t|":
            with suppress(csv.Error):
                names = _column_names(next(csv.reader([line], delimiter=delimiter), []))
                if len(COLUMNS.keys() & set(names)) > 1:
                    self._require_columns(names)
                    self._header, self._delimiter, self._read = names, delimiter, self._csv_packets
                    return

    def _require_columns(self, names: list[str]) -> None:
        if missing := [name for name in REQUIRED if name not in names]:
            raise self._error(f"it has no column {missing[0]}; {_NEEDS}")
        if twice := [name for name in COLUMNS if names.count(name) > 1]:
            raise self._error(f"it has two columns {twice[0]}; remove one")

    def _csv_packets(self, lines: Iterator[str]) -> Iterator[Packet]:
        header, first_row = self._header, self._row
        places = [header.index(name) if name in header else -1 for name in COLUMNS]
        readers = list(zip(_CSV_READERS, places, strict=True))
        reader = csv.reader(lines, delimiter=self._delimiter, skipinitialspace=True, strict=True)
        while True:
            try:
                for cells in reader:
                    self._row = first_row + reader.line_num
                    try:
                        if len(cells) != len(header):
                            raise BadCell
                        cells.append("")
                        yield (*[read(cells[place]) for read, place in readers], *_PLAIN)
                    except BadCell:
                        yield from self._odd_row(cells)
                return
            except csv.Error as error:
                self._row += 1
                self._complain(self._error(f"it is not CSV ({error}); check its quotes"))

    def _odd_row(self, cells: list[str]) -> Iterator[Packet]:
        """Blank rows, comments and the headers of joined files are passed over."""
        filled, names = "".join(cells).strip(), self._header
        if not filled or filled.startswith("#") or _column_names(cells[: len(names)]) == names:
            return
        try:
            if any(map(str.strip, cells[len(names) :])):
                raise BadCell(f"it has more cells than the header's {len(names)}; check its commas")
            yield _plain_packet(dict(zip(names, cells, strict=False)))
        except BadCell as error:
            kind = ShortRow if len(cells) < len(names) else InputError
            self._complain(self._error(str(error), kind))

    def _json_packets(self, lines: Iterator[str]) -> Iterator[Packet]:
        for line in lines:
            self._row += 1
            try:
                yield from self._line_packets(line.lstrip("\ufeff"))
            except (json.JSONDecodeError, RecursionError):
                self._complain(
                    self._error("it is not JSON; write one whole record a line", ShortRow)
                )
            except ValueError as error:
                self._complain(self._error(str(error)))

    def _line_packets(self, line: str) -> Iterator[Packet]:
        found = _RECORD.search(line)
        if not found and not (self._only_records and line.strip()):
            self._note_date(line)  # the forwarder's other output
            return
        if start := found.start() if found else 0:
            self._note_date(line[:start])
        parsed = json.loads(line[start:])
        for record in parsed if isinstance(parsed, list) else [parsed]:
            if not isinstance(record, dict):
                raise BadCell(f"it is no record; {_NEEDS}")
            yield from self._record_packets(record)

    def _record_packets(self, record: dict[str, Any]) -> Iterator[Packet]:
        if "cfo_hz" in record or not record.keys() & {"rxpk", "tmst", "foff", "stat", "txpk"}:
            self._only_records = True
            yield _plain_packet(record)
            return
        status = record.get("stat")
        if isinstance(status, dict):
            self._note_date(str(status.get("time")))
        received = record.get("rxpk", [record] if record.keys() & {"tmst", "foff"} else [])
        for each in received if isinstance(received, list) else [received]:
            yield self._forwarder.packet(each, field(record, "receiver", text))

    def _note_date(self, line: str) -> None:
        if date := _DATE.search(line):
            with suppress(BadCell):
                self._forwarder.latest_date = moment(date[0])

    def _error(self, cause: str, kind: type[InputError] = InputError) -> InputError:
        return kind(printable(f"{self._name}, row {self._row}: {cause}"))


def _column_names(cells: list[str]) -> list[str]:
    return [re.sub(r"\W+", "_", cell.lower()).strip("_") for cell in cells]


def _plain_packet(record: dict[str, Any]) -> Packet:
    if "time" not in record or "cfo_hz" not in record or "claimed" not in record:
        record = dict(zip(_column_names(list(record)), record.values(), strict=True))
        if missing := [name for name in REQUIRED if name not in record]:
            raise BadCell(f"it has no {missing[0]}; {_NEEDS}")
    return (*[field(record, name, read) for name, read in COLUMNS.items()], *_PLAIN)
