"""Keeping users' text as text in terminals, spreadsheets and file names."""

import hashlib
import re
import unicodedata
from datetime import UTC, datetime
from typing import TYPE_CHECKING, overload

if TYPE_CHECKING:
    import numpy as np

_REORDERING = frozenset("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


def printable(text: str) -> str:
    """Spell out control characters, so that a terminal shows them instead of obeying them."""
    if text.isprintable():
        return text
    return "".join(ascii(char)[1:-1] if _is_control(char) else char for char in text)


def encodable(text: str) -> str:
    """Spell out the bytes of a file name that are not UTF-8, which JSON cannot hold."""
    return text.encode(errors="backslashreplace").decode()


def device_name(name: object) -> str:
    """The one spelling of a name: composed Unicode (NFC), with no space around it."""
    return unicodedata.normalize("NFC", str(name)).strip()


@overload
def iso_time(seconds: float | None) -> str | None: ...
@overload
def iso_time(seconds: "np.ndarray") -> list[str | None]: ...
def iso_time(seconds: "float | np.ndarray | None") -> str | list[str | None] | None:
    """UTC in ISO 8601, or None for NaN and None.

    An array's times all have microseconds; a lone time has a fraction only where there is one.
    """
    import numpy as np  # the command line loads this module before it needs NumPy

    moments = np.rint(np.asarray(seconds, float) * 1e6).astype("datetime64[us]")
    text = np.datetime_as_string(moments, timezone="UTC")
    if text.ndim:
        return np.where(np.isnat(moments), np.array(None), text).tolist()
    return None if np.isnat(moments) else str(text).replace(".000000", "")


def utc_seconds(iso: str) -> float:
    """Read an ISO 8601 time, or raise `ValueError`. No zone means UTC."""
    before_leap = iso.replace(":59:60", ":59:59")
    moment = datetime.fromisoformat(before_leap)
    seconds = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    return seconds + (before_leap != iso)


def spreadsheet_safe(text: str) -> str:
    """Make a CSV cell that a spreadsheet will not run as a formula."""
    shown = printable(text)
    return f"'{shown}" if shown.lstrip().startswith(("=", "+", "-", "@")) else shown


def file_stem(name: str) -> str:
    """Make one harmless path component; different names give different stems."""
    stem = re.sub(r"[^\w-]", "_", name).lstrip("-")[:48]
    if stem == name:
        return stem
    return f"{stem}-{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:8]}".lstrip("-")


def _is_control(char: str) -> bool:
    return unicodedata.category(char) in ("Cc", "Cs", "Zl", "Zp") or char in _REORDERING
