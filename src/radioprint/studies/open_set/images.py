"""Labelled images: CIFAR from its files, or scikit-learn's digits."""

import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import load_digits

from radioprint.errors import InputError
from radioprint.studies.corpus import evenly

_CIFAR_SHAPE = (3, 32, 32)
_CIFAR_BYTES = 3 * 32 * 32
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
