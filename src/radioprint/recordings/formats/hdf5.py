"""The arrays in an HDF5 file, which is also what a MAT v7.3 file is."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import h5py
import numpy as np

from radioprint.errors import InputError
from radioprint.recordings.input_file import InputFile
from radioprint.recordings.limits import LOADED_BYTES
from radioprint.recordings.members import Member, Members, check_depth, text_member
from radioprint.recordings.stored import Extent, FileArray, Index, Stored
from radioprint.recordings.unpacking import check_expansion, check_members
from radioprint.recordings.views import Transposed, Unpacked

_IQ_FIELDS = (("real", "imag"), ("r", "i"), ("re", "im"), ("i", "q"))


@dataclass(frozen=True)
class _LibraryArray:
    """A chunked or compressed data set, which only the HDF5 library can read."""

    location: str
    name: str
    shape: tuple[int, ...]
    dtype: np.dtype

    def __getitem__(self, index: Index, /) -> np.ndarray:
        try:
            with h5py.File(self.location, "r", locking=False) as root:
                return root[self.name][index]
        except (OSError, KeyError, RuntimeError, ValueError) as error:
            raise InputError(
                f"{self.location} is damaged, or uses a compression filter that is not installed "
                f"({error}); save it again, uncompressed or with gzip"
            ) from error


@contextmanager
def hdf5_members(file: InputFile, *, from_matlab: bool = False) -> Iterator[Members]:
    """The arrays of numbers in `file`, which can be opened within the block."""
    with file.parsed_as("an HDF5 file"), h5py.File(file.location, "r", locking=False) as root:
        walk = _Walk(file, from_matlab)
        members = dict(walk.members(root, "", depth=0))
        if walk.external and (file.options.key is None or not members):
            raise file.error(
                f"{walk.external[0]!r} lies outside it, in another file; "
                "give that file itself, or choose another array with --key"
            )
        yield members


class _Walk:
    """Visits each object once, and follows only hard links: any other may lead out of the file."""

    def __init__(self, file: InputFile, from_matlab: bool) -> None:
        self.file = file
        self.from_matlab = from_matlab
        self.external: list[str] = []
        self.seen: set[int] = set()
        self.count = 0

    def members(self, item: h5py.HLObject, name: str, depth: int) -> Iterator[tuple[str, Member]]:
        check_depth(self.file, depth)
        address = h5py.h5o.get_info(item.id).addr
        if address in self.seen:
            return
        self.seen.add(address)
        if isinstance(item, h5py.Dataset) and (item.is_virtual or item.external):
            self.external.append(name)  # even to ask its shape may open the other file
            return
        for part, child in self._children(item):
            yield from self.members(child, f"{name}/{part}".lstrip("/"), depth + 1)
        if isinstance(item, h5py.Dataset) and (member := self._member(item, name)):
            yield name, member

    def _children(self, item: h5py.HLObject) -> Iterator[tuple[str, h5py.HLObject]]:
        if isinstance(item, h5py.Group):
            self._count(len(item))
            for name in (name for name in item if "/" not in name):
                link = item.get(name, getlink=True)
                if isinstance(link, h5py.ExternalLink):
                    self.external.append(name)
                elif isinstance(link, h5py.HardLink) and name not in ("#refs#", "#subsystem#"):
                    yield name, item[name]
        elif self.from_matlab and _holds_references(item):
            self._count(item.size)
            _check_size(self.file, item, item.name)
            for number, reference in enumerate(np.ravel(item[()]), 1):  # a cell or a struct array
                if reference:
                    yield str(number), item.file[reference]

    def _count(self, more: int) -> None:
        self.count += more
        check_members(self.file, self.count)

    def _member(self, dataset: h5py.Dataset, name: str) -> Member | None:
        if dataset.shape is None or "MATLAB_empty" in dataset.attrs:
            return None
        if h5py.check_string_dtype(dataset.dtype):
            return Member(dataset.shape, dataset.dtype, partial(self._text, dataset, name))
        kind = dataset.attrs.get("MATLAB_class") if self.from_matlab else None
        if kind in (b"char", "char") and dataset.ndim == 2:
            return text_member(lambda: self._text(dataset, name).T, dataset.shape[1])
        if kind in (b"char", "char", b"logical"):  # MATLAB keeps these as integers too
            return None
        view = self._viewed(_LibraryArray(self.file.location, name, dataset.shape, dataset.dtype))
        if view.dtype.kind not in "cfiu":
            return None
        return Member(view.shape, view.dtype, partial(self._open, dataset.ref, dataset.file, name))

    def _text(self, dataset: h5py.Dataset, name: str) -> np.ndarray:
        _check_size(self.file, dataset, name)
        return np.asarray(dataset[()])

    def _open(self, reference: h5py.Reference, root: h5py.File, name: str) -> Stored:
        return self._viewed(_stored(self.file, root[reference], name))

    def _viewed(self, stored: Stored) -> Stored:
        """MATLAB writes its axes in reverse, and complex numbers as records."""
        stored = Transposed(stored) if self.from_matlab else stored
        names = {name.lower(): name for name in stored.dtype.names or ()}
        for i, q in _IQ_FIELDS:
            if names.keys() == {i, q} and stored.dtype[0] == stored.dtype[1]:
                return Unpacked(stored, (names[i], names[q]))
        return stored


def _holds_references(item: h5py.HLObject) -> bool:
    return isinstance(item, h5py.Dataset) and h5py.check_ref_dtype(item.dtype) is h5py.Reference


def _stored(file: InputFile, dataset: h5py.Dataset, name: str) -> Stored:
    _check_size(file, dataset, name)
    offset = dataset.id.get_offset() if dataset.id.get_storage_size() else None
    if offset is not None and dataset.id.get_type() == h5py.h5t.py_create(dataset.dtype):
        extent = Extent(file.location, offset, file.extent.size - offset)
        return FileArray.within(extent, dataset.dtype, dataset.shape)
    return _LibraryArray(file.location, dataset.name, dataset.shape, dataset.dtype)


def _check_size(file: InputFile, dataset: h5py.Dataset, name: str) -> None:
    check_expansion(file, math.prod(dataset.shape) * dataset.dtype.itemsize)
    if math.prod(dataset.chunks or ()) * dataset.dtype.itemsize > LOADED_BYTES:
        raise file.error(
            f"the chunks of {name} are over the limit of {LOADED_BYTES >> 20} MiB; "
            "save it with smaller chunks"
        )
