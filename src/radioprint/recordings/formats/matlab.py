"""The arrays in a MAT file.

Version 7.3 is HDF5, which h5py reads. Versions 5 to 7 are indexed here, because one damaged byte
can make `scipy.io.loadmat` crash the interpreter, and it inflates and loads every variable whole.
"""

import math
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

import numpy as np

from radioprint.recordings.input_file import InputFile
from radioprint.recordings.members import Member, Members, check_depth, text_member
from radioprint.recordings.stored import Extent, FileArray, Stored
from radioprint.recordings.unpacking import BLOCK_BYTES, check_members, unpack
from radioprint.recordings.views import Converted, Paired

_HEADER_BYTES = 128
_BYTE_ORDERS = {b"\x00\x01IM": "<", b"\x01\x00MI": ">"}
_VERSION_7_3 = b"\x00\x02IM"
_MATRIX, _COMPRESSED = 14, 15
_CELL, _STRUCT, _CHAR = 1, 2, 4
_ENCODINGS = {2: "latin-1", 4: "utf-16", 16: "utf-8", 17: "utf-16", 18: "utf-32"}
_LOGICAL, _COMPLEX = 0x200, 0x800
_STORAGE = {
    1: "i1",
    2: "u1",
    3: "i2",
    4: "u2",
    5: "i4",
    6: "u4",
    7: "f4",
    9: "f8",
    12: "i8",
    13: "u8",
}
_CLASSES = dict(enumerate(("f8", "f4", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"), start=6))
_MOST_HEADER_BYTES = 1 << 20


class _Element(NamedTuple):
    kind: int
    body: Extent

    def read(self) -> bytes:
        """The body of an element that describes an array: its flags, shape or names."""
        if self.body.size > _MOST_HEADER_BYTES:
            raise ValueError("an oversized array header")
        return self.body.read()


@contextmanager
def mat_members(file: InputFile) -> Iterator[Members]:
    """The arrays of numbers in `file`, which can be opened within the block."""
    with file.parsed_as("a MAT file"):
        version = Extent(file.location, _HEADER_BYTES - 4, 4).read()
        if version == _VERSION_7_3:
            from radioprint.recordings.formats.hdf5 import hdf5_members

            with hdf5_members(file, from_matlab=True) as members:
                yield members
        elif version in _BYTE_ORDERS:
            yield dict(_Index(file, _BYTE_ORDERS[version]).variables())
        else:
            raise file.error("it has no MAT header of version 5 or later; save it with -v7")


class _Index:
    """Finds where each array lies. Every part of the file is an element: type, size, body."""

    def __init__(self, file: InputFile, order: str) -> None:
        self.file = file
        self.order = order
        self.count = 0

    def variables(self) -> Iterator[tuple[str, Member]]:
        body = Extent(self.file.location, _HEADER_BYTES, self.file.extent.size - _HEADER_BYTES)
        packed = []
        for element in self._elements(body):
            if element.kind == _COMPRESSED:
                packed.append(element.body)
                check_members(self.file, len(packed))
            else:
                yield from self._matrix(element, "", depth=0)
        if packed:
            for element in self._elements(unpack(self.file, _inflated(packed))):
                yield from self._matrix(element, "", depth=0)

    def _elements(self, extent: Extent) -> Iterator[_Element]:
        location, offset, end = extent.location, extent.offset, extent.offset + extent.size
        while offset < end:
            kind, size = struct.unpack(self.order + "II", Extent(location, offset, 8).read())
            if kind >> 16:  # up to four bytes share the tag's eight
                yield _Element(kind & 0xFFFF, Extent(location, offset + 4, min(kind >> 16, 4)))
                size = 0
            elif offset + 8 + size <= end:
                yield _Element(kind, Extent(location, offset + 8, size))
            else:
                raise EOFError("a variable is incomplete")
            offset += 8 + size + (0 if kind == _COMPRESSED else -size % 8)

    def _matrix(self, element: _Element, path: str, depth: int) -> Iterator[tuple[str, Member]]:
        self.count += 1
        check_members(self.file, self.count)
        check_depth(self.file, depth)
        if element.kind != _MATRIX or not element.body.size:
            return
        parts = self._elements(element.body)
        (flags,) = struct.unpack_from(self.order + "I", next(parts).read())
        if flags & 0xFF not in (_CELL, _STRUCT, _CHAR, *_CLASSES) or flags & _LOGICAL:
            return
        shape = tuple(np.frombuffer(next(parts).read(), self.order + "i4")[:32].tolist())
        name = _text(next(parts).read()) or path
        if flags & 0xFF == _CHAR:
            if math.prod(shape):
                yield name, text_member(partial(self._characters, next(parts), shape), shape[0])
            return
        if flags & 0xFF in _CLASSES:
            if name:  # the one without a name is MATLAB's own workspace
                yield name, Member.of(self._numbers(parts, shape, flags))
            return
        fields = self._fields(parts) if flags & 0xFF == _STRUCT else [""]
        for number, child in enumerate(parts):
            item, field = divmod(number, len(fields))
            steps = (name, str(item + 1) if math.prod(shape) > 1 else "", fields[field])
            yield from self._matrix(child, "/".join(filter(None, steps)), depth + 1)

    def _fields(self, parts: Iterator[_Element]) -> list[str]:
        (width,) = struct.unpack(self.order + "I", next(parts).read())
        names = next(parts).read()
        return [_text(names[start : start + width]) for start in range(0, len(names), width or 1)]

    def _characters(self, element: _Element, shape: tuple[int, ...]) -> np.ndarray:
        encoding = _ENCODINGS[element.kind]
        if encoding in ("utf-16", "utf-32"):
            encoding += "-le" if self.order == "<" else "-be"
        units = element.body.read().decode(encoding, "replace").encode("utf-16-le")
        return np.frombuffer(units, "<u2").reshape(shape[0], -1, order="F")

    def _numbers(self, parts: Iterator[_Element], shape: tuple[int, ...], flags: int) -> Stored:
        def component() -> Stored:
            # MATLAB stores doubles that are whole numbers in the smallest integer that holds them.
            kind, body = next(parts)
            stored = FileArray.within(body, np.dtype(self.order + _STORAGE[kind]), shape, "F")
            return Converted(stored, np.dtype(_CLASSES[flags & 0xFF]))

        return Paired(component(), component()) if flags & _COMPLEX else component()


def _inflated(extents: list[Extent]) -> Iterator[bytes]:
    for location, offset, size in extents:
        inflater = zlib.decompressobj()
        for start in range(0, size, BLOCK_BYTES):
            pending = Extent(location, offset + start, min(BLOCK_BYTES, size - start)).read()
            while pending and not inflater.eof:
                yield inflater.decompress(pending, BLOCK_BYTES)
                pending = inflater.unconsumed_tail
        yield inflater.flush()


def _text(padded: bytes) -> str:
    return padded.partition(b"\0")[0].decode("latin-1")
