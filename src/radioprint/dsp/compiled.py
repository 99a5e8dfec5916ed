"""Compiling sample-rate loops with Numba, which is slow to import: `dsp` itself leaves this out."""

import inspect
import zlib
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit

_Function = TypeVar("_Function", bound=Callable[..., Any])
_jit = partial(njit, nogil=True, fastmath=True, error_model="numpy")


def compiled(function: _Function) -> _Function:
    """Compile at the first call, and keep the result for later processes if a folder allows it.

    The loop releases the GIL, and must be given no NaN or infinity.
    """
    # Numba watches a function's own file, but not those of the functions that it calls. It files
    # the result under this name, so a change in any of them starts afresh.
    function.__qualname__ += f"_{_checksum(Path(inspect.getfile(function)).parent):08x}"
    try:
        return cast(_Function, _jit(function, cache=True))
    except RuntimeError:  # no cache folder is writable
        return cast(_Function, _jit(function))


def read_only(iq: np.ndarray) -> np.ndarray:
    """The one kind of array that the loops take, so that no input makes them compile anew."""
    view = np.ascontiguousarray(iq, np.complex64).view()
    view.flags.writeable = False
    return view


@cache
def _checksum(package: Path) -> int:
    """Of the files with compiled functions, in a package and in this one."""
    files = sorted(package.glob("*.py")) + sorted(Path(__file__).parent.glob("*.py"))
    return zlib.crc32(
        b"".join(text for text in map(Path.read_bytes, files) if b"\n@compiled" in text)
    )
