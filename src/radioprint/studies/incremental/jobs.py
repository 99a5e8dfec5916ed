"""What the study's jobs do. Each reports on its stages, in lists that run in step."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from torch import Tensor

from radioprint.api import Gallery
from radioprint.errors import InputError
from radioprint.experts import degree_of_conflict
from radioprint.experts.hardware import seeded
from radioprint.recordings import Recording
from radioprint.studies.baselines import Gaussians
from radioprint.studies.examples import Examples, OwnMethod, one_a_burst
from radioprint.studies.incremental.growing import Grown, Growth, by_cosine
from radioprint.studies.incremental.network import Network, train_network
from radioprint.studies.incremental.pseudo_noise import MESSAGE_BYTES
from radioprint.studies.incremental.settings import Settings
from radioprint.studies.job import Result
from radioprint.studies.whole_burst import embedded, train_whole_burst

_BATCH = 256


@dataclass(frozen=True)
class Problem:
    """Inputs to train on, with their labels, and inputs to name after every stage."""

    train: np.ndarray
    labels: np.ndarray
    test: np.ndarray
    stages: Sequence[range]


def retrain(problem: Problem, stage: int, settings: Settings, hardware: str) -> Result:
    """Train afresh on every class up to this stage, whose messages must all have been stored.

    The result of the first stage also holds the network, from which the other methods grow.
    """
    rows, started = problem.labels < problem.stages[stage].stop, time.process_time()
    network = train_network(
        problem.train[rows], problem.labels[rows], "zero-bias", settings, hardware
    )
    seconds = time.process_time() - started
    grown = by_cosine(network.heads(), None, int(rows.sum()) * MESSAGE_BYTES)
    result = _assessed(network, [grown], problem, hardware) | {"stage_seconds": [seconds]}
    return result | (network.arrays() if stage == 0 else {})


def increment(
    problem: Problem, start: Mapping[str, np.ndarray], growth: Growth, seed: int, hardware: str
) -> Result:
    """Grow the first stage's network; each stage is handed its own classes' bursts, no others."""
    network = Network.restored(start).to(hardware)

    def stages() -> Iterator[tuple[Tensor, Tensor]]:
        for rows in (np.isin(problem.labels, stage) for stage in problem.stages):
            hidden = applied(network.body, problem.train[rows], hardware)
            yield hidden, torch.tensor(problem.labels[rows], device=hardware)

    with seeded(seed):
        history, seconds = _timed(growth.stages(network.heads(), stages()))
    return _assessed(network, history, problem, hardware) | {"stage_seconds": seconds}


def baseline(problem: Problem) -> Result:
    """Class means and their covariance. Sums give both, so no stage needs an old burst."""
    so_far = (problem.labels < stage.stop for stage in problem.stages)
    models, seconds = _timed(Gaussians.fit(problem.train[r], problem.labels[r]) for r in so_far)
    return {
        "named": np.array([model.decide(problem.test)["label"] for model in models]),
        "stage_seconds": seconds,
        "stored_bytes": [model.means.nbytes + model.within.nbytes for model in models],
    }


def whole_burst(
    problem: Problem, echo_delay: float, epochs: int, seed: int, hardware: str
) -> Result:
    """The whole-burst network learns the first stage; `baseline` then reads its embedding."""
    rows, started = np.isin(problem.labels, problem.stages[0]), time.process_time()
    first = problem.train[rows], problem.labels[rows]
    network = train_whole_burst(*first, echo_delay, epochs, seed, hardware)
    seconds = time.process_time() - started
    train, test = (embedded(network, each, hardware) for each in (problem.train, problem.test))
    result = baseline(Problem(train, problem.labels, test, problem.stages))
    result["stage_seconds"][0] += seconds
    return result | {"stored_bytes": [each + _size(network) for each in result["stored_bytes"]]}


def run_own(
    name: str, method: OwnMethod, stages: Sequence[Examples], test: Examples, seed: int
) -> Result:
    """Call a researcher's generator, and check its answers."""
    with seeded(seed):
        answers = method(iter(stages), test, seed)
        named, seconds = _timed(answers) if isinstance(answers, Iterator) else ([], [])
    if len(named) != len(stages):
        raise InputError(f"{name} must yield the test bursts' labels once after each stage")
    labels = [one_a_burst(each, len(test), name, "labels") for each in named]
    return {"named": np.array(labels), "stage_seconds": seconds}


def enroll(
    stages: Sequence[list[Recording]], test: list[Recording], options: Mapping[str, Any]
) -> Result:
    """Grow a gallery as a user would. The devices' names are their classes."""
    named, conflict, seconds, stored = [], [], [], []
    with TemporaryDirectory() as folder:
        gallery = Gallery.open(Path(folder, "study.gallery"))
        for recordings in stages:
            started = time.process_time()
            gallery.enroll(recordings, **options)
            seconds.append(time.process_time() - started)
            stored.append(gallery.path.stat().st_size)
            conflict.append(gallery.list().degree_of_conflict)
            named.append([int(name or -1) for name in gallery.identify(test).nearest])
    return {
        "named": np.array(named),
        "conflict": conflict,
        "stage_seconds": seconds,
        "stored_bytes": stored,
    }


def applied(layers: Callable[[Tensor], Tensor], inputs: np.ndarray, hardware: str) -> Tensor:
    """``layers(inputs)``, a batch at a time."""
    batches = np.array_split(inputs, 1 + len(inputs) // _BATCH)
    return torch.cat([layers(torch.tensor(batch, device=hardware)) for batch in batches])


def _timed(steps: Iterator[Any]) -> tuple[list[Any], list[float]]:
    """What each step gives, and its CPU seconds."""
    values, times = [], [time.process_time()]
    for value in steps:
        values.append(value)
        times.append(time.process_time())
    return values, np.diff(times).tolist()


def _assessed(
    network: Network, history: Sequence[Grown], problem: Problem, hardware: str
) -> Result:
    """`named` is (stages, bursts); `within_stage` is the last network's choice in each stage."""

    def named(batch: Tensor) -> Tensor:
        hidden = network.body(batch)
        scores = [grown.scores(hidden) for grown in history]
        learned = [stage for stage in problem.stages if stage.stop <= scores[-1].shape[1]]
        within = [scores[-1][:, stage].argmax(dim=1) + stage.start for stage in learned]
        return torch.stack([*(each.argmax(dim=1) for each in scores), *within], dim=1)

    labels = applied(named, problem.test, hardware).T.cpu().numpy()
    fingerprints = [grown.fingerprints.cpu().numpy() for grown in history]
    return {
        "named": labels[: len(history)],
        "within_stage": labels[len(history) :],
        "conflict": [float(degree_of_conflict(each)) for each in fingerprints],
        "fingerprints": fingerprints[-1],
        "stored_bytes": [grown.stored_bytes + _size(network.body) for grown in history],
    }


def _size(network: torch.nn.Module) -> int:
    return sum(each.nbytes for each in network.state_dict().values())
