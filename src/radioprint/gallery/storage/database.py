"""The SQLite file behind a gallery: transactions, creation and what can go wrong with them."""

import os
import sqlite3
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from radioprint.errors import GalleryError

FORMAT_VERSION = 2
_APPLICATION_ID = int.from_bytes(b"RPRT")
_WAIT_S = 600.0
_TABLES = (
    "CREATE TABLE parts (key TEXT PRIMARY KEY, checksum INTEGER NOT NULL, data BLOB NOT NULL)",
    "CREATE TABLE devices (key TEXT PRIMARY KEY, checksum INTEGER NOT NULL, data BLOB NOT NULL)",
)


class CreatedMeanwhileError(GalleryError):
    """Another writer made the gallery first."""


class DamageError(Exception):
    """Stored bytes are not what was written; a transaction reports it as a `GalleryError`."""


@contextmanager
def transaction(path: Path, *, write: bool = False) -> Iterator[sqlite3.Connection]:
    """One consistent view of a gallery. A writer waits for others, and commits all or nothing."""
    _check_kind(path)
    with _explained(path), closing(_connect(path, "rw")) as connection:
        connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        _check_format(path, connection)
        yield connection
        connection.execute("COMMIT")


@contextmanager
def creation(path: Path) -> Iterator[sqlite3.Connection]:
    """Fill a new gallery, which appears under its name only when it is whole."""
    draft = path.with_name(f".{uuid.uuid4().hex}.gallery-draft")
    try:
        with _explained(path), closing(_connect(draft, "rwc")) as connection:
            connection.execute("PRAGMA auto_vacuum = FULL")
            connection.execute("BEGIN")
            connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
            connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
            for table in _TABLES:
                connection.execute(table)
            yield connection
            connection.execute("COMMIT")
        _publish(draft, path)
    finally:
        draft.unlink(missing_ok=True)
        Path(f"{draft}-journal").unlink(missing_ok=True)


def is_gallery(path: Path) -> bool:
    """Whether a file begins as a gallery does."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(72)[68:] == _APPLICATION_ID.to_bytes(4)


def check_writable(path: Path) -> None:
    """Refuse before any long work what could not be saved after it."""
    folder = path.absolute().parent
    if not folder.is_dir():
        raise GalleryError(f"{path}: the folder {folder} does not exist; create it first")
    if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise GalleryError(f"{path} cannot be written; check the permissions of it and its folder")


def _publish(draft: Path, path: Path) -> None:
    # A journal that a deleted gallery left behind would be played back into the new one.
    if not path.exists():
        Path(f"{path}-journal").unlink(missing_ok=True)
    try:
        os.link(draft, path.resolve())  # unlike a rename, this never replaces another's gallery
    except OSError:
        if path.exists():
            raise CreatedMeanwhileError(f"{path} was created by another command") from None
        draft.rename(path)  # FAT has no links


def _connect(path: Path, mode: str) -> sqlite3.Connection:
    uri = f"{path.absolute().as_uri()}?mode={mode}"
    connection = sqlite3.connect(uri, uri=True, timeout=_WAIT_S, isolation_level=None)
    connection.execute("PRAGMA trusted_schema = OFF")
    connection.execute("PRAGMA secure_delete = ON")
    return connection


def _check_kind(path: Path) -> None:
    if not path.exists():
        raise GalleryError(f"{path}: no such gallery; `radioprint enroll` creates one")
    if not path.is_file():
        raise _not_a_gallery(path)


def _check_format(path: Path, connection: sqlite3.Connection) -> None:
    if connection.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        raise _not_a_gallery(path)
    version = connection.execute("PRAGMA user_version").fetchone()[0]
    if version > FORMAT_VERSION:
        raise GalleryError(
            f"{path} has gallery format {version}, newer than this radioprint reads "
            f"({FORMAT_VERSION}); upgrade radioprint"
        )
    # A view or trigger in someone else's file could run for ever.
    schema = connection.execute("SELECT sql FROM sqlite_master WHERE sql IS NOT NULL")
    if version < 1 or {sql for (sql,) in schema} != set(_TABLES):
        raise DamageError("its tables are not a gallery's")


def _not_a_gallery(path: Path) -> GalleryError:
    return GalleryError(
        f"{path} is not a radioprint gallery, or its start is damaged; the first argument names "
        "a gallery file, and `radioprint enroll` creates one under a new name"
    )


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, DamageError) as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code == sqlite3.SQLITE_NOTADB:
            raise _not_a_gallery(path) from None
        advice = {
            sqlite3.SQLITE_FULL: "free some disk space",
            sqlite3.SQLITE_IOERR: "check that the disk is not full",
            sqlite3.SQLITE_BUSY: "wait for the other command that is using it",
            sqlite3.SQLITE_READONLY: "check the permissions of it and its folder",
            sqlite3.SQLITE_CANTOPEN: "check the permissions of it and its folder",
        }.get(code)
        if advice:
            raise GalleryError(f"{path}: {error}; it is unchanged; {advice}") from None
        raise GalleryError(
            f"{path} is damaged ({error}); restore a backup, or enroll into a new file"
        ) from None
