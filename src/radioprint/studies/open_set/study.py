"""The open-set study from end to end."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from radioprint.recordings import Source
from radioprint.signals import Reading
from radioprint.studies.examples import OwnMethod, by_name
from radioprint.studies.job import Job
from radioprint.studies.open_set.claims import claims
from radioprint.studies.open_set.data_sets import DataSet, load_data_sets
from radioprint.studies.open_set.findings import find, ouss_rate
from radioprint.studies.open_set.image_classifier import run_images
from radioprint.studies.open_set.images import load_images
from radioprint.studies.open_set.methods import ENSEMBLE_RULES, choose_methods
from radioprint.studies.open_set.report import sections_of
from radioprint.studies.open_set.settings import Settings
from radioprint.studies.open_set.splits import split, split_kind
from radioprint.studies.open_set.trial import Outcome, Trial
from radioprint.studies.rows import averaged
from radioprint.studies.runner import Runner, run_afresh


def run_open_set(
    runner: Runner,
    settings: Settings,
    data: Source = (),
    *,
    own: Sequence[OwnMethod] = (),
    preset: str | Sequence[str] = (),
    images: Path | None = None,
    **reading: Any,
) -> dict[str, Any]:
    """Run the study on `data`, or on a simulated fleet; return what ``results.json`` holds."""
    methods = choose_methods(settings.methods) if settings.methods or not own else []
    added = by_name(own, methods)
    pictures = load_images(images, quick=settings.quick)
    presets = [preset] if isinstance(preset, str) else preset
    studied = [
        _trials(data_set, settings, runner.hardware, methods)
        for data_set in load_data_sets(data, presets, settings, Reading.of(**reading))
    ]
    outcomes = [_outcomes(runner, trials, added) for trials in studied]

    results: dict[str, Any] = {"settings": _stated(settings, runner.hardware), "data_sets": []}
    seen = None
    if ENSEMBLE_RULES.keys() & methods:
        shared = {"images": pictures, "recipe": settings.recipe, "hardware": runner.hardware}
        each_seed = runner.run(
            [Job("images", run_images, shared | {"seed": n}) for n in studied[0]]
        )
        rates = averaged([{"ouss_rate": ouss_rate(each["unknown"])} for each in each_seed])
        results["images"], seen = {"data_set": each_seed[0]["name"]} | rates, each_seed[0] | rates
    sections = []
    for trials, found in zip(studied, outcomes, strict=True):
        first = trials[settings.seed]
        findings = find(first.data_set, first.split, found, settings)
        results["data_sets"].append(findings.summary)
        for table in ("rows", "ouss_subset", "by_experts"):
            results.setdefault(table, []).extend(getattr(findings, table))
        results.setdefault("claims", []).extend(claims(findings, seen) if seen else [])
        sections += sections_of(first, findings, found[0], seen, settings)
    runner.publish(results, "Open-set study", sections)
    return results


def _trials(
    data_set: DataSet, settings: Settings, hardware: str, methods: Sequence[str]
) -> dict[int, Trial]:
    """By seed. Only a random split changes with the seed."""
    trials: dict[int, Trial] = {}
    for seed in range(settings.seed, settings.seed + settings.seeds):
        if trials and split_kind(data_set, settings) != "random":
            trials[seed] = trials[settings.seed]
        else:
            parts = split(data_set, settings, seed)
            trials[seed] = Trial(data_set, parts, settings, hardware, methods)
    return trials


def _outcomes(
    runner: Runner, trials: Mapping[int, Trial], own: Mapping[str, OwnMethod]
) -> list[Outcome]:
    """A researcher's own methods run first, so that a fault in one shows at once."""
    added = [
        {name: run_afresh(trial.own_job(name, method, seed)) for name, method in own.items()}
        for seed, trial in trials.items()
    ]
    plans = [trial.jobs(seed) for seed, trial in trials.items()]
    done = iter(runner.run([job for plan in plans for job in plan.values()]))
    return [
        trial.outcome({name: next(done) for name in plan}, results)
        for trial, plan, results in zip(trials.values(), plans, added, strict=True)
    ]


def _stated(settings: Settings, hardware: str) -> dict[str, Any]:
    settled = {
        "backbone": "dense" if settings.front_end else settings.backbone_name,
        "device": hardware,
    }
    return asdict(settings) | asdict(settings.recipe) | settled
