"""Files as other programs write them, made without the package's own writer."""

import json
import pickle
import tarfile
import zipfile

import h5py
import numpy as np
import pytest
import scipy.io
import soundfile

from radioprint.errors import InputError
from radioprint.recordings import read


def noise(*shape, seed=0, level=0.1):
    parts = np.random.default_rng(seed).normal(0, level, (*shape, 2))
    return parts.astype(np.float32).view(np.complex64)[..., 0]


def pairs(iq):
    """I and Q along a new last axis."""
    return np.stack([iq.real, iq.imag], axis=-1)


def quantised(iq, code):
    """The integers that a converter with this NumPy type would give, or floats."""
    dtype = np.dtype(code)
    if dtype.kind == "f":
        return pairs(iq).astype(dtype)
    scale, limits = 2.0 ** (8 * dtype.itemsize - 1), np.iinfo(dtype)
    zero = 0 if dtype.kind == "i" else 127.5 if dtype.itemsize == 1 else scale
    values = np.rint(pairs(iq).astype(float) * scale + zero)
    return values.clip(limits.min, limits.max).astype(dtype)


def one(source, **options):
    (recording,) = read(source, **options)
    return recording


def refusal(source, **options):
    """The one-line message with which `source` is refused."""
    with pytest.raises(InputError) as caught:
        read(source, **options)
    assert "\n" not in str(caught.value)
    return str(caught.value)


def saved(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.tobytes())
    return path


def core(**fields):
    return {f"core:{name}": value for name, value in fields.items()}


def sigmf(stem, data, captures=(), annotations=(), **overall):
    metadata = {
        "global": core(**{"datatype": "cf32_le", "version": "1.2.5", **overall}),
        "captures": [core(**capture) for capture in captures],
        "annotations": [core(**annotation) for annotation in annotations],
    }
    saved(stem.parent / f"{stem.name}.sigmf-data", data)
    return saved(stem.parent / f"{stem.name}.sigmf-meta", json.dumps(metadata).encode())


def sigmf_archive(path, *metas):
    files = [meta.with_suffix(end) for meta in metas for end in (".sigmf-meta", ".sigmf-data")]
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for file in files:
                archive.write(file, f"{file.stem}/{file.name}")
    else:
        with tarfile.open(path, "w:" + path.suffix[1:].replace("sigmf", "")) as archive:
            for file in files:
                archive.add(file, f"{file.stem}/{file.name}")
    return path


def hdf5(path, arrays, **options):
    with h5py.File(path, "w") as root:
        for name, array in arrays.items():
            root.create_dataset(name, data=array, **(options if np.ndim(array) else {}))
    return path


def mat73(path, arrays, **options):
    """As MATLAB's ``save -v7.3`` does: a header, reversed axes and real/imag records."""
    with h5py.File(path, "w", userblock_size=512) as root:
        for name, value in arrays.items():
            array = np.atleast_2d(value).T
            if array.dtype.kind == "c":
                array = np.rec.fromarrays([array.real, array.imag], names="real,imag")
            root.create_dataset(name, data=array, **options).attrs["MATLAB_class"] = b"double"
    with path.open("r+b") as handle:
        handle.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    return path


def mat5(path, arrays, **options):
    scipy.io.savemat(path, arrays, **options)
    return path


def npz(path, arrays, save=np.savez):
    save(path, **arrays)
    return path


def npy(path, array):
    np.save(path, array)
    return path


def wav(path, frames, rate=250_000, subtype="FLOAT", container="WAV"):
    soundfile.write(path, frames, rate, subtype, format=container)
    return path


def wisig(path, cell, protocol=3):
    """Two transmitters, two receivers and two days; ``cell(tx, rx, day, eq)`` fills `data`."""
    two = range(2)
    content = {
        "tx_list": ["14-10", "1-1"],
        "rx_list": ["1-1", "19-2"],
        "capture_date_list": ["2021_03_01", "2021_03_08"],
        "equalized_list": [0, 1],
        "max_sig": np.int64(3),
        "data": [[[[cell(t, r, d, e) for e in two] for d in two] for r in two] for t in two],
    }
    return saved(path, pickle.dumps(content, protocol))


def _archived(suffix):
    return lambda folder, iq: sigmf_archive(folder / f"x{suffix}", sigmf(folder / "in" / "x", iq))


# Each takes a folder and a complex64 array, and keeps every bit of it.
ARRAY_FORMATS = {
    "npy": lambda folder, iq: npy(folder / "x.npy", iq),
    "npy fortran": lambda folder, iq: npy(folder / "x.npy", np.asfortranarray(iq, ">c16")),
    "npy pairs": lambda folder, iq: npy(folder / "x.npy", pairs(iq)),
    "npy planes": lambda folder, iq: npy(folder / "x.npy", pairs(iq).swapaxes(-1, -2).copy()),
    "npz": lambda folder, iq: npz(folder / "x.npz", {"labels": np.arange(99), "iq": iq}),
    "npz deflated": lambda folder, iq: npz(folder / "x.npz", {"iq": iq}, np.savez_compressed),
    "npz i and q": lambda folder, iq: npz(folder / "x.npz", {"I": iq.real, "Q": iq.imag}),
    "mat 5": lambda folder, iq: mat5(folder / "x.mat", {"iq": iq}, oned_as="column"),
    "mat 7 struct": lambda folder, iq: mat5(
        folder / "x.mat",
        {"s": {"note": "roof", "rx": {"iq": iq.astype(complex)}}, "n": 3},
        oned_as="column",
        do_compression=True,
    ),
    "mat 7.3": lambda folder, iq: mat73(folder / "x.mat", {"s/iq": iq.reshape(len(iq), -1)}),
    "mat 7.3 deflated": lambda folder, iq: mat73(
        folder / "x.mat", {"iq": iq.reshape(len(iq), -1)}, compression="gzip"
    ),
    "hdf5": lambda folder, iq: hdf5(folder / "x.h5", {"a/b/iq": iq}),
    "hdf5 chunked": lambda folder, iq: hdf5(
        folder / "x.hdf5", {"iq": pairs(iq)}, compression="lzf"
    ),
}
STREAM_FORMATS = {
    "cf32": lambda folder, iq: saved(folder / "x.CFILE", iq),
    "cf64": lambda folder, iq: saved(folder / "x.cf64", iq.astype(complex)),
    "wav": lambda folder, iq: wav(folder / "x.wav", pairs(iq)),
    "rf64": lambda folder, iq: wav(folder / "x.WAV", pairs(iq), container="RF64"),
    "sigmf": lambda folder, iq: sigmf(
        folder / "x", iq, [{"sample_start": 0, "frequency": 1e8}], [{"sample_start": 1}]
    ),
    "sigmf tar": _archived(".sigmf"),
    "sigmf gz": _archived(".sigmf.gz"),
    "sigmf xz": _archived(".sigmf.xz"),
    "sigmf zip": _archived(".sigmf.zip"),
}
FORMATS = STREAM_FORMATS | ARRAY_FORMATS
