"""An allow-list unpickler for dicts and lists of NumPy arrays, which stay on disk.

Even the allowed NumPy names get stand-ins, because the array constructor alone can forge pointers.
"""

import io
import math
import os
import pickle
import pickletools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np

from radioprint.errors import InputError
from radioprint.recordings.input_file import InputFile
from radioprint.recordings.limits import CONTAINER_MEMBERS, PICKLE_STEPS
from radioprint.recordings.stored import Extent, FileArray, whole

_ALLOWED_NAMES = re.compile(
    r"numpy\.(ndarray|dtype)"
    r"|numpy\._?core\.(multiarray\.(_reconstruct|scalar)|numeric\._frombuffer)"
)
_ALLOWED_INSTRUCTIONS = re.compile(
    r"PROTO|STOP|MARK|MEMOIZE|(LONG_)?BIN(PUT|GET)|(STACK_)?GLOBAL|REDUCE|BUILD"
    r"|NONE|NEW(TRUE|FALSE)|BININT\d?|LONG1|BINFLOAT|(SHORT_)?BINUNICODE8?"
    r"|EMPTY_(LIST|TUPLE)|TUPLE\d?|APPENDS?|SETITEMS?"
)
_SIZE_BYTES = {
    pickle.SHORT_BINBYTES: 1,
    pickle.BINBYTES: 4,
    pickle.BINBYTES8: 8,
    pickle.BYTEARRAY8: 8,
}
_PLAIN_TYPE = re.compile(r"[biufcU]\d{1,3}")
_MOST_ARGUMENTS = 4


@dataclass
class Pickled:
    """Stands for an allowed NumPy name, or for what calling it would make."""

    name: str
    arguments: Any = None
    state: Any = None

    def __call__(self, *arguments: Any) -> "Pickled":
        if len(arguments) > _MOST_ARGUMENTS:
            raise ValueError("a call that NumPy never writes")
        return Pickled(self.name, arguments)

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def array(self) -> FileArray:
        """The array or scalar that this stands for."""
        if self.name == "_frombuffer":
            data, kind, shape, order = self.arguments
        elif self.name == "scalar":
            (kind, data), shape, order = self.arguments, (), "C"
        else:
            _, shape, kind, is_fortran, data = self.state
            order = "CF"[is_fortran]
        is_plain = isinstance(data, Extent) and all(type(length) is int for length in shape)
        if not is_plain or len(shape) > 32 or not _PLAIN_TYPE.fullmatch(kind.arguments[0]):
            raise ValueError("an array of Python objects")
        dtype = np.dtype(kind.arguments[0]).newbyteorder(">" if kind.state[1] == ">" else "<")
        return FileArray.within(data, dtype, tuple(shape), order)


def load_pickle(file: InputFile) -> Any:
    """Unpickle dicts, lists, tuples, text and numbers, with a `Pickled` for each NumPy object."""
    instructions = io.BytesIO()
    with file.path.open("rb") as handle:
        instructions.writelines(_screened(file, handle))
    instructions.seek(0)
    return _Unpickler(file, instructions).load()


def plain(value: Any) -> Any:
    """A small NumPy scalar or vector as a Python value or list; anything else as it is."""
    if not isinstance(value, Pickled):
        return value
    array = value.array()
    if math.prod(max(length, 1) for length in array.shape) > CONTAINER_MEMBERS:
        raise ValueError("an oversized list")
    return whole(array).tolist()


class _TextKeyed(dict[str, Any]):
    """Drops any other key: hashing a deeply nested tuple crashes the interpreter."""

    __slots__ = ()

    def __setitem__(self, key: Any, value: Any) -> None:
        if isinstance(key, str):
            super().__setitem__(key, value)


class _Unpickler(pickle.Unpickler):
    """Loads what `_screened` passes."""

    def __init__(self, file: InputFile, instructions: BinaryIO) -> None:
        super().__init__(instructions)
        self._file = file

    def find_class(self, module: str, name: str) -> Pickled:
        if not _ALLOWED_NAMES.fullmatch(f"{module}.{name}"):
            raise _refusal(self._file, f"{module}.{name}"[:80])
        return Pickled(name)

    def persistent_load(self, stand_in: str) -> object:
        if stand_in == "dict":
            return _TextKeyed()
        return Extent(self._file.location, *map(int, stand_in.split()))


def _screened(file: InputFile, handle: io.BufferedReader) -> Iterator[bytes]:
    """The pickle's instructions, with a persistent ID in place of each dict and run of bytes."""
    opcodes = pickletools.genops(handle)
    for step in range(PICKLE_STEPS):
        first = handle.tell()
        if size_bytes := _SIZE_BYTES.get(handle.peek(1)[:1]):
            size = int.from_bytes(handle.read(1 + size_bytes)[1:], "little")
            yield pickle.PERSID + b"%d %d\n" % (handle.tell(), size)
            handle.seek(size, os.SEEK_CUR)
            continue
        opcode, argument, _ = next(opcodes)
        if opcode.name == "EMPTY_DICT":
            yield pickle.PERSID + b"dict\n"
        elif opcode.name == "LONG_BINPUT" and int(argument or 0) > step:
            raise ValueError("a memo that would take gigabytes")
        elif _ALLOWED_INSTRUCTIONS.fullmatch(opcode.name):
            size = handle.tell() - first
            handle.seek(first)
            yield handle.read(size)
        elif opcode.name != "FRAME":  # its length no longer holds, and nothing needs it
            raise _refusal(file, f"the instruction {opcode.name}")
        if opcode.name == "STOP":
            return
    raise file.error(f"over the limit of {PICKLE_STEPS:,} pickled items; split it")


def _refusal(file: InputFile, what: str) -> InputError:
    return file.error(
        f"this pickle uses {what}, which is not allowed: only lists and arrays of protocol 3 "
        "or later are read, so that no code runs; save the samples as .npy"
    )
