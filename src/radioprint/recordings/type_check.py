"""Telling from a few kilobytes that samples are not of the type that they are said to be.

Each test looks for what only misread bytes do, so silence, padding, noiseless data and any
scale pass. Where the bytes prove nothing, the declared type stands.
"""

import numpy as np

from radioprint.errors import InputError
from radioprint.recordings.input_file import InputFile
from radioprint.recordings.sample_types import SampleType, sample_type
from radioprint.recordings.stored import Extent
from radioprint.text import printable

_PROBES = 16
_PROBE_BYTES = 2048
_LEAST_BYTES = 256
_FLOATS = ("cf32", "cf64", "cf32_be", "cf64_be")
_TEXT_BYTES = b"\t\r\n" + bytes(range(0x20, 0x7F))
_USUAL_TOP_BYTES = bytes(byte for byte in range(256) if 0x24 <= byte & 0x7F < 0x5C)
"""The sign and exponent byte of a float32 between 1e-16 and 1e17."""


def probe(extent: Extent) -> bytes:
    """A small file whole, or stretches from all over a large one, each aligned to 16 bytes."""
    with open(extent.location, "rb", buffering=0) as handle:  # noqa: PTH123 - Path is slow
        if extent.size <= _PROBES * _PROBE_BYTES:
            handle.seek(extent.offset)
            return handle.read(extent.size // 16 * 16)
        stretches = []
        for number in range(_PROBES):
            handle.seek(extent.offset + extent.size // (16 * _PROBES) * 16 * number)
            stretches.append(handle.read(_PROBE_BYTES))
        return b"".join(stretches)


def check_type(file: InputFile, extent: Extent, declared: SampleType) -> None:
    """Refuse samples that are plainly not of the `declared` type, naming the likely one."""
    require_type(probe(extent), declared, file.shown)


def require_type(data: bytes, declared: SampleType, name: str) -> None:
    """`check_type` for bytes in hand, such as the first of a stream."""
    data = bytes(data[: min(len(data), _PROBES * _PROBE_BYTES) // 16 * 16])
    if len(data) >= _LEAST_BYTES and _is_misread(data, declared):
        advice = type_advice(data, declared)
        raise InputError(printable(f"{name}: its samples are not {declared.name}; {advice}"))


def type_advice(data: bytes, ruled_out: SampleType | None = None) -> str:
    """Which ``--dtype`` to give for these bytes."""
    if is_text(data):
        return "it is text, so fetch the recording again, or save its numbers as .npy"
    name = likely_type(data)
    if name is None or (ruled_out and sample_type(name).component == ruled_out.component):
        return "if it is raw IQ, give its type with --dtype: cu8, cs8, cs16, cf32 or cf64"
    spelled = {"cf32": " (complex64)", "cf64": " (complex128)"}.get(name, "")
    return f"they look like {name}{spelled}, so try --dtype {name}"


def likely_type(data: bytes) -> str | None:
    """The best guess at the type of these bytes, if they resemble any."""
    if len(data) < _LEAST_BYTES:
        return None
    for name in _FLOATS:
        if _looks_like_floats(data, sample_type(name).component):
            return name
    octets = np.frombuffer(data, np.uint8)
    # How far even and odd bytes lie from a signed zero: 64 on average for random bytes.
    even, odd = np.abs(octets.view(np.int8).astype(int)).reshape(-1, 2).mean(axis=0)
    if min(even, odd) > 72:
        return "cu8"
    if odd < 0.7 * even or not octets[::2].any():
        return "cs16" if odd else None
    return "cs8" if max(even, odd) < 56 else None


def _is_misread(data: bytes, declared: SampleType) -> bool:
    component = declared.component
    if is_text(data):
        return True
    if component == "<f4" and _is_everyday_float32(data):
        return False
    if component.kind == "f":
        widths = (np.dtype(f"{component.str[0]}f{size}") for size in (4, 8))
        likely = next((width for width in widths if _looks_like_floats(data, width)), component)
        return likely != component or _is_wild(data, component)
    if component.itemsize > 2:
        return False
    return (
        any(_looks_like_floats(data, np.dtype(code)) for code in ("<f4", "<f8"))
        or all(map(_straddles_the_wrap, np.frombuffer(data, component).reshape(-1, 2).T))
        or (declared.is_complex and _has_other_width(data, component))
    )


def _is_everyday_float32(data: bytes) -> bool:
    """A test in microseconds that settles nearly every file of a large folder."""
    top_bytes = data[3::4]
    return not top_bytes.translate(None, _USUAL_TOP_BYTES + b"\0\x80") and any(top_bytes[::2])


def _magnitudes(data: bytes, component: np.dtype) -> np.ndarray:
    return np.abs(np.frombuffer(data, component))


def _is_wild(data: bytes, component: np.dtype) -> bool:
    """Other bytes read as floats leap between vast and minute, 36 powers of ten apart."""
    sizes = _magnitudes(data, component)
    vast, minute = ~(sizes <= 2.0**60), (sizes > 0) & (sizes < 2.0**-60)  # NaN counts as vast
    leaps = np.count_nonzero((vast[2:] & minute[:-2]) | (minute[2:] & vast[:-2]))
    return bool(leaps >= 3 and min(vast.sum(), minute.sum()) > 0.02 * np.count_nonzero(sizes))


def is_text(data: bytes) -> bool:
    """Such as an error page, saved in place of a download."""
    return (
        data.isascii()
        and b"\n" in data
        and not data.translate(None, _TEXT_BYTES)
        and len(set(data)) > 10
    )


def _looks_like_floats(data: bytes, component: np.dtype) -> bool:
    """Floats have a top byte that hardly varies, above digits that are random or unused."""
    sizes = _magnitudes(data, component)
    everyday = np.count_nonzero((sizes > 2.0**-48) & (sizes < 2.0**34))
    if everyday < max(0.98 * np.count_nonzero(sizes), 32):
        return False
    octets = np.frombuffer(data, np.uint8).reshape(-1, 2, component.itemsize)[:, 0]
    top_first = octets if component.str[0] == ">" else octets[:, ::-1]
    if _variety(top_first[:, 1]) < 8:
        return False
    if component.itemsize == 8 and not (top_first[:, 4] & 0x40).any():
        # No digits in the low word: a converter's integers, unless it is float32 with I near 0.
        return not (top_first[:, 3] & 0xF).any()
    return _variety(top_first[:, 2] >> 4) >= 14 or not top_first[:, -1].any()


def _straddles_the_wrap(values: np.ndarray) -> bool:
    """With the wrong signedness, quiet samples lie on both rails and none near zero.

    Clipping also fills the rails, but as a spike, and leaves some values near zero.
    """
    top_bytes = values >> (8 * values.itemsize - 8)
    counts = np.bincount(
        top_bytes + (np.int16(128) if values.dtype.kind == "i" else 0), minlength=256
    )
    beside_rails = counts[2:8].sum() + counts[-8:-2].sum()
    further_in = counts[8:14].sum() + counts[-14:-8].sum()
    return bool(
        min(counts[:4].min(), counts[-4:].min()) > 0
        and counts[[0, -1]].sum() < 4 * counts[[1, -2]].sum()
        and beside_rails > max(3 * counts[96:160].sum(), 0.7 * further_in, 0.04 * len(top_bytes))
    )


def _has_other_width(data: bytes, component: np.dtype) -> bool:
    """Whether 8-bit samples are really 16-bit ones, or the reverse."""
    low, high = np.frombuffer(data, np.int8).astype(int).reshape(-1, 2).T
    loud = (high > 0) & (high < 127) | (high < -1) & (high > -128)  # neither quiet nor clipped
    if component.itemsize == 1:
        return _extends_the_sign(low, high) or _is_random_below_small(low[loud], high[loud])
    # The low byte of a loud 16-bit sample is random; an 8-bit I is seldom near full scale.
    low, high = low[loud] + 128, high[loud] + 128
    beyond_8_bits = _variety(high << 8 | low) > 256
    is_varied = beyond_8_bits and min(_variety(low), _variety(high)) >= 20
    return bool(component.str[0] == "<" and is_varied and np.mean(np.abs(low - 128) > 96) < 0.05)


def _extends_the_sign(low: np.ndarray, high: np.ndarray) -> bool:
    """As the high byte of a quiet 16-bit sample does."""
    sides = (high[low < 0] == -1, high[low > 0] == 0)
    return _variety(low + 128) >= 8 and all(len(side) >= 50 and side.mean() > 0.8 for side in sides)


def _is_random_below_small(low: np.ndarray, high: np.ndarray) -> bool:
    """As the low byte of a loud 16-bit sample is, below a high byte far from full scale."""
    counts = np.bincount((low + 128) >> 4, minlength=16)
    is_even = counts.min() > max(0.4 * counts.mean(), 8) and counts.max() < 1.7 * counts.mean()
    return bool(is_even and np.abs(high).mean() < 36 and abs(low[1:] @ low[:-1]) < 0.2 * low @ low)


def _variety(values: np.ndarray) -> int:
    """The number of different values, which must not be negative."""
    return int(np.count_nonzero(np.bincount(values)))
