"""What a study's jobs do. Each trains on its arguments and returns arrays about the test bursts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch

from radioprint.api import Gallery
from radioprint.errors import InputError
from radioprint.experts.backbones import linear_classifier
from radioprint.experts.hardware import seeded
from radioprint.experts.recipe import train_experts
from radioprint.recordings import Recording
from radioprint.studies.baselines import Gaussians
from radioprint.studies.corpus import evenly
from radioprint.studies.examples import Examples, OwnMethod, one_a_burst
from radioprint.studies.job import Result
from radioprint.studies.open_set.method import Decision, Method, Setup
from radioprint.studies.tensors import in_batches
from radioprint.studies.whole_burst import embedded, train_whole_burst

_CHECKED_BURSTS = 512


@dataclass(frozen=True)
class Problem:
    """Inputs to train on, with their labels, and inputs to test."""

    train: np.ndarray
    labels: np.ndarray
    test: np.ndarray

    def sample(self) -> tuple[np.ndarray, np.ndarray]:
        """Some training inputs and their labels, on which to see whether a training converged."""
        rows = evenly(np.arange(len(self.labels)), _CHECKED_BURSTS)
        return self.train[rows], self.labels[rows]


def run_baseline(problem: Problem, relative: bool) -> Result:
    """Fit class means to some features."""
    return Gaussians.fit(problem.train, problem.labels).decide(problem.test, relative=relative)


def run_whole_burst(
    problem: Problem, echo_delay: float, epochs: int, seed: int, hardware: str
) -> Result:
    """Train the whole-burst network, and fit class means to its embedding."""
    network = train_whole_burst(problem.train, problem.labels, echo_delay, epochs, seed, hardware)
    train, test = (embedded(network, each, hardware) for each in (problem.train, problem.test))
    model = Gaussians.fit(train, problem.labels)
    return model.decide(test) | {
        "train_ccr": np.mean(model.decide(train)["label"] == problem.labels)
    }


def run_own(name: str, method: OwnMethod, train: Examples, test: Examples, seed: int) -> Result:
    """Call a researcher's function, and check its answer."""
    with seeded(seed):
        answer = method(train, test, seed)
    if not isinstance(answer, tuple | list) or len(answer) != 2:
        raise InputError(
            f"{name} must return two arrays: the test bursts' labels, and their scores"
        )
    return {
        "label": one_a_burst(answer[0], len(test), name, "labels"),
        "score": one_a_burst(answer[1], len(test), name, "scores").astype(float),
    }


def run_method(
    method: type[Method], setup: Setup, problem: Problem, seed: int, hardware: str
) -> Result:
    """Train one method; the result is its `Decision`."""
    with seeded(seed):
        network = method(setup).to(hardware)
        network.fit(_tensor(problem.train, hardware), _tensor(problem.labels, hardware))
        result = as_result(network.predict(_tensor(problem.test, hardware)))
        inputs, labels = problem.sample()
        named = network.predict(_tensor(inputs, hardware)).label.cpu().numpy()
    return result | {"train_ccr": np.mean(named == labels)}


def run_experts(setup: Setup, problem: Problem, seeds: Sequence[int], hardware: str) -> Result:
    """Train independent experts; the result is their logits, (experts, bursts, classes)."""
    experts = train_experts(
        lambda: linear_classifier(setup.new_backbone(), setup.classes),
        np.array(problem.train),
        np.array(problem.labels),
        seeds,
        recipe=setup.recipe,
        hardware=hardware,
    )

    def logits(inputs: np.ndarray) -> np.ndarray:
        x = _tensor(inputs, hardware)
        return torch.stack([in_batches(each.to(hardware), x) for each in experts]).cpu().numpy()

    inputs, labels = problem.sample()
    return {
        "logits": logits(problem.test),
        "train_ccr": np.mean(logits(inputs).argmax(2) == labels),
    }


def run_product(
    enrolled: list[Recording], tested: list[Recording], options: Mapping[str, Any]
) -> Result:
    """Enroll and identify as a user would. The devices' names are their labels."""
    with TemporaryDirectory() as folder:
        gallery = Gallery.open(Path(folder) / "study.gallery")
        gallery.enroll(enrolled, **options)
        verdicts = gallery.identify(tested)
    return {
        "label": np.array([int(name or -1) for name in verdicts.nearest]),
        "score": np.where(verdicts.skipped.astype(bool), -np.inf, verdicts.score),
        "accepted": verdicts.device.astype(bool),
    }


def as_result(decision: Decision) -> Result:
    """The parts of a decision, as arrays."""
    parts = decision._asdict().items()
    return {name: part.cpu().numpy() for name, part in parts if part is not None}


def _tensor(array: np.ndarray, hardware: str) -> torch.Tensor:
    """A copy, since Ray's arrays are read-only."""
    return torch.tensor(array, device=hardware)
