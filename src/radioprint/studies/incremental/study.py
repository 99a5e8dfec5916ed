"""The incremental study from end to end."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from radioprint.studies.incremental import jobs
from radioprint.studies.incremental.data_set import DataSet, load
from radioprint.studies.incremental.findings import method_row
from radioprint.studies.incremental.methods import (
    GALLERIES,
    INCREMENTAL,
    PUBLISHED,
    PUBLISHED_COLUMNS,
    RETRAIN,
    choose_methods,
)
from radioprint.studies.incremental.report import sections_of
from radioprint.studies.incremental.settings import Settings
from radioprint.studies.incremental.swapping import partners, with_swapped
from radioprint.studies.job import Job, Result
from radioprint.studies.runner import Runner


def run_incremental(
    runner: Runner, settings: Settings, data: Sequence[Path] = (), **reading: Any
) -> dict[str, Any]:
    """Run the study on `data`, or on a simulated fleet; return what ``results.json`` holds.

    `reading` is any of rate, frequency, dtype and key.
    """
    methods = choose_methods(settings.methods)
    data_set = with_swapped(load(data, settings, reading))
    done = _run(runner, methods, data_set, replace(settings, methods=()))

    swapped = data_set.swapped.labels if data_set.swapped else np.zeros(0, int)
    truth = data_set.stages, data_set.test.labels, swapped, partners(data_set.stages)
    rows = [{"method": method} | method_row(done[method], *truth) for method in methods]
    if settings.preset and settings.mask == "authors":
        for row in (row for row in rows if row["method"] in PUBLISHED):
            row["published"] = dict(zip(PUBLISHED_COLUMNS, PUBLISHED[row["method"]], strict=True))
    results = {
        "settings": asdict(settings) | {"split": settings.split_kind, "device": runner.device},
        "data_set": data_set.summary(),
        "rows": rows,
    }
    runner.publish(results, "Incremental study", sections_of(results, done))
    return results


def _run(
    runner: Runner, methods: Sequence[str], data: DataSet, settings: Settings
) -> dict[str, Result]:
    """In two rounds, since the incremental methods all start from one trained network."""
    tests = [part for part in (data.test, data.swapped) if part]
    inputs = np.concatenate([part.inputs for part in tests])
    problem = jobs.Problem(data.train.inputs, data.train.labels, inputs, data.stages)
    shared = {"problem": problem, "settings": settings, "device": runner.device}
    growing = [method for method in methods if method in INCREMENTAL]
    galleries = [method for method in methods if method in GALLERIES]
    trainings = len(data.stages) if RETRAIN in methods else min(len(growing), 1)

    first = [Job(method, jobs.enroll, _enrollment(method, data, settings)) for method in galleries]
    first += [Job(f"train-{n}", jobs.retrain, shared | {"stage": n}) for n in range(trainings)]
    results = runner.run(first)
    done, trained = dict(zip(galleries, results, strict=False)), results[len(galleries) :]
    if RETRAIN in methods:
        done[RETRAIN] = _in_sequence(trained)
    if growing:
        start = {name: each for name, each in trained[0].items() if "." in name}
        recipes = {name: replace(settings.growth_recipe, **INCREMENTAL[name]) for name in growing}
        second = [
            Job(name, jobs.increment, shared | {"start": start, "recipe": recipe})
            for name, recipe in recipes.items()
        ]
        for method, result in zip(growing, runner.run(second), strict=True):
            result["stage_seconds"][0] += trained[0]["stage_seconds"][0]
            done[method] = result
    return done


def _enrollment(method: str, data: DataSet, settings: Settings) -> dict[str, Any]:
    everyone = range(data.stages[-1].stop)
    tests = [part.recordings(everyone) for part in (data.test, data.swapped) if part]
    return {
        "stages": [data.train.recordings(stage) for stage in data.stages],
        "test": [recording for each in tests for recording in each],
        "options": GALLERIES[method] | {"signal": settings.signal, "seed": settings.seed},
    }


def _in_sequence(stages: Sequence[Result]) -> Result:
    """One result from those of single stages."""
    lists = ("conflict", "stage_seconds", "stored_bytes")
    joined = {name: [stage[name][0] for stage in stages] for name in lists}
    return stages[-1] | joined | {"named": np.vstack([stage["named"] for stage in stages])}
