"""Reading claims from a log: rtl_433's JSON lines, or CSV or JSON with `time` and `claimed`."""

import codecs
import csv
import json
import logging
import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from radioprint.errors import InputError
from radioprint.signals.claims.matching import CLOCKED_S, EXACT_S, Claim, identity_of
from radioprint.signals.log.rows import moment, number, text
from radioprint.text import printable

logger = logging.getLogger(__name__)

EARLIEST_DATE = 1e8
"""A smaller time counts seconds from the start of the recording."""

_NEEDS = "it needs rtl_433's JSON lines, or CSV or JSON with time and claimed"
_LOCAL_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?")


class ClaimLog:
    """The claims in a file, in order of time. A `growing` one may have bad or unfinished rows."""

    def __init__(self, path: str | Path, *, growing: bool = False) -> None:
        self.path, self._growing = Path(path), growing
        self.claims: list[Claim] = []
        self._rewind()
        self.read_on()

    def read_on(self) -> None:
        """Add what has been written since the last call."""
        try:
            if self.path.stat().st_size < self._position:  # it has been rotated
                self._rewind()
            with self.path.open("rb") as file:
                file.seek(self._position)
                data = file.read()
        except OSError as error:
            if self._position and self._growing:
                return
            raise InputError(
                f"--claims {self.path}: {error.strerror}; give labels, rtl_433 or the path of a log"
            ) from None
        if self._growing:
            data = data[: data.rfind(b"\n") + 1]
        self._position += len(data)
        wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        self.claims += self._claims_in(data.decode("utf-16" if wide else "utf-8-sig", "replace"))
        self.claims.sort(key=lambda claim: claim.time)

    def _rewind(self) -> None:
        self._position = self._row = 0
        self._header: list[str] = []
        self._delimiter = ","

    def _claims_in(self, written: str) -> Iterator[Claim]:
        rows: list[Any] = written.splitlines()
        if written.lstrip().startswith("[") and not self._growing:
            try:
                rows = json.loads(written)
            except (ValueError, RecursionError):
                raise InputError(f"{self.path}: it is not JSON; {_NEEDS}") from None
        for index, row in enumerate(rows):
            self._row += 1
            try:
                if claim := _claim_in(self._record(row) if isinstance(row, str) else row):
                    yield claim
            except (ValueError, RecursionError, csv.Error) as error:
                problem = printable(f"{self.path}, row {self._row}: {error}")
                cut_short = index == len(rows) - 1 > 0 and not written.endswith(("\n", "]"))
                if not (self._growing or cut_short):
                    raise InputError(problem) from None
                logger.warning("%s; it is left out", problem, extra={"once": "claims row"})

    def _record(self, line: str) -> dict[str, Any]:
        """A line as a record; empty for a header, a comment or a blank."""
        if line.lstrip().startswith("{"):
            try:
                return json.loads(line)
            except ValueError:
                raise ValueError("it is not JSON; write one whole record a line") from None
        if not line.strip(" \t,;") or line.startswith("#"):
            return {}
        if not self._header:
            self._delimiter = max(",;\t|", key=line.count)
        cells = next(csv.reader([line], delimiter=self._delimiter, skipinitialspace=True))
        names = [cell.strip().lower() for cell in cells]
        if "time" in names and ("claimed" in names or "model" in names):
            self._header = names
            return {}
        if not self._header:
            raise ValueError(f"it is no record and no header; {_NEEDS}")
        return dict(zip(self._header, cells, strict=False))


def _claim_in(record: Any) -> Claim | None:
    if not isinstance(record, dict):
        raise ValueError(f"it is no record; {_NEEDS}")
    is_plain = "claimed" in record
    if not is_plain and "model" not in record:
        # rtl_433 also logs its tuning and its statistics.
        if record and not record.keys() & {"src", "frames", "center_frequency", "msg"}:
            raise ValueError(f"it has no claimed; {_NEEDS}")
        return None
    if not (identity := text(record["claimed"]) if is_plain else identity_of(record)):
        return None
    written = str(record.get("time", "")).strip()
    if written.startswith("@"):
        return Claim(float(written.strip("@s")), identity, not is_plain, 0.0, EXACT_S)
    try:
        time = _seconds(written, local=not is_plain)
    except ValueError as error:
        raise ValueError(f"its time {written!r} {error}") from None
    return Claim(
        time, identity, not is_plain, float(time % 1 == 0 and time > EARLIEST_DATE), CLOCKED_S
    )


def _seconds(written: str, local: bool) -> float:
    if local and _LOCAL_TIME.fullmatch(written):  # rtl_433 writes the local time, with no zone
        return datetime.fromisoformat(written).timestamp()
    if re.fullmatch(r"\d{1,8}([.,]\d*)?(e-\d+)?", written):
        return number(written.replace(",", "."))
    return moment(written)
