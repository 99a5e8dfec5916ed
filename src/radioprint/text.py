"""Keeping users' text as text in terminals, spreadsheets and file names."""

import hashlib
import re
import unicodedata
from datetime import UTC, datetime

_REORDERING = frozenset("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


def printable(text: str) -> str:
    """Spell out control characters, so that a terminal shows them instead of obeying them."""
    if text.isprintable():
        return text
    return "".join(ascii(char)[1:-1] if _is_control(char) else char for char in text)


def encodable(text: str) -> str:
    """Spell out the bytes of a file name that are not UTF-8, which JSON cannot hold."""
    return text.encode(errors="backslashreplace").decode()


def iso_time(seconds: float) -> str:
    """UTC in ISO 8601, with a fraction of a second only where there is one."""
    return datetime.fromtimestamp(seconds, UTC).isoformat().replace("+00:00", "Z")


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
