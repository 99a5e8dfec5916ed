"""The studies from Python, with a researcher's own methods beside the built-in ones."""

import os
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from radioprint.errors import InputError
from radioprint.recordings import Source
from radioprint.studies.examples import OwnMethod
from radioprint.studies.incremental.settings import Settings as IncrementalSettings
from radioprint.studies.incremental.study import run_incremental
from radioprint.studies.job import Row
from radioprint.studies.open_set.settings import Settings as OpenSetSettings
from radioprint.studies.open_set.study import run_open_set
from radioprint.studies.runner import Runner

_STUDIES: dict[str, tuple[Any, Any]] = {
    "open-set": (OpenSetSettings, run_open_set),
    "incremental": (IncrementalSettings, run_incremental),
}


def compare(
    source: Source | None = None,
    methods: Sequence[str | OwnMethod] = (),
    *,
    study: str = "open-set",
    out: str | os.PathLike[str] | None = None,
    device: str = "auto",
    workers: int | None = None,
    ray: str | None = None,
    **options: Any,
) -> list[Row]:
    """Run methods on the same splits and metrics, and return one row for each.

    `source` is any labelled input, or None for a simulated fleet. `methods` holds names of built-in
    ones, and your own; empty means every built-in one. `options` are those of the study's command.
    `out` gets the report, and keeps the built-in methods' results for the next call.

    An open-set method is ``method(train, test, seed)``, which is given `Examples` and returns a
    label and a score for each test burst; a higher score is more surely known. A subclass of
    `open_set.method.Method` will do too. An incremental one is ``method(stages, test, seed)``: it
    takes each stage's `Examples` from `stages`, and after each yields the test bursts' labels.
    """
    if study not in _STUDIES:
        raise InputError(f"unknown study {study!r}; choose {' or '.join(_STUDIES)}")
    kind, run = _STUDIES[study]
    methods = [methods] if isinstance(methods, str) or callable(methods) else methods
    names = tuple(method for method in methods if isinstance(method, str))
    own = [method for method in methods if not isinstance(method, str)]
    chosen = {each.name: options.pop(each.name, None) for each in fields(kind)}
    settings = kind.chosen(**chosen | {"methods": names})
    with TemporaryDirectory() as folder:
        runner = Runner(Path(out or folder), ray=ray, device=device, workers=workers)
        return run(runner, settings, () if source is None else source, own=own, **options)["rows"]
