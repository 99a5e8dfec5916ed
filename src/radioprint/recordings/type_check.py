"""Telling from a few kilobytes that samples are not of the type that they are said to be.

Each test looks for what only misread bytes do, so silence, padding, noiseless data and any
scale pass. Where the bytes prove nothing, the declared type stands.
"""

import numpy as np

from radioprint.recordings.input_file import InputFile
from radioprint.recordings.sample_types import SampleType, sample_type
from radioprint.recordings.stored import Extent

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
    data = probe(extent)
    if len(data) >= _LEAST_BYTES and _is_misread(data, declared):
        raise file.error(f"its samples are not {declared.name}; {type_advice(data, declared)}")


def type_advice(data: bytes, ruled_out: SampleType | None = None) -> str:
    """Which ``--dtype`` to give for these bytes."""
    if _is_text(data):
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
    if _is_text(data):
        return True
    if component == "<f4" and _is_everyday_float32(data):
        return False
    if component.kind == "f":
        other = np.dtype(f"{component.str[0]}f{12 - component.itemsize}")
        return _is_wild(data, component) or (
            _looks_like_floats(data, other) and not _looks_like_floats(data, component)
        )
    if component.itemsize > 2:
        return False
    return (
        any(_looks_like_floats(data, np.dtype(code)) for code in ("<f4", "<f8"))
        or _straddles_the_wrap(data, component)
        or (declared.is_complex and _has_other_width(data, component))
    )


def _is_everyday_float32(data: bytes) -> bool:
    """A test in microseconds that settles nearly every file of a large folder."""
    top_bytes = data[3::4]
    return not top_bytes.translate(None, _USUAL_TOP_BYTES + b"\0\x80") and any(top_bytes[::2])


def _magnitudes(data: bytes, component: np.dtype) -> np.ndarray:
    """Of the floats that are not zero; NaN counts as infinite."""
    with np.errstate(invalid="ignore"):
        values = np.abs(np.frombuffer(data, component))
        return np.where(np.isnan(values), np.inf, values)[values != 0]


def _is_wild(data: bytes, component: np.dtype) -> bool:
    """Other bytes read as floats are vast and minute side by side, 36 powers of ten apart."""
    sizes = _magnitudes(data, component)
    vast, minute = sizes > 2.0**60, sizes < 2.0**-60
    leaps = sum(
        np.count_nonzero((vast[lag:] & minute[:-lag]) | (minute[lag:] & vast[:-lag]))
        for lag in (1, 2)
    )
    return bool(leaps >= 3 and min(vast.mean(), minute.mean()) > 0.02)


def _is_text(data: bytes) -> bool:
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
    if everyday < max(0.98 * len(sizes), 32):
        return False
    octets = np.frombuffer(data, np.uint8).reshape(-1, 2, component.itemsize)[:, 0]
    top_first = octets if component.str[0] == ">" else octets[:, ::-1]
    random_digits = _variety(top_first[:, 2] >> 4) >= 14
    return _variety(top_first[:, 1]) >= 8 and (random_digits or not top_first[:, -1].any())


def _straddles_the_wrap(data: bytes, component: np.dtype) -> bool:
    """With the wrong signedness, quiet samples lie on both rails and none near zero.

    Clipping also fills the rails, but leaves the values beside them as rare as those near zero.
    """
    top_bytes = np.frombuffer(data, component) >> (8 * component.itemsize - 8)
    counts = np.bincount(top_bytes + (np.int16(128) if component.kind == "i" else 0), minlength=256)
    beside_rails = counts[2:8].sum() + counts[-8:-2].sum()
    further_in = counts[8:14].sum() + counts[-14:-8].sum()
    return bool(
        min(counts[:4].min(), counts[-4:].min()) > 0
        and beside_rails > max(20 * counts[122:134].sum(), 0.7 * further_in, 0.04 * len(top_bytes))
    )


def _has_other_width(data: bytes, component: np.dtype) -> bool:
    """In 16-bit samples the low bytes are random or follow the sign; in 8-bit ones, neither."""
    low, high = np.frombuffer(data, np.int8).astype(int).reshape(-1, 2).T
    if component.itemsize == 1:
        follows_sign = np.mean((high == low >> 7)[low != 0]) if _variety(low + 128) >= 8 else 0
        shares = np.bincount((low[high != 0] + 128) >> 4, minlength=16) / len(low)
        is_random = shares.min() > 0.4 * shares.mean() > 0.002 and np.abs(high).mean() < 24
        return bool(follows_sign > 0.9 or (is_random and _is_white(low)))
    if component.str[0] == ">":
        return False
    loud = (high > 0) | (high < -1)
    varied = min(_variety(low[loud] + 128), _variety(high[loud] + 128)) >= 12
    return bool(varied and loud.sum() >= 200 and np.mean(np.abs(low[loud]) > 96) < 0.05)


def _is_white(values: np.ndarray) -> bool:
    return bool(abs(values[1:] @ values[:-1]) < 0.2 * (values @ values))


def _variety(octets: np.ndarray) -> int:
    return int(np.count_nonzero(np.bincount(octets)))
