"""Nested JSON values and numeric arrays as one run of bytes, with nothing in it that can run."""

import math
from typing import Any

import numpy as np
import orjson

_TYPES = ("<f4", "<f8", "<i8", "<u8", "|u1", "|b1")
_ARRAY = "\0array"  # no name or identity can hold this character


def pack(value: Any) -> bytes:
    """A length, that much JSON, then the arrays to which the JSON points."""
    body = bytearray()

    def pointer(array: Any) -> dict[str, list[Any]]:
        stored = np.asarray(array, array.dtype.newbyteorder("<"))
        place = [stored.dtype.str, stored.shape, len(body)]
        body.extend(stored.tobytes() + bytes(-stored.nbytes % 8))
        return {_ARRAY: place}

    header = orjson.dumps(value, default=pointer, option=orjson.OPT_PASSTHROUGH_DATACLASS)
    header += b" " * (-len(header) % 8)
    return len(header).to_bytes(8, "little") + header + body


def unpack(data: bytes) -> Any:
    """Undo `pack`; the arrays are read-only views of `data`."""
    body = 8 + int.from_bytes(data[:8], "little")

    def restored(value: Any) -> Any:
        if isinstance(value, list):
            return [restored(item) for item in value]
        if not isinstance(value, dict):
            return value
        if _ARRAY not in value:
            return {key: restored(item) for key, item in value.items()}
        kind, shape, offset = value[_ARRAY]
        if kind not in _TYPES:
            raise ValueError(f"an array of type {kind}")
        return np.frombuffer(data, kind, math.prod(shape), body + offset).reshape(shape)

    return restored(orjson.loads(data[8:body]))
