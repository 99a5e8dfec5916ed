"""Opening a file runs no code, reads no path outside it and stays within the limits."""

import gzip
import json
import os
import pickle
import subprocess
import sys
import tarfile
from pathlib import Path

import h5py
import numpy as np
import pytest
from recordings.writers import (
    FORMATS,
    hdf5,
    mat5,
    mat73,
    noise,
    npy,
    npz,
    one,
    refusal,
    saved,
    sigmf,
    wisig,
)

from radioprint.recordings import limits, unpacking
from radioprint.recordings.formats import array_pickle

IQ = noise(100)


class Toucher:
    """Makes a file when it is unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_no_pickle_runs(tmp_path):
    marker = tmp_path / "ran"
    objects = np.array([Toucher(marker)] * 40)
    assert "pathlib" in refusal(wisig(tmp_path / "ManySig.pkl", lambda *_: Toucher(marker), 4))
    assert "not samples" in refusal(npy(tmp_path / "x.npy", objects))
    assert one(npz(tmp_path / "x.npz", {"notes": objects, "iq": IQ})).samples.shape == (100,)
    assert not marker.exists()


def test_pickles_hold_numbers_only(tmp_path):
    assert "Python objects" in refusal(wisig(tmp_path / "x.pkl", lambda *_: np.zeros(3, object)))
    assert "WiSig" in refusal(saved(tmp_path / "x.pkl", pickle.dumps(IQ)))


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"})" + b"\x85" * 300_000 + b"Ns", "WiSig's"),  # a key nested too deeply to hash
        (b"Nr\xff\xff\xff\x7f", "memo"),  # a memo slot that would take gigabytes
        (b"\x8f", "the instruction EMPTY_SET"),
        (b"N" * 400_000, "pickled items"),
    ],
    ids=["nested key", "far memo", "set", "long"],
)
def test_pickles_that_would_overwhelm_python_are_refused(tmp_path, monkeypatch, body, cause):
    monkeypatch.setattr(array_pickle, "PICKLE_STEPS", 350_000)
    assert cause in refusal(saved(tmp_path / "x.pkl", b"\x80\x04" + body + b"."))


@pytest.mark.parametrize("name", ["../secret", "..\\secret", "{folder}/secret", "link", "a\0b"])
def test_sigmf_metadata_cannot_name_a_path_outside(tmp_path, name):
    sigmf(tmp_path / "secret", IQ)
    saved(tmp_path / "secret", IQ)
    name = name.format(folder=tmp_path)
    meta = sigmf(tmp_path / "set" / "x", IQ, dataset=name)
    for suffix in ("", ".sigmf-meta", ".sigmf-data"):
        (tmp_path / "set" / f"link{suffix}").symlink_to(tmp_path / f"secret{suffix}")
    content = json.dumps({"collection": {"core:streams": [{"name": name}]}}).encode()
    assert "outside its folder" in refusal(meta)
    assert "outside its folder" in refusal(saved(tmp_path / "set" / "x.sigmf-collection", content))


def test_archive_members_never_become_paths(tmp_path):
    meta = sigmf(tmp_path / "in" / "x", IQ)
    path = tmp_path / "in" / "x.sigmf"
    with tarfile.open(path, "w") as archive:
        archive.add(meta, "../x.sigmf-meta")
        archive.add(meta.with_suffix(".sigmf-data"), "../x.sigmf-data")
    np.testing.assert_array_equal(one(path).samples[:], IQ)
    assert [each.name for each in tmp_path.iterdir()] == ["in"]
    with tarfile.open(path, "w") as archive:
        archive.add(meta, meta.name)
        link = tarfile.TarInfo("x.sigmf-data")
        link.type, link.linkname = tarfile.SYMTYPE, str(meta.with_suffix(".sigmf-data"))
        archive.addfile(link)
    assert "is a link" in refusal(path)


@pytest.mark.parametrize("way", ["link", "storage", "virtual"])
@pytest.mark.parametrize("key", [None, "iq"])
def test_hdf5_cannot_reach_another_file(tmp_path, way, key):
    other = str(hdf5(tmp_path / "other.h5", {"iq": IQ}))
    with h5py.File(tmp_path / "x.h5", "w") as root:
        if way == "link":
            root["iq"] = h5py.ExternalLink(other, "iq")
            root["alias"] = h5py.SoftLink("/iq")
        elif way == "storage":
            root.create_dataset("iq", IQ.shape, IQ.dtype, external=[(other, 0, IQ.nbytes)])
        else:
            layout = h5py.VirtualLayout(IQ.shape, IQ.dtype)
            layout[:] = h5py.VirtualSource(other, "iq", IQ.shape)
            root.create_virtual_dataset("iq", layout)
    assert "in another file" in refusal(tmp_path / "x.h5", key=key)


def test_text_in_a_mat_file_is_not_followed_as_a_path(tmp_path):
    other = str(hdf5(tmp_path / "other.h5", {"iq": IQ}))
    with h5py.File(mat73(tmp_path / "x.mat", {"#refs#/a": 0}), "r+") as root:
        root["#refs#/link"] = h5py.ExternalLink(other, "iq")
        root["cell"] = np.array(["/#refs#/link"], h5py.string_dtype())
    assert "numbers: none" in refusal(tmp_path / "x.mat")


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [("x.mat", b"gain", b"\x1b[2J"), ("x.pkl", b"numpy._core", b"numpy._c\0\0e")],
)
def test_fuzzed_names_reach_messages_as_text(tmp_path, name, old, new):
    mat5(tmp_path / "x.mat", {"gain": 3})
    wisig(tmp_path / "x.pkl", lambda *_: [])
    path = saved(tmp_path / name, (tmp_path / name).read_bytes().replace(old, new))
    message = refusal(path)
    assert message.isprintable()
    assert repr(new)[2:-1] in message


def test_an_hdf5_group_within_itself_is_walked_once(tmp_path):
    path = hdf5(tmp_path / "x.h5", {"group/iq": IQ})
    with h5py.File(path, "r+") as root:
        root["group/again"] = root["group"]
    np.testing.assert_array_equal(one(path).samples[:], IQ)


@pytest.mark.parametrize(
    "name", ["npz deflated", "mat 7 struct", "mat 7.3 deflated", "sigmf xz", "sigmf zip"]
)
def test_expansion_stops_at_its_limit(tmp_path, monkeypatch, name):
    path = FORMATS[name](tmp_path, np.zeros(500_000, np.complex64))
    assert one(path).samples.shape == (500_000,)
    monkeypatch.setattr(limits, "FREE_EXPANSION_BYTES", 1 << 20)
    assert "expands past the limit" in refusal(path)


def test_members_and_nesting_stop_at_their_limits(tmp_path, monkeypatch):
    nested = IQ
    for _ in range(limits.CONTAINER_DEPTH + 1):
        nested = {"a": nested}
    assert "nested past" in refusal(mat5(tmp_path / "x.mat", {"a": nested}))
    assert "nested past" in refusal(hdf5(tmp_path / "x.h5", {"a/" * 40 + "iq": IQ}))
    monkeypatch.setattr(unpacking, "CONTAINER_MEMBERS", 3)
    for write, name in ((npz, "x.npz"), (mat5, "x.mat"), (hdf5, "x.h5")):
        assert "limit of 3 members" in refusal(write(tmp_path / name, dict.fromkeys("abcd", IQ)))


def run_capped(script, *paths):
    """Run `script` in 512 MiB of address space."""
    cap = "import resource, sys; resource.setrlimit(resource.RLIMIT_AS, (1 << 29, 1 << 29))\n"
    return subprocess.run(
        [sys.executable, "-c", cap + "from radioprint.recordings import read\n" + script, *paths],
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        check=True,
        capture_output=True,
        text=True,
    ).stdout.splitlines()


def test_oversized_input_is_refused_under_a_memory_cap(tmp_path):
    os.truncate(sigmf(tmp_path / "large", IQ), 4 << 30)
    with h5py.File(tmp_path / "hollow.h5", "w") as root:
        root.create_dataset("iq", (1 << 40,), np.complex64, chunks=(1024,))
    expected = {
        tmp_path / "large.sigmf-meta": "over the limit of 128 MiB",
        tmp_path / "hollow.h5": "expands past the limit",
        saved(tmp_path / "deep.sigmf-meta", b"[" * 1_000_000): "nested too deeply",
        saved(tmp_path / "wide.sigmf-meta", b"[" + b"[]," * 6_000_000 + b"0]"): "10,000,000 values",
        saved(tmp_path / "x.sigmf.gz", gzip.compress(bytes(1 << 20)) * 4000): "expands past",
        saved(tmp_path / "x.pkl", b"\x80\x04\x8e" + (1 << 40).to_bytes(8, "little")): "damaged",
    }
    script = """
for path in sys.argv[1:]:
    try:
        read(path)
    except ValueError as error:
        print(error)
"""
    for message, cause in zip(run_capped(script, *expected), expected.values(), strict=True):
        assert cause in message


@pytest.mark.parametrize("name", ["cf32", "wav"])
def test_a_recording_larger_than_memory_is_read_in_slices(tmp_path, name):
    path = FORMATS[name](tmp_path, IQ[:0])
    os.truncate(path, path.stat().st_size + (600 << 20))
    script = """
samples = read(sys.argv[1])[0].samples
print(sum(len(samples[at : at + 2**20]) for at in range(0, samples.shape[0], 2**20)))
"""
    assert run_capped(script, path) == [str(600 << 17)]
