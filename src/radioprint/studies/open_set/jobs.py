"""What a study's jobs do. Each trains on its arguments and returns arrays about the test bursts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch

from radioprint.experts.backbones import linear_classifier
from radioprint.experts.hardware import seeded
from radioprint.experts.recipe import train_experts
from radioprint.gallery import Gallery
from radioprint.recordings import Recording
from radioprint.studies.job import Result
from radioprint.studies.open_set.method import Decision, Method, Setup
from radioprint.studies.tensors import in_batches


@dataclass(frozen=True)
class Problem:
    """Inputs to train on, with their labels, and inputs to test."""

    train: np.ndarray
    labels: np.ndarray
    test: np.ndarray


def run_method(
    method: type[Method], setup: Setup, problem: Problem, seed: int, device: str
) -> Result:
    """Train one method; the result is its `Decision`."""
    with seeded(seed):
        network = method(setup).to(device)
        network.fit(_tensor(problem.train, device), _tensor(problem.labels, device))
        return as_result(network.predict(_tensor(problem.test, device)))


def run_experts(setup: Setup, problem: Problem, seeds: Sequence[int], device: str) -> Result:
    """Train independent experts; the result is their logits, (experts, bursts, classes)."""
    experts = train_experts(
        lambda: linear_classifier(setup.new_backbone(), setup.classes),
        np.array(problem.train),
        np.array(problem.labels),
        seeds,
        recipe=setup.recipe,
        device=device,
    )
    test = _tensor(problem.test, device)
    logits = [in_batches(expert.to(device), test).cpu() for expert in experts]
    return {"logits": torch.stack(logits).numpy()}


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


def _tensor(array: np.ndarray, device: str) -> torch.Tensor:
    """A copy, since Ray's arrays are read-only."""
    return torch.tensor(array, device=device)
