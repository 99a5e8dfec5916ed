import struct
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io
from recordings.writers import hdf5, mat5, mat73, noise, npz, one, refusal, saved

from radioprint.recordings.formats.matlab import mat_members
from radioprint.recordings.input_file import InputFile, ReadOptions
from radioprint.recordings.members import Member
from radioprint.recordings.stored import whole

A, B = noise(3, 50), noise(4, 60)
CONTAINERS = [(npz, "x.npz"), (mat5, "x.mat"), (mat73, "x.mat"), (hdf5, "x.h5")]


@pytest.mark.parametrize(("write", "name"), CONTAINERS)
def test_several_arrays_are_listed_and_key_chooses(tmp_path, write, name):
    path = write(tmp_path / name, {"train": A, "test": B, "labels": np.arange(70)})
    message = refusal(path)
    assert all(part in message for part in ("train (3, 50", "test (4, 60", "--key"))
    np.testing.assert_array_equal(one(path, key="test").samples[:], B)
    assert "train" in refusal(path, key="other")


@pytest.mark.parametrize(("write", "name"), CONTAINERS)
def test_scalars_give_the_tuning(tmp_path, write, name):
    recording = one(write(tmp_path / name, {"iq": A, "Fs": 2e6, "center_freq": 868e6}))
    assert (recording.sample_rate_hz, recording.frequency_hz) == (2e6, 868e6)
    assert one(write(tmp_path / name, {"iq": A, "fs": 20})).sample_rate_hz is None


@pytest.mark.parametrize(("write", "name"), CONTAINERS)
def test_a_container_without_samples_is_refused(tmp_path, write, name):
    assert "no array of samples" in refusal(
        write(tmp_path / name, {"gain": 3.0, "labels": np.arange(99)})
    )


@pytest.mark.parametrize("key", ["s/rx/iq", "/s/rx/iq", "s.rx.iq", "iq"])
def test_a_key_is_spelled_as_hdf5_or_matlab_would(tmp_path, key):
    path = mat5(tmp_path / "x.mat", {"s": {"rx": {"iq": A}, "tx": B}})
    np.testing.assert_array_equal(one(path, key=key).samples[:], A)


def test_cells_count_from_one(tmp_path):
    cells = np.empty(2, object)
    cells[:] = A, B
    np.testing.assert_array_equal(
        one(mat5(tmp_path / "x.mat", {"c": cells}), key="c/2").samples[:], B
    )
    path = mat73(tmp_path / "y.mat", {"#refs#/a": A, "#refs#/b": B})
    with h5py.File(path, "r+") as root:
        root["c"] = np.array([[root["#refs#/a"].ref], [root["#refs#/b"].ref]], h5py.ref_dtype)
    np.testing.assert_array_equal(one(path, key="c/2").samples[:], B)


def test_matlab_text_is_not_a_real_signal(tmp_path):
    path = mat73(tmp_path / "x.mat", {"x": A.real, "note": np.full(80, 65, np.uint16)})
    with h5py.File(path, "r+") as root:
        root["note"].attrs["MATLAB_class"] = np.bytes_("char")
    np.testing.assert_array_equal(one(path).samples[:].real, A.real)


def test_doubles_that_matlab_packed_as_bytes_keep_their_values(tmp_path):
    values = np.arange(200, dtype=np.uint8).reshape(100, 2)
    content = bytearray(mat5(tmp_path / "x.mat", {"iq": values}).read_bytes())
    struct.pack_into("B", content, 144, 6)  # the array's class: double
    np.testing.assert_array_equal(
        one(saved(tmp_path / "x.mat", bytes(content))).samples[:], values @ [1, 1j]
    )


def test_files_from_matlab_itself_agree_with_scipy():
    folder = Path(scipy.io.matlab.__file__).parent / "tests" / "data"
    paths = sorted(folder.glob("test*_[5-7].*_*.mat"))
    if not paths:
        pytest.skip("this SciPy was built without its test data")
    compared = 0
    for path in (path for path in paths if "hdf5" not in path.name):
        with mat_members(InputFile(path.name, str(path), path.name, ReadOptions())) as members:
            for name, member in members.items():
                expected = look_up(scipy.io.loadmat(path), name.split("/"))
                np.testing.assert_array_equal(values_of(member, expected.ndim), expected)
                compared += 1
    assert compared > 50


def values_of(member: Member, axes):
    values = whole(member.open())
    return values @ [1, 1j] if values.ndim > axes else values


def look_up(value, steps):
    for step in steps:
        value = value.ravel("F")[int(step) - 1] if step.isdigit() else value[step]
        while value.dtype == object and value.size == 1:
            value = value.item()
    return value


def test_a_mat_file_of_version_4_is_named(tmp_path):
    assert "-v7" in refusal(mat5(tmp_path / "x.mat", {"iq": A}, format="4"))


@pytest.mark.parametrize("storage_type", [0, 14, 200])
def test_the_damage_that_crashes_scipy_is_refused(tmp_path, storage_type):
    content = bytearray(mat5(tmp_path / "x.mat", {"iq": A}).read_bytes())
    content[176] = storage_type  # of the real parts
    assert "damaged" in refusal(saved(tmp_path / "x.mat", bytes(content)))
