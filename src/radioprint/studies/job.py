"""A unit of a study, and the key under which its result is kept."""

import dataclasses
import hashlib
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import numpy as np

from radioprint.text import file_stem

Result = dict[str, Any]
"""Values are numeric or text arrays, or anything that JSON holds."""
Row = dict[str, Any]
"""One entry of a table in ``results.json``."""


@dataclass(frozen=True)
class Job:
    """``function(**arguments)``, which may run on another machine and so touches no file.

    The function stands at the top level of a module. Arguments are arrays, numbers, text, classes,
    and sequences, mappings or dataclasses of these. Its result must follow from them alone.
    """

    name: str
    function: Callable[..., Result]
    arguments: Mapping[str, Any]


class Keys:
    """Names jobs by all that they are given, so that a changed option never finds an old result."""

    def __init__(self) -> None:
        self._digests: dict[int, tuple[np.ndarray, str]] = {}

    def of(self, job: Job) -> str:
        """A file stem: the job's name and a digest."""
        facts = [version("radioprint"), job.function.__qualname__, self._describe(job.arguments)]
        return f"{file_stem(job.name)}-{hashlib.sha256(repr(facts).encode()).hexdigest()[:16]}"

    def _describe(self, value: Any) -> Any:
        if isinstance(value, np.ndarray) and value.dtype != object:
            return value.dtype.str, value.shape, self._digest(value)
        if isinstance(value, type) or inspect.isfunction(value):
            # A researcher who edits a method expects it to run again.
            return value.__qualname__, inspect.getsource(value)
        if dataclasses.is_dataclass(value):
            fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
            return type(value).__name__, self._describe(fields)
        if isinstance(value, Mapping):
            return [(key, self._describe(value[key])) for key in sorted(value)]
        if isinstance(value, list | tuple | range | np.ndarray):
            return [self._describe(item) for item in value]
        if value is None or isinstance(value, str | bytes | int | float | complex | np.generic):
            return value
        raise TypeError(f"a job cannot be keyed by a {type(value).__name__}")

    def _digest(self, array: np.ndarray) -> str:
        """Jobs share their data, so hash each array once; holding it keeps its id unique."""
        if id(array) not in self._digests:
            content = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
            self._digests[id(array)] = array, hashlib.sha256(content.data).hexdigest()
        return self._digests[id(array)][1]
