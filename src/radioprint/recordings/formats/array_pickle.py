"""An allow-list unpickler for dicts and lists of NumPy arrays, which stay on disk.

Even the allowed NumPy names get stand-ins, because the array constructor alone can forge pointers.
"""

import math
import os
import pickle
import pickletools
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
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
    with file.path.open("rb") as handle:
        return _ArrayUnpickler(file, handle).load()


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


class _ArrayUnpickler(pickle._Unpickler):
    """Built on the Python unpickler: the C one loads every array and cannot be held to limits."""

    append: Callable[[Any], None]

    def __init__(self, file: InputFile, handle: BinaryIO) -> None:
        super().__init__(handle)
        self._file, self._handle, self._steps = file, handle, 0
        own: dict[str, Callable[[Any], object]] = {
            "FRAME": lambda _: handle.read(8),  # ignored, so that `handle` never reads ahead
            "EMPTY_DICT": lambda _: self.append(_TextKeyed()),
            "SHORT_BINBYTES": lambda _: self._leave_on_disk(size_bytes=1),
            "BINBYTES": lambda _: self._leave_on_disk(size_bytes=4),
            "BINBYTES8": lambda _: self._leave_on_disk(size_bytes=8),
            "BYTEARRAY8": lambda _: self._leave_on_disk(size_bytes=8),
        }
        table: dict[int, Callable[[Any], None]] = {}
        for opcode in pickletools.opcodes:
            code, name = ord(opcode.code), opcode.name
            load = self.dispatch[code] if _ALLOWED_INSTRUCTIONS.fullmatch(name) else own.get(name)
            table[code] = partial(self._step, name, load)
        self.dispatch = table  # type: ignore[misc]

    def find_class(self, module: str, name: str) -> Pickled:
        if not _ALLOWED_NAMES.fullmatch(f"{module}.{name}"):
            raise self._refusal(f"{module}.{name}"[:80])
        return Pickled(name)

    def _step(self, name: str, load: Callable[[Any], object] | None, _: object) -> None:
        self._steps += 1
        if self._steps > PICKLE_STEPS:
            raise self._file.error(f"over the limit of {PICKLE_STEPS:,} pickled items; split it")
        if load is None:
            raise self._refusal(f"the instruction {name}")
        load(self)

    def _leave_on_disk(self, size_bytes: int) -> None:
        size = int.from_bytes(self._handle.read(size_bytes), "little")
        self.append(Extent(self._file.location, self._handle.tell(), size))
        self._handle.seek(size, os.SEEK_CUR)

    def _refusal(self, what: str) -> InputError:
        return self._file.error(
            f"this pickle uses {what}, which is not allowed: only lists and arrays of protocol 3 "
            "or later are read, so that no code runs; save the samples as .npy"
        )
