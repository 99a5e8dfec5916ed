"""An allow-list unpickler for dicts and lists of NumPy arrays.

It imports and calls nothing that a file names. Python's own unpickler cannot be made that safe,
because NumPy's array constructor alone can forge pointers. Arrays also stay on disk this way.
"""

import math
import pickletools
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from radioprint.errors import InputError
from radioprint.recordings.input_file import InputFile
from radioprint.recordings.limits import CONTAINER_MEMBERS, PICKLE_STEPS
from radioprint.recordings.stored import Extent, FileArray, whole

_ALLOWED = re.compile(
    r"numpy (ndarray|dtype)"
    r"|numpy\._?core\.multiarray (_reconstruct|scalar)"
    r"|numpy\._?core\.numeric (_frombuffer)"
)
_PLAIN_TYPE = re.compile(r"[biufcU]\d{1,3}")
_LITERALS = re.compile(r"BININT\d?|LONG1|BINFLOAT|(SHORT_)?BINUNICODE8?")
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False, "EMPTY_TUPLE": ()}
_MARK = object()


@dataclass
class Pickled:
    """Stands for an allowed NumPy name, or for what calling it would make."""

    name: str
    arguments: Any = None
    state: Any = None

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
    machine = _Machine(file)
    with file.path.open("rb") as handle:
        for step, (opcode, argument, _) in enumerate(pickletools.genops(handle)):
            if step > PICKLE_STEPS:
                raise file.error(f"over the limit of {PICKLE_STEPS:,} pickled items; split it")
            if isinstance(argument, bytes | bytearray):
                size = len(argument)
                machine.stack.append(Extent(file.location, handle.tell() - size, size))
            else:
                machine.run(opcode.name, argument)
    return machine.stack.pop()


def plain(value: Any) -> Any:
    """A small NumPy scalar or vector as a Python value or list; anything else as it is."""
    if not isinstance(value, Pickled):
        return value
    array = value.array()
    if math.prod(max(length, 1) for length in array.shape) > CONTAINER_MEMBERS:
        raise ValueError("an oversized list")
    return whole(array).tolist()


class _Machine:
    """The part of pickle's stack machine that protocols 3 to 5 use for such data."""

    def __init__(self, file: InputFile) -> None:
        self.file = file
        self.stack: list[Any] = []
        self.memo: dict[int, Any] = {}

    def run(self, opcode: str, argument: Any) -> None:
        stack = self.stack
        match opcode:
            case "BINPUT" | "LONG_BINPUT" | "MEMOIZE":
                self.memo[len(self.memo) if argument is None else argument] = stack[-1]
            case "BINGET" | "LONG_BINGET":
                stack.append(self.memo[argument])
            case "MARK":
                stack.append(_MARK)
            case "EMPTY_LIST" | "EMPTY_DICT":
                stack.append([] if opcode == "EMPTY_LIST" else {})
            case "TUPLE" | "TUPLE1" | "TUPLE2" | "TUPLE3":
                stack.append(tuple(self._pop(int(opcode[5:] or 0))))
            case "APPEND" | "APPENDS":
                items = self._pop(1 if opcode == "APPEND" else 0)
                stack[-1].extend(items)
            case "SETITEM" | "SETITEMS":
                items = self._pop(2 if opcode == "SETITEM" else 0)
                pairs = zip(items[::2], items[1::2], strict=True)
                stack[-1].update((key, value) for key, value in pairs if isinstance(key, str))
            case "GLOBAL" | "STACK_GLOBAL":
                stack.append(self._allowed(argument or " ".join(self._pop(2))))
            case "REDUCE":
                callee, arguments = self._pop(2)
                stack.append(Pickled(callee.name, arguments))
            case "BUILD":
                target, target.state = self._pop(2)
                stack.append(target)
            case "PROTO" | "FRAME" | "STOP" | "READONLY_BUFFER":
                pass
            case _ if opcode in _CONSTANTS or _LITERALS.fullmatch(opcode):
                stack.append(_CONSTANTS.get(opcode, argument))
            case _:
                raise self._refusal(f"the instruction {opcode}")

    def _pop(self, count: int) -> list[Any]:
        """The top `count` items, or with 0 all those above the last mark."""
        if count:
            return [self.stack.pop() for _ in range(count)][::-1]
        items = []
        while (item := self.stack.pop()) is not _MARK:
            items.append(item)
        return items[::-1]

    def _allowed(self, module_and_name: str) -> Pickled:
        if not _ALLOWED.fullmatch(module_and_name):
            raise self._refusal(module_and_name.replace(" ", ".")[:80])
        return Pickled(module_and_name.partition(" ")[2])

    def _refusal(self, what: str) -> InputError:
        return self.file.error(
            f"this pickle uses {what}, which is not allowed: only lists and arrays of protocol 3 "
            "or later are read, so that no code runs; save the samples as .npy"
        )
