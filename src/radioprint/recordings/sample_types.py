"""How samples are written as bytes, and how they become floats with full scale at 1."""

import re
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from radioprint.errors import InputError

_NAME = re.compile(r"([cr])(f32|f64|[siu]8|[siu]16|[siu]32)(_le|_be)?")
_BYTE_ZERO = 127.5  # an RTL-SDR, the usual source of unsigned bytes, idles between 127 and 128
_OTHER_NAMES = {
    "complex64": "cf32",
    "complex128": "cf64",
    "fc32": "cf32",
    "fc64": "cf64",
    "sc8": "cs8",
    "sc16": "cs16",
}


@dataclass(frozen=True)
class SampleType:
    """The number type of one component, and whether a sample is I and Q or one real value."""

    component: np.dtype
    is_complex: bool = True
    bits: int | None = None
    """Of a signed integer that leaves its upper bits unused."""

    @cached_property
    def name(self) -> str:
        """Such as ``cu8``, ``cs16``, ``cf32_be`` or ``rf64``."""
        if self == _SC16Q11:
            return "sc16q11"
        field = "c" if self.is_complex else "r"
        kind = self.component.kind.replace("i", "s")
        order = "_be" if self.component.str[0] == ">" else ""
        return f"{field}{kind}{8 * self.component.itemsize}{order}"

    @cached_property
    def bytes_per_sample(self) -> int:
        """Counting both I and Q."""
        return self.component.itemsize * (2 if self.is_complex else 1)

    @cached_property
    def rails(self) -> tuple[float, float] | None:
        """The least and greatest scaled component, where clipped samples lie; None for floats."""
        if not self._has_full_scale:
            return None
        if self.bits:
            return -1.0, 1 - 2.0 ** (1 - self.bits)
        limits = np.iinfo(self.component)
        least, greatest = self.scale(np.array([limits.min, limits.max], self.component))
        return float(least), float(greatest)

    @cached_property
    def _has_full_scale(self) -> bool:
        """No converter gives 64-bit integers; they are plain numbers, as floats are."""
        return self.component.kind != "f" and self.component.itemsize < 8

    def scale(self, components: np.ndarray) -> np.ndarray:
        """Return `components` as contiguous float32, without copying those that already are."""
        if not self._has_full_scale:
            if self.component.itemsize <= 4:
                return np.ascontiguousarray(components, np.float32)
            with np.errstate(over="ignore", invalid="ignore"):  # reported later, as not finite
                return np.ascontiguousarray(components, np.float32)
        bits = self.bits or 8 * self.component.itemsize
        full_scale = 2.0 ** (bits - 1)
        if self.component.kind == "u":
            zero = _BYTE_ZERO if bits == 8 else full_scale
            components = components - (np.float32(zero) if bits <= 16 else np.float64(zero))
        return np.multiply(components, 1 / full_scale, dtype=np.float32, order="C")

    def decode(self, data: bytes | bytearray | memoryview) -> np.ndarray:
        """Turn a whole number of interleaved I and Q samples into complex64."""
        if not self.is_complex:
            raise InputError(
                f"{self.name} is real-valued; a stream must hold I and Q, as cs16 does"
            )
        return self.scale(np.frombuffer(data, self.component)).view(np.complex64)


_SC16Q11 = SampleType(np.dtype("<i2"), bits=12)
"""bladeRF's, with full scale at 2048."""


@cache
def sample_type(name: str) -> SampleType:
    """Look up a name such as ``cu8``, or SigMF's ``ci16_le``. Little-endian unless ``_be``."""
    spelling = name.strip().lower()
    if spelling.replace("_", "") == "sc16q11":
        return _SC16Q11
    match = _NAME.fullmatch(_OTHER_NAMES.get(spelling, spelling))
    if not match:
        raise InputError(f"unknown sample type {name[:40]!r}; use cu8, cs8, cs16, cf32 or cf64")
    field, number, order = match.groups()
    code = f"{number[0].replace('s', 'i')}{int(number[1:]) // 8}"
    return SampleType(np.dtype((">" if order == "_be" else "<") + code), field == "c")
