"""What a researcher's own method is given, and how its answer is checked."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from radioprint.errors import InputError

OwnMethod = Callable[..., Any]


@dataclass(frozen=True)
class Examples:
    """One row a burst."""

    labels: np.ndarray | None
    """Devices, numbered from 0; None for the bursts to test."""
    iq: np.ndarray
    """The first 256 samples at unit RMS: float32 (bursts, 2, 256)."""
    samples: np.ndarray
    """The whole bursts: an object array of complex arrays."""
    features: np.ndarray
    """The front end's measurements, (bursts, features); NaN where there is none."""
    feature_names: tuple[str, ...]
    days: np.ndarray
    receivers: np.ndarray

    def __len__(self) -> int:
        return len(self.iq)


def by_name(methods: Sequence[OwnMethod], taken: Collection[str]) -> dict[str, OwnMethod]:
    """Each under its `name`, or else under the name of its function."""
    named: dict[str, OwnMethod] = {}
    for method in methods:
        if not callable(method):
            raise InputError(f"{method!r} is no method; give a function, or a built-in one's name")
        name = getattr(method, "name", None) or getattr(method, "__name__", type(method).__name__)
        if name in named or name in taken:
            raise InputError(f"two methods are called {name!r}; set the `name` attribute of one")
        named[name] = method
    return named


def one_a_burst(answer: Any, count: int, method: str, what: str) -> np.ndarray:
    """A method's labels or scores as an array, or an error that says what was due."""
    values = np.asarray(answer)
    if values.shape != (count,) or values.dtype.kind not in "iufb":
        raise InputError(
            f"{method} must give its {what} as {count} numbers, one for each test burst; it gave "
            f"{values.dtype} of shape {values.shape}"
        )
    return values
