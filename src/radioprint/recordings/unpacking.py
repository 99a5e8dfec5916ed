"""Compressed data, unpacked within the limits to a temporary file that is then read in slices."""

import struct
import tempfile
import weakref
import zipfile
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Protocol

from radioprint.recordings.input_file import InputFile
from radioprint.recordings.limits import CONTAINER_MEMBERS, most_expanded_bytes
from radioprint.recordings.stored import Extent

BLOCK_BYTES = 1 << 20


class _Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


class _TemporaryLocation(str):
    """The path of a file that is deleted once no array refers to it. Copies do not own it."""

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return str, (str(self),)


def check_expansion(file: InputFile, size: int) -> None:
    """Refuse a file that stands for `size` bytes, if that is out of all proportion to its own."""
    limit = most_expanded_bytes(file.extent.size)
    if size > limit:
        raise file.error(
            f"it expands past the limit of {limit >> 20} MiB for a file of its size; "
            "if it is a real recording, save it without compression"
        )


def check_members(file: InputFile, count: int) -> None:
    """Refuse a container of too many things."""
    if count > CONTAINER_MEMBERS:
        raise file.error(
            f"over the limit of {CONTAINER_MEMBERS:,} members; "
            "save the bursts as the rows of one array, or split the file"
        )


def blocks_of(stream: _Readable) -> Iterator[bytes]:
    """A stream's bytes, a block at a time."""
    return iter(partial(stream.read, BLOCK_BYTES), b"")


def unpack(file: InputFile, blocks: Iterable[bytes]) -> Extent:
    """Write the `blocks` that come out of `file` to a temporary file."""
    with tempfile.NamedTemporaryFile(prefix="radioprint-", delete=False, buffering=0) as handle:
        location = _TemporaryLocation(handle.name)
        weakref.finalize(location, Path(handle.name).unlink, missing_ok=True)
        for block in blocks:
            check_expansion(file, handle.tell() + len(block))
            try:
                if handle.write(block) < len(block):
                    raise OSError("no space left")
            except OSError as error:
                raise file.error(
                    f"it cannot be unpacked in {tempfile.gettempdir()} ({error}); "
                    "free some space, or set TMPDIR to a larger folder"
                ) from error
        return Extent(location, 0, handle.tell())


def zip_members(file: InputFile, archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    """The files in a zip, once their number, sizes and methods are known to be within bounds."""
    members = [member for member in archive.infolist() if not member.is_dir()]
    check_members(file, len(members))
    check_expansion(file, sum(member.file_size for member in members))
    if {member.compress_type for member in members} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
        raise file.error("it is compressed by an unusual method; zip it again with deflate")
    return members


def zip_extent(file: InputFile, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Extent:
    """Where a member's bytes lie: in the zip itself, unless they are compressed."""
    with archive.open(member) as stream:
        if member.compress_type != zipfile.ZIP_STORED:
            return unpack(file, blocks_of(stream))
    name_and_extra = struct.unpack(
        "<HH", Extent(file.location, member.header_offset + 26, 4).read()
    )
    offset = member.header_offset + 30 + sum(name_and_extra)
    return Extent(file.location, offset, min(member.file_size, file.extent.size - offset))
