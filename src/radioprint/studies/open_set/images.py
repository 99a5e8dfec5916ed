"""The image classifier whose confidence on unknown classes the paper sets beside RF."""

import pickle
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sklearn.datasets import load_digits
from torch import nn

from radioprint.errors import InputError
from radioprint.fingerprints.recipe import Recipe, train_experts
from radioprint.studies.job import Result
from radioprint.studies.open_set.corpus import evenly
from radioprint.studies.open_set.method import in_batches

_CIFAR_SHAPE = (3, 32, 32)
_CIFAR_BYTES = 3 * 32 * 32
_KNOWN_SHARE = 0.6
_QUICK_IMAGES = 3000


@dataclass(frozen=True)
class Images:
    """Bytes (images, channels, height, width), and classes counted from 0."""

    name: str
    pixels: np.ndarray
    labels: np.ndarray


def load_images(path: Path | None, *, quick: bool = False) -> Images:
    """A file or folder of CIFAR-10 or CIFAR-100, binary or pickled; else scikit-learn's digits."""
    if path is None:
        digits = load_digits()
        return Images("digits", digits.images[:, None].astype(np.uint8), digits.target)
    names = ("data_batch_*", "test_batch*", "train", "test", "train.bin", "test.bin")
    files = [file for name in names for file in sorted(path.rglob(name)) if file.is_file()]
    if not files and not path.is_file():
        raise InputError(f"{path} holds no CIFAR batches; give the unpacked folder to --images")
    pixels, labels = map(np.concatenate, zip(*map(_read_batch, files or [path]), strict=True))
    rows = evenly(np.arange(len(labels)), _QUICK_IMAGES if quick else len(labels))
    classes, labels = np.unique(labels[rows], return_inverse=True)
    if len(classes) < 3 or len(rows) < 20:
        raise InputError(f"{path} holds too few images or classes; give all of CIFAR to --images")
    return Images("CIFAR", pixels[rows], labels)


def run_images(images: Images, recipe: Recipe, seed: int, device: str) -> Result:
    """Train on the first classes; the result is the confidence on known and unknown images."""
    pixels = images.pixels.astype(np.float32)
    pixels = (pixels - pixels.mean()) / (pixels.std() or 1)
    classes = round(_KNOWN_SHARE * (images.labels.max() + 1))
    known = images.labels < classes
    train = known & (np.cumsum(known) <= 0.8 * known.sum())
    (network,) = train_experts(
        lambda: _network(pixels.shape[1], classes),
        pixels[train],
        images.labels[train],
        [seed],
        recipe=recipe,
        device=device,
    )
    logits = in_batches(network, torch.from_numpy(pixels[~train]))
    confidence = logits.double().softmax(dim=1).amax(dim=1).numpy()
    tested = known[~train]
    return {"name": images.name, "known": confidence[tested], "unknown": confidence[~tested]}


def _network(channels: int, classes: int) -> nn.Module:
    layers: list[nn.Module] = []
    for (incoming, outgoing), stride in zip(
        pairwise((channels, 16, 32, 64)), (1, 2, 2), strict=True
    ):
        layers += [nn.Conv2d(incoming, outgoing, 3, stride, 1), nn.BatchNorm2d(outgoing), nn.ReLU()]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(2), nn.Flatten(), nn.Linear(256, classes))


def _read_batch(file: Path) -> tuple[np.ndarray, np.ndarray]:
    try:
        if file.suffix == ".bin":
            label_bytes = 2 if file.stem in ("train", "test") else 1  # CIFAR-100 has two
            rows = np.fromfile(file, np.uint8).reshape(-1, label_bytes + _CIFAR_BYTES)
            return rows[:, label_bytes:].reshape(-1, *_CIFAR_SHAPE), rows[:, label_bytes - 1]
        with file.open("rb") as stream:
            batch = _InertUnpickler(stream, encoding="bytes").load()
        labels = np.array(batch.get(b"fine_labels") or batch[b"labels"], np.int64)
        pixels = np.frombuffer(batch[b"data"].content(), np.uint8)
        return pixels.reshape(len(labels), *_CIFAR_SHAPE), labels
    except Exception as error:  # A damaged pickle can raise anything.
        raise InputError(f"{file} is damaged or no CIFAR batch; unpack CIFAR again") from error


class _Inert:
    """Stands for whatever a pickle names, so that loading it imports and runs nothing."""

    def __init__(self, *arguments: Any) -> None:
        self._parts = arguments

    def __setstate__(self, state: Any) -> None:
        self._parts = state

    def content(self) -> bytes | bytearray:
        """The bytes of the array that this stands for."""
        return max((part for part in self._parts if isinstance(part, bytes | bytearray)), key=len)


class _InertUnpickler(pickle.Unpickler):
    """CIFAR's pickles are Python 2's, which the reader of recordings does not take."""

    def find_class(self, module: str, name: str) -> Any:
        return type("Named", (_Inert,), {})
