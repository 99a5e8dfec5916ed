"""Compiling sample-rate loops with Numba, which is not imported until one of them is called."""

import inspect
import logging
import threading
import zlib
from collections.abc import Callable
from functools import cache, update_wrapper
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np

logger = logging.getLogger(__name__)

_Function = TypeVar("_Function", bound=Callable[..., Any])
_OPTIONS: dict[str, Any] = {"nogil": True, "fastmath": True, "error_model": "numpy"}
_LOCK = threading.RLock()


def compiled(function: _Function) -> _Function:
    """Compile at the first call, and keep the result for later processes if a folder allows it.

    The loop releases the GIL, and must be given no NaN or infinity. It may call other such loops
    by their plain names.
    """
    return cast(_Function, update_wrapper(_Loop(function), function))


def read_only(iq: np.ndarray) -> np.ndarray:
    """The one kind of array that the loops take, so that no input makes them compile anew."""
    view = np.ascontiguousarray(iq, np.complex64).view()
    view.flags.writeable = False
    return view


class _Loop:
    def __init__(self, function: Any) -> None:
        self._function = function
        self._dispatcher: Any = None

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self.dispatcher()(*arguments, **named)

    def dispatcher(self) -> Any:
        with _LOCK:
            if self._dispatcher is None:
                self._dispatcher = _jit(self._function)
                # Numba looks up what a loop calls among the names of its module.
                names = self._function.__globals__
                loops = {name: each for name, each in names.items() if isinstance(each, _Loop)}
                names.update({name: each.dispatcher() for name, each in loops.items()})
            return self._dispatcher


def _jit(function: Any) -> Any:
    from numba import njit

    # Numba watches a function's own file, but not those of the functions that it calls. It files
    # the result under this name, so a change in any of them starts afresh.
    function.__qualname__ += f"_{_checksum(Path(inspect.getfile(function)).parent):08x}"
    try:
        return njit(function, cache=True, **_OPTIONS)
    except RuntimeError:
        _note_no_cache()
        return njit(function, **_OPTIONS)


@cache
def _note_no_cache() -> None:
    logger.info("no cache folder is writable, so every run compiles; set NUMBA_CACHE_DIR to one")


@cache
def _checksum(package: Path) -> int:
    """Of the files with compiled functions, in a package and in this one."""
    files = sorted(package.glob("*.py")) + sorted(Path(__file__).parent.glob("*.py"))
    texts = map(Path.read_bytes, files)
    return zlib.crc32(b"".join(text for text in texts if b"\n@compiled" in text))
