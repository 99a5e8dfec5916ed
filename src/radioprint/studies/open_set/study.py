"""The open-set study from end to end."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from radioprint.studies.job import Job
from radioprint.studies.open_set.data_sets import DataSet, load_data_sets
from radioprint.studies.open_set.findings import find, ouss_rate
from radioprint.studies.open_set.image_classifier import run_images
from radioprint.studies.open_set.images import load_images
from radioprint.studies.open_set.methods import ENSEMBLE_RULES, choose_methods
from radioprint.studies.open_set.report import sections_of
from radioprint.studies.open_set.settings import Settings
from radioprint.studies.open_set.splits import split, split_kind
from radioprint.studies.open_set.trial import Trial
from radioprint.studies.runner import Runner


def run_open_set(
    runner: Runner,
    settings: Settings,
    data: Sequence[Path] = (),
    *,
    presets: Sequence[str] = (),
    images: Path | None = None,
    **reading: Any,
) -> dict[str, Any]:
    """Run the study on `data`, or on a simulated fleet; return what ``results.json`` holds.

    `reading` is any of rate, frequency, dtype, key, sf and bandwidth.
    """
    voting = bool(ENSEMBLE_RULES.keys() & choose_methods(settings.methods))
    pictures = load_images(images, quick=settings.quick)
    studied = [
        _trials(data_set, settings, runner.device)
        for data_set in load_data_sets(data, presets, settings, reading)
    ]
    plans = [[trial.jobs(seed) for seed, trial in trials.items()] for trials in studied]
    jobs = [job for each_seed in plans for plan in each_seed for job in plan.values()]
    if voting:
        shared = {"recipe": settings.recipe, "seed": settings.seed, "device": runner.device}
        jobs.append(Job("images", run_images, {"images": pictures} | shared))
    done = runner.run(jobs)

    results: dict[str, Any] = {"settings": _stated(settings, runner.device), "data_sets": []}
    seen = done[-1] if voting else None
    if seen:
        results["images"] = {"data_set": seen["name"], "ouss_rate": ouss_rate(seen["unknown"])}
    sections, waiting = [], iter(done)
    for trials, each_seed in zip(studied, plans, strict=True):
        outcomes = [
            trial.outcome({name: next(waiting) for name in plan})
            for trial, plan in zip(trials.values(), each_seed, strict=True)
        ]
        first = trials[settings.seed]
        findings = find(first.data_set, first.split, outcomes, settings)
        results["data_sets"].append(findings.summary)
        for table in ("rows", "ouss_subset", "by_experts"):
            results.setdefault(table, []).extend(getattr(findings, table))
        sections += sections_of(first, findings, outcomes[0], seen, settings)
    runner.publish(results, "Open-set study", sections)
    return results


def _trials(data_set: DataSet, settings: Settings, device: str) -> dict[int, Trial]:
    """By seed. Only a random split changes with the seed."""
    trials: dict[int, Trial] = {}
    for seed in range(settings.seed, settings.seed + settings.seeds):
        if trials and split_kind(data_set, settings) != "random":
            trials[seed] = trials[settings.seed]
        else:
            trials[seed] = Trial(data_set, split(data_set, settings, seed), settings, device)
    return trials


def _stated(settings: Settings, device: str) -> dict[str, Any]:
    settled = {
        "backbone": "dense" if settings.front_end else settings.backbone_name,
        "device": device,
    }
    return asdict(settings) | asdict(settings.recipe) | settled
