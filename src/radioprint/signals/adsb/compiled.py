"""How this package's sample-rate loops are compiled."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

_Function = TypeVar("_Function", bound=Callable[..., Any])
_SOURCES = zlib.crc32(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py")))))


class _Cache(FunctionCache):
    """Numba's cache on disk, with two changes."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Numba would first import all that compiling needs, a third of a short run's time.
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        # Numba watches a function's own file, but not those of the functions that it calls.
        return *super()._index_key(sig, codegen), _SOURCES


def compiled(function: _Function) -> _Function:
    """Compile at the first call, and keep the result for later processes."""
    dispatcher: Any = njit(nogil=True, fastmath=True, error_model="numpy")(function)
    dispatcher._cache = _Cache(function)
    return cast(_Function, dispatcher)


def read_only(iq: np.ndarray) -> np.ndarray:
    """The one kind of array that the loops take, so that no input makes them compile anew."""
    view = np.ascontiguousarray(iq, np.complex64).view()
    view.flags.writeable = False
    return view
