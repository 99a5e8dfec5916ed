"""One data set under one seed: the jobs that it needs, and what they come to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch

from radioprint.experts.recipe import EXPERTS_AT_ONCE
from radioprint.studies.baselines import (
    BASELINES,
    RELATIVE,
    WHOLE_BURST,
    feature_columns,
    unfit_baselines,
)
from radioprint.studies.corpus import Corpus, evenly, iq_planes
from radioprint.studies.examples import OwnMethod
from radioprint.studies.job import Job, Result
from radioprint.studies.open_set.data_sets import DataSet
from radioprint.studies.open_set.jobs import (
    Problem,
    as_result,
    run_baseline,
    run_experts,
    run_method,
    run_own,
    run_product,
    run_whole_burst,
)
from radioprint.studies.open_set.method import Method, Setup
from radioprint.studies.open_set.methods import (
    ENSEMBLE_RULES,
    PRODUCT,
    trained_methods,
)
from radioprint.studies.open_set.parts.committee import Committee
from radioprint.studies.open_set.settings import Settings
from radioprint.studies.open_set.splits import UNKNOWN, Split
from radioprint.studies.whole_burst import training_for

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

    def __init__(
        self,
        data_set: DataSet,
        split: Split,
        settings: Settings,
        hardware: str,
        methods: Sequence[str],
    ) -> None:
        self.data_set, self.split = data_set, split
        self._settings, self._hardware = settings, hardware
        unfit = unfit_baselines(data_set.front_end, methods if settings.methods else ())
        self._methods = [name for name in methods if name not in unfit]
        corpus = data_set.corpus
        inputs = _measurements(corpus, split.train) if settings.front_end else corpus.iq
        self._problem = self._divided(inputs)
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
        jobs += [self._baseline_job(name, seed) for name in BASELINES if name in self._methods]
        jobs += [
            self._network_job(name, method, seed)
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

    def own_job(self, name: str, method: OwnMethod, seed: int) -> Job:
        """For a researcher's function, or subclass of `Method`."""
        if isinstance(method, type) and issubclass(method, Method):
            return self._network_job(name, method, seed)
        corpus, front_end, split = self.data_set.corpus, self.data_set.front_end, self.split
        train = corpus[split.train].examples(split.train_labels, front_end)
        test = corpus[split.test].examples(None, front_end)
        given = {"name": name, "method": method, "train": train, "test": test, "seed": seed}
        return Job(name, run_own, given)

    def outcome(self, results: Mapping[str, Result], own: Mapping[str, Result]) -> Outcome:
        """Given the result of each of `jobs`, and of each `own_job`, by its name."""
        experts = [result for name, result in results.items() if name.startswith("experts-")]
        decisions, committee, votes = dict(results), None, []
        if experts:
            logits = np.concatenate([result["logits"] for result in experts])
            committee = Committee(torch.from_numpy(logits))
            training = {
                "seconds": sum(result["seconds"] for result in experts),
                "train_ccr": np.mean([result["train_ccr"] for result in experts]),
            }
            decisions |= {name: each | training for name, each in ruled(committee).items()}
            more = [each["logits"] for name, each in results.items() if name.startswith("swarm-")]
            votes = np.concatenate([logits[:, self._swarm_rows], *more]).argmax(axis=2).tolist()
        decisions = {name: decisions[name] for name in self._methods} | dict(own)
        truth = self.split.test_labels
        return Outcome(truth, decisions, committee, self._swarm_rows, np.array(votes))

    def _divided(self, inputs: np.ndarray) -> Problem:
        return Problem(inputs[self.split.train], self.split.train_labels, inputs[self.split.test])

    @cached_property
    def _whole_bursts(self) -> Problem:
        corpus = self.data_set.corpus
        return self._divided(iq_planes(corpus.cut, corpus[self.split.train].usual_length()))

    def _baseline_job(self, name: str, seed: int) -> Job:
        corpus, front_end = self.data_set.corpus, self.data_set.front_end
        if name != WHOLE_BURST:
            problem = self._divided(corpus.features[:, feature_columns(name, front_end)])
            return Job(name, run_baseline, {"problem": problem, "relative": name == RELATIVE})
        training = training_for(front_end, self._settings.recipe.epochs, seed, self._hardware)
        return Job(name, run_whole_burst, {"problem": self._whole_bursts} | training)

    def _network_job(self, name: str, method: type[Method], seed: int) -> Job:
        shared = {"setup": self._setup, "problem": self._problem, "hardware": self._hardware}
        return Job(name, run_method, {"method": method, "seed": seed} | shared)

    def _expert_jobs(self, name: str, seeds: Sequence[int], problem: Problem) -> list[Job]:
        at_once = EXPERTS_AT_ONCE[self._hardware]
        shared = {"setup": self._setup, "problem": problem, "hardware": self._hardware}
        groups = [seeds[first : first + at_once] for first in range(0, len(seeds), at_once)]
        return [Job(f"{name}-{each[0]}", run_experts, {"seeds": each} | shared) for each in groups]

    def _product_job(self, seed: int) -> Job:
        corpus, front_end, split = self.data_set.corpus, self.data_set.front_end, self.split
        options = {"signal": front_end.name, "seed": seed, "device": self._hardware}
        arguments = {
            "enrolled": corpus[split.train].recordings(split.train_labels, front_end),
            "tested": corpus[split.test].recordings(None, front_end),
            "options": options | dict(self.data_set.signal_options),
        }
        return Job(PRODUCT, run_product, arguments)


def ruled(committee: Committee) -> dict[str, Result]:
    """The decision of each method that reads the independent experts."""
    return {name: as_result(rule(committee)) for name, rule in ENSEMBLE_RULES.items()}


def _measurements(corpus: Corpus, train: np.ndarray) -> np.ndarray:
    """Features and residual as one input, (bursts, values, 1), scaled by the training set.

    The two get equal power, so that a long residual does not drown a few features, and together
    as much as IQ has. What was not measured is zero.
    """
    blocks = [block for block in (corpus.features, corpus.residual) if block.shape[1]]
    values = sum(block.shape[1] for block in blocks)
    scaled = []
    for block in blocks:
        seen = np.ma.masked_invalid(block[train])
        standard = np.nan_to_num(((block - seen.mean(axis=0)) / seen.std(axis=0)).filled(0))
        weight = np.sqrt(values / (2 * len(blocks) * block.shape[1]))
        scaled.append(weight * standard.clip(-_OUTLYING, _OUTLYING))
    return np.hstack(scaled).astype(np.float32)[..., None]
