"""Handwritten digits: MNIST from its files, or the small set that scikit-learn ships."""

import gzip
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits

from radioprint.errors import InputError

_IDX_FILES = ("train-images", "train-labels", "t10k-images", "t10k-labels")
_NPZ_ARRAYS = ("x_train", "y_train", "x_test", "y_test")
_IDX_BYTES = b"\0\0\x08"
_TRAINING_DIGITS = 1437  # the first four fifths
_UNREADABLE = (ValueError, KeyError, IndexError, EOFError, zlib.error, zipfile.BadZipFile)


@dataclass(frozen=True)
class Digits:
    """Images are bytes, (images, height, width)."""

    name: str
    train: np.ndarray
    train_labels: np.ndarray
    test: np.ndarray
    test_labels: np.ndarray


def read_digits(path: Path | None, most: int | None = None) -> Digits:
    """`path` is a folder with MNIST's four IDX files, gzipped or not, or ``mnist.npz``.

    At most `most` images are kept for training, and as many for testing.
    """
    if path is None:
        images, labels = load_digits(return_X_y=True)
        images, cut = images.reshape(-1, 8, 8).astype(np.uint8), _TRAINING_DIGITS
        return Digits("scikit-learn digits", images[:cut], labels[:cut], images[cut:], labels[cut:])
    try:
        if path.is_dir():
            arrays = [_read_idx(_find(path, stem)) for stem in _IDX_FILES]
        else:
            with np.load(path) as archive:
                arrays = [archive[name] for name in _NPZ_ARRAYS]
        _check(*arrays)
    except (*_UNREADABLE, gzip.BadGzipFile, TypeError) as error:
        raise InputError(
            f"{path} is not MNIST; give --mnist a folder with its four IDX files, or mnist.npz"
        ) from error
    return Digits("MNIST", *(array[:most] for array in arrays))


def _find(folder: Path, stem: str) -> Path:
    return sorted(file for file in folder.rglob(f"{stem}*") if file.is_file())[0]


def _read_idx(file: Path) -> np.ndarray:
    content = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
    if not content.startswith(_IDX_BYTES):
        raise ValueError("not an IDX file of bytes")
    shape = np.frombuffer(content, ">u4", content[3], offset=4)
    return np.frombuffer(content, np.uint8, offset=4 + shape.nbytes).reshape(shape)


def _check(*arrays: np.ndarray) -> None:
    for images, labels in (arrays[:2], arrays[2:]):
        shaped = images.ndim == 3 and images.shape[1:] == arrays[0].shape[1:]
        if not shaped or min(images.shape) < 4 or labels.shape != images.shape[:1]:
            raise ValueError("images and labels do not match")
        if not np.isin(labels, range(10)).all():
            raise ValueError("the labels are not digits")
