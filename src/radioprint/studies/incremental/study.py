"""The incremental study from end to end."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from radioprint.recordings import Source
from radioprint.signals import Reading
from radioprint.studies.baselines import WHOLE_BURST, feature_columns, unfit_baselines
from radioprint.studies.corpus import iq_planes
from radioprint.studies.examples import OwnMethod, by_name
from radioprint.studies.incremental import jobs
from radioprint.studies.incremental.data_set import DataSet, load
from radioprint.studies.incremental.findings import method_row, over_seeds
from radioprint.studies.incremental.methods import (
    BASELINES,
    GALLERIES,
    INCREMENTAL,
    PUBLISHED,
    PUBLISHED_COLUMNS,
    RETRAIN,
    choose_methods,
    growth_of,
)
from radioprint.studies.incremental.report import sections_of
from radioprint.studies.incremental.settings import Settings
from radioprint.studies.incremental.swapping import partners, with_swapped
from radioprint.studies.job import Job, Result, Row
from radioprint.studies.runner import Runner, run_afresh
from radioprint.studies.whole_burst import training_for


def run_incremental(
    runner: Runner,
    settings: Settings,
    data: Source = (),
    *,
    own: Sequence[OwnMethod] = (),
    **reading: Any,
) -> dict[str, Any]:
    """Run the study on `data`, or on a simulated fleet; return what ``results.json`` holds.

    Each seed has its own order of the devices, and its own simulated fleet.
    """
    methods = choose_methods(settings.methods) if settings.methods or not own else []
    added, each_seed = by_name(own, methods), []
    for seed in reversed(range(settings.seed, settings.seed + settings.seeds)):
        single = replace(settings, methods=(), seed=seed, seeds=1)
        data_set = with_swapped(load(data, single, reading))
        asked_for = [BASELINES.get(name, name) for name in methods if settings.methods]
        unfit = unfit_baselines(data_set.train.front_end, asked_for)
        fit = [name for name in methods if BASELINES.get(name) not in unfit]
        mine = {name: run_afresh(_own_job(name, each, data_set)) for name, each in added.items()}
        done = _run(runner, fit, data_set, Reading.of(**reading).own) | mine
        each_seed.append(_rows(done, data_set))

    rows = [{"method": name} | over_seeds([each[name] for each in each_seed]) for name in done]
    if settings.preset and settings.mask == "authors":
        for row in (row for row in rows if row["method"] in PUBLISHED):
            row["published"] = dict(zip(PUBLISHED_COLUMNS, PUBLISHED[row["method"]], strict=True))
    results = {
        "settings": asdict(settings) | {"split": settings.split_kind, "device": runner.hardware},
        "data_set": data_set.summary(),
        "rows": rows,
    }
    runner.publish(results, "Incremental study", sections_of(results, done))
    return results


def _rows(done: Mapping[str, Result], data: DataSet) -> dict[str, Row]:
    swapped = data.swapped.labels if data.swapped else np.zeros(0, int)
    truth = data.stages, data.test.labels, swapped, partners(data.stages)
    return {method: method_row(result, *truth) for method, result in done.items()}


def _run(
    runner: Runner, methods: Sequence[str], data: DataSet, signal_options: Mapping[str, Any]
) -> dict[str, Result]:
    """Each method's result, in order."""
    first = [_enrollment(name, data, signal_options) for name in methods if name in GALLERIES]
    first += [_baseline(name, data, runner.hardware) for name in methods if name in BASELINES]
    done = {job.name: result for job, result in zip(first, runner.run(first), strict=True)}
    if networks := [name for name in methods if name not in done]:
        done |= _run_networks(runner, networks, data)
    return {name: done[name] for name in methods}


def _run_networks(runner: Runner, methods: Sequence[str], data: DataSet) -> dict[str, Result]:
    """In two rounds, since the incremental methods all start from one trained network."""
    settings = data.train.settings
    inputs = np.concatenate([part.inputs for part in (data.test, data.swapped) if part])
    problem = jobs.Problem(data.train.inputs, data.train.labels, inputs, data.stages)
    shared = {"problem": problem, "hardware": runner.hardware}
    trained = runner.run(
        [
            Job(f"train-{stage}", jobs.retrain, shared | {"stage": stage, "settings": settings})
            for stage in range(len(data.stages) if RETRAIN in methods else 1)
        ]
    )
    start = {name: each for name, each in trained[0].items() if "." in name}
    shared |= {"start": start, "seed": settings.seed}
    growing = [
        Job(name, jobs.increment, shared | {"growth": growth_of(name, settings)})
        for name in methods
        if name in INCREMENTAL
    ]
    done = {RETRAIN: _in_sequence(trained)}
    for job, result in zip(growing, runner.run(growing), strict=True):
        result["stage_seconds"][0] += trained[0]["stage_seconds"][0]
        done[job.name] = result
    return done


def _baseline(name: str, data: DataSet, hardware: str) -> Job:
    train, both = data.train, (data.train.corpus, data.tested)
    if BASELINES[name] == WHOLE_BURST:
        length = train.corpus.usual_length()
        taught, tested = (iq_planes(corpus.cut, length) for corpus in both)
        function: Any = jobs.whole_burst
        more = training_for(train.front_end, train.settings.epochs, train.settings.seed, hardware)
    else:
        columns = feature_columns(BASELINES[name], train.front_end)
        taught, tested = (corpus.features[:, columns] for corpus in both)
        function, more = jobs.baseline, {}
    problem = jobs.Problem(taught, train.labels, tested, data.stages)
    return Job(name, function, {"problem": problem} | more)


def _enrollment(name: str, data: DataSet, signal_options: Mapping[str, Any]) -> Job:
    """The gallery's devices are named by their classes."""
    front_end, settings = data.train.front_end, data.train.settings
    stages = [
        part.corpus.recordings(part.labels, front_end) for part in map(data.train.of, data.stages)
    ]
    test = data.tested.recordings(None, front_end)
    options = GALLERIES[name] | {"signal": settings.signal, "seed": settings.seed, **signal_options}
    return Job(name, jobs.enroll, {"stages": stages, "test": test, "options": options})


def _own_job(name: str, method: OwnMethod, data: DataSet) -> Job:
    front_end, parts = data.train.front_end, map(data.train.of, data.stages)
    given = {
        "stages": [part.corpus.examples(part.labels, front_end) for part in parts],
        "test": data.tested.examples(None, front_end),
        "seed": data.train.settings.seed,
    }
    return Job(name, jobs.run_own, {"name": name, "method": method} | given)


def _in_sequence(stages: Sequence[Result]) -> Result:
    """One result from those of single stages."""
    lists = ("conflict", "stage_seconds", "stored_bytes")
    joined = {name: [stage[name][0] for stage in stages] for name in lists}
    return stages[-1] | joined | {"named": np.vstack([stage["named"] for stage in stages])}
