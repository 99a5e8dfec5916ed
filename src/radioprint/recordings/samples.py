"""Stored arrays as complex samples: which axis is which, and the conversion of each slice."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from radioprint.errors import InputError
from radioprint.recordings.limits import LOADED_BYTES, LONE_ROW_SAMPLES
from radioprint.recordings.sample_types import SampleType
from radioprint.recordings.stored import Stored

_HILBERT_REACH = 127  # leaves the mirror image 80 dB down, except within 1% of the rate of 0 and ½


@dataclass(slots=True)
class StoredSamples:
    """A stored array seen as `Samples`, with time or bursts along its first axis."""

    stored: Stored
    sample_type: SampleType
    axes: tuple[int, ...]
    """The stored axes in the order bursts, time, I and Q; any left out has length 1."""
    shape: tuple[int, ...]

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: slice, /) -> np.ndarray:
        start, stop, step = index.indices(self.shape[0])
        if step != 1:
            return self[:][index]
        if stop <= start:
            return np.empty((0, *self.shape[1:]), np.complex64)
        if not self.sample_type.is_complex:
            return self._analytic(start, stop)
        block = self._block(start, stop)
        if block.dtype.kind == "c":
            block = np.ascontiguousarray(block).view(self.sample_type.component)
        return self.sample_type.scale(block).view(np.complex64).reshape(-1, *self.shape[1:])

    def _block(self, start: int, stop: int) -> np.ndarray:
        """Read rows or samples `start` to `stop`, flattened, in their stored number type."""
        stored, axes = self.stored, self.axes
        inner = self.shape[0] // stored.shape[axes[0]]  # above 1 where several axes count bursts
        first, last = start // inner, -(-stop // inner)
        index = [slice(None)] * len(stored.shape)
        index[axes[0]] = slice(first, last)
        order = axes + tuple(axis for axis in range(len(index)) if axis not in axes)
        block = stored[tuple(index)].transpose(order).reshape((last - first) * inner, -1)
        return block[start - first * inner : stop - first * inner]

    def _analytic(self, start: int, stop: int) -> np.ndarray:
        """Add the Hilbert transform as Q. A finite filter makes every slicing agree exactly."""
        from scipy.ndimage import convolve1d

        margin = _HILBERT_REACH if len(self.shape) == 1 else 0
        first, last = max(start - margin, 0), min(stop + margin, self.shape[0])
        real = self.sample_type.scale(self._block(first, last)).reshape(-1, *self.shape[1:])
        imaginary = convolve1d(real, _hilbert_taps(), mode="constant")
        iq = np.stack([real, imaginary], axis=-1).view(np.complex64)[..., 0]
        return iq[start - first : stop - first]


def samples_of(stored: Stored, name: str) -> StoredSamples:
    """Tell from an array's shape and number type how it holds its samples."""
    shape, dtype = stored.shape, stored.dtype
    if dtype.kind not in "cfiu":
        raise InputError(f"{name} holds {dtype}, not samples; give an array of complex numbers")
    if math.prod(shape) < 2:
        raise InputError(f"{name} is empty or a single number (shape {shape}); record it again")
    axes = [axis for axis, length in enumerate(shape) if length > 1]
    iq_axis = [] if dtype.kind == "c" else _iq_axis(shape, axes)
    *burst_axes, time_axis = (axis for axis in axes if axis not in iq_axis)
    if len(burst_axes) > 1 and not iq_axis:
        raise InputError(
            f"{name} has shape {shape}; save complex (samples,) or (bursts, samples), "
            "or real numbers with an axis of 2 for I and Q"
        )
    if not burst_axes and shape[0] == 1 and shape[time_axis] <= LONE_ROW_SAMPLES:
        burst_axes = [0]  # it may be one burst; that depends on the signal
    if burst_axes and math.prod(shape) // shape[burst_axes[0]] * dtype.itemsize > LOADED_BYTES:
        raise InputError(
            f"{name} has shape {shape}, with rows over the limit of {LOADED_BYTES >> 20} MiB; "
            "save each row as a recording of its own"
        )
    rows = (math.prod(shape[axis] for axis in burst_axes),) if burst_axes else ()
    component = np.empty(0, dtype).real.dtype
    kind = SampleType(component, is_complex=dtype.kind == "c" or bool(iq_axis))
    return StoredSamples(
        stored, kind, (*burst_axes, time_axis, *iq_axis), (*rows, shape[time_axis])
    )


def _iq_axis(shape: tuple[int, ...], axes: list[int]) -> list[int]:
    """The axis that holds I and Q, in a list that is empty for a real-valued signal."""
    return [axis for axis in axes[::-1] if shape[axis] == 2][:1] if len(axes) > 1 else []


@cache
def _hilbert_taps() -> np.ndarray:
    lags = np.arange(-_HILBERT_REACH, _HILBERT_REACH + 1)
    ideal = np.divide(2 / np.pi, lags, out=np.zeros(len(lags)), where=lags % 2 == 1)
    return ideal * np.kaiser(len(lags), 8.0)
