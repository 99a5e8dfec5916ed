"""One data set under one seed: the jobs that it needs, and what they come to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from radioprint.experts.recipe import EXPERTS_AT_ONCE
from radioprint.studies.corpus import Corpus, evenly
from radioprint.studies.job import Job, Result
from radioprint.studies.open_set.data_sets import DataSet
from radioprint.studies.open_set.jobs import (
    Problem,
    as_result,
    run_experts,
    run_method,
    run_product,
)
from radioprint.studies.open_set.method import Setup
from radioprint.studies.open_set.methods import (
    ENSEMBLE_RULES,
    PRODUCT,
    choose_methods,
    trained_methods,
)
from radioprint.studies.open_set.parts.committee import Committee
from radioprint.studies.open_set.settings import Settings
from radioprint.studies.open_set.splits import UNKNOWN, Split

_SWARM_BURSTS = 30
_SEEDS_APART = 1000
_OUTLYING = 8


@dataclass(frozen=True)
class Outcome:
    """What every method said of the test bursts."""

    truth: np.ndarray
    decisions: dict[str, Result]
    """By method: label, score, seconds and perhaps accepted."""
    committee: Committee | None
    swarm_rows: np.ndarray
    swarm_votes: np.ndarray
    """(experts, swarm rows)."""

    @property
    def known(self) -> np.ndarray:
        """A mask of the test bursts."""
        return self.truth != UNKNOWN


class Trial:
    """Plans the jobs; `outcome` reads their results."""

    def __init__(self, data_set: DataSet, split: Split, settings: Settings, device: str) -> None:
        self.data_set, self.split = data_set, split
        self._settings, self._device = settings, device
        self._methods = choose_methods(settings.methods)
        corpus = data_set.corpus
        inputs = _measurements(corpus, split.train) if settings.front_end else corpus.iq
        self._problem = Problem(inputs[split.train], split.train_labels, inputs[split.test])
        shape = (inputs.shape[1], inputs.shape[2])
        self._setup = Setup(len(split.known), shape, settings.backbone_name, settings.recipe)
        by_device = corpus[split.test].rows_by_device()
        self._swarm_rows = np.concatenate(
            [
                evenly(
                    np.concatenate([by_device[d] for d in side if d in by_device]), _SWARM_BURSTS
                )
                for side in (split.known, split.unknown)
            ]
        )

    def jobs(self, seed: int) -> dict[str, Job]:
        """By name. The product's comes first, as it is the likeliest to refuse the data."""
        jobs = [self._product_job(seed)] if PRODUCT in self._methods else []
        shared = {"setup": self._setup, "problem": self._problem, "device": self._device}
        jobs += [
            Job(name, run_method, {"method": method, "seed": seed} | shared)
            for name, method in trained_methods().items()
            if name in self._methods
        ]
        if ENSEMBLE_RULES.keys() & self._methods:
            experts, first = self._settings.experts, seed * _SEEDS_APART
            jobs += self._expert_jobs("experts", range(first, first + experts), self._problem)
            if seed == self._settings.seed:
                few = replace(self._problem, test=self._problem.test[self._swarm_rows])
                more = range(first + experts, first + (self._settings.swarm or experts))
                jobs += self._expert_jobs("swarm", more, few)
        return {job.name: job for job in jobs}

    def outcome(self, results: Mapping[str, Result]) -> Outcome:
        """Given the result of each of `jobs`, by its name."""
        experts = [result for name, result in results.items() if name.startswith("experts-")]
        decisions, committee, votes = dict(results), None, []
        if experts:
            logits = np.concatenate([result["logits"] for result in experts])
            committee = Committee(torch.from_numpy(logits))
            seconds = sum(result["seconds"] for result in experts)
            decisions |= {name: d | {"seconds": seconds} for name, d in ruled(committee).items()}
            more = [each["logits"] for name, each in results.items() if name.startswith("swarm-")]
            votes = np.concatenate([logits[:, self._swarm_rows], *more]).argmax(axis=2).tolist()
        decisions = {name: decisions[name] for name in self._methods}
        truth = self.split.test_labels
        return Outcome(truth, decisions, committee, self._swarm_rows, np.array(votes))

    def _expert_jobs(self, name: str, seeds: Sequence[int], problem: Problem) -> list[Job]:
        at_once = EXPERTS_AT_ONCE[self._device]
        shared = {"setup": self._setup, "problem": problem, "device": self._device}
        groups = [seeds[first : first + at_once] for first in range(0, len(seeds), at_once)]
        return [Job(f"{name}-{each[0]}", run_experts, {"seeds": each} | shared) for each in groups]

    def _product_job(self, seed: int) -> Job:
        corpus, front_end, split = self.data_set.corpus, self.data_set.front_end, self.split
        options = {"signal": front_end.name, "seed": seed, "device": self._device}
        arguments = {
            "enrolled": corpus[split.train].recordings(
                list(map(str, split.train_labels)), front_end
            ),
            "tested": corpus[split.test].recordings([None] * len(split.test), front_end),
            "options": options | dict(self.data_set.signal_options),
        }
        return Job(PRODUCT, run_product, arguments)


def ruled(committee: Committee) -> dict[str, Result]:
    """The decision of each method that reads the independent experts."""
    return {name: as_result(rule(committee)) for name, rule in ENSEMBLE_RULES.items()}


def _measurements(corpus: Corpus, train: np.ndarray) -> np.ndarray:
    """Features and residual as one input, (bursts, values, 1), scaled by the training set.

    The two get equal power, so that a long residual does not drown a few features, and together
    as much as IQ has. An unusable burst is all zeros.
    """
    measured = train[corpus.usable[train]]
    blocks = [block for block in (corpus.features, corpus.residual) if block.shape[1]]
    values = sum(block.shape[1] for block in blocks)
    scaled = []
    for block in blocks:
        spread = block[measured].std(axis=0)
        standard = (block - block[measured].mean(axis=0)) / np.where(spread > 0, spread, np.inf)
        weight = np.sqrt(values / (2 * len(blocks) * block.shape[1]))
        scaled.append(weight * standard.clip(-_OUTLYING, _OUTLYING))
    return (np.hstack(scaled) * corpus.usable[:, None]).astype(np.float32)[..., None]
