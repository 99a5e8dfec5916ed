"""What the study's jobs do. Each reports on its stages, in lists that run in step."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from torch import Tensor

from radioprint.experts.backbones import cosines
from radioprint.experts.conflict import degree_of_conflict
from radioprint.experts.csil import GrowthRecipe, Heads, consolidated, grow
from radioprint.gallery import Gallery
from radioprint.recordings import Recording
from radioprint.studies.incremental.network import Network, train_network
from radioprint.studies.incremental.pseudo_noise import SAMPLES
from radioprint.studies.incremental.settings import Settings
from radioprint.studies.job import Result

_MESSAGE_BYTES = 8 * SAMPLES
_BATCH = 256


@dataclass(frozen=True)
class Problem:
    """Pseudo-noise to train on, with its labels, and pseudo-noise to name after every stage."""

    train: np.ndarray
    labels: np.ndarray
    test: np.ndarray
    stages: Sequence[range]


def retrain(problem: Problem, stage: int, settings: Settings, device: str) -> Result:
    """Train afresh on every class up to this stage, whose messages must all have been stored.

    The result of the first stage also holds the network, from which the other methods grow.
    """
    rows, started = problem.labels < problem.stages[stage].stop, time.process_time()
    network = train_network(
        problem.train[rows], problem.labels[rows], "zero-bias", settings, device
    )
    seconds = time.process_time() - started
    stored = _size(network, network.heads()) + int(rows.sum()) * _MESSAGE_BYTES
    result = _assessed(network, [network.heads()], problem.test, device)
    result |= {"stage_seconds": [seconds], "stored_bytes": [stored]}
    return result | (network.arrays() if stage == 0 else {})


def increment(
    problem: Problem,
    start: Mapping[str, np.ndarray],
    recipe: GrowthRecipe,
    settings: Settings,
    device: str,
) -> Result:
    """Grow the first stage's network; each stage sees its own classes' bursts and no others."""
    network = Network.restored(start).to(device)
    generator = torch.Generator().manual_seed(settings.seed)
    heads, history, seconds = network.heads(), [], []
    for stage in problem.stages:
        rows, started = np.isin(problem.labels, stage), time.process_time()
        hidden = applied(network.body, problem.train[rows], device)[None]
        labels = torch.tensor(problem.labels[rows], device=device)
        if stage.start:
            heads = grow(heads, hidden, labels, recipe, generator)
        if recipe.consolidation:
            heads = consolidated(heads, hidden, labels, scale=recipe.scale, fisher=settings.fisher)
        history.append(heads)
        seconds.append(time.process_time() - started)
    result = _assessed(network, history, problem.test, device)
    return result | {"stage_seconds": seconds, "stored_bytes": [_size(network, h) for h in history]}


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


def applied(layers: Callable[[Tensor], Tensor], inputs: np.ndarray, device: str) -> Tensor:
    """``layers(inputs)``, a batch at a time."""
    batches = np.array_split(inputs, 1 + len(inputs) // _BATCH)
    return torch.cat([layers(torch.tensor(batch, device=device)) for batch in batches])


def _assessed(network: Network, history: Sequence[Heads], test: np.ndarray, device: str) -> Result:
    fingerprints = [heads.fingerprints[0].cpu().numpy() for heads in history]
    return {
        "named": applied(partial(_named, network, history), test, device).T.cpu().numpy(),
        "conflict": [float(degree_of_conflict(each)) for each in fingerprints],
        "fingerprints": fingerprints[-1],
    }


def _named(network: Network, history: Sequence[Heads], batch: Tensor) -> Tensor:
    """(bursts, stages). The last stage's channels begin with every earlier stage's."""
    channels = history[-1].channels(network.body(batch)[None])
    earlier = ((channels[..., : h.weight.shape[1]], h.fingerprints) for h in history)
    return torch.stack([cosines(*each)[0].argmax(dim=1) for each in earlier], dim=1)


def _size(network: Network, heads: Heads) -> int:
    """The bytes that must be kept in order to identify, and to grow again."""
    kept = [*network.body.state_dict().values(), heads.weight, heads.bias, heads.fingerprints]
    return sum(each.nbytes for each in kept) + heads.importance.nbytes * bool(
        heads.importance.any()
    )
