"""The contract that every reader keeps."""

import gc
import os
import pickle
import re
import tempfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from recordings.writers import ARRAY_FORMATS, FORMATS, noise, one, refusal

from radioprint.errors import InputError
from radioprint.recordings import read

bounds = st.none() | st.integers(-700, 700)


@pytest.mark.parametrize("name", FORMATS)
@settings(max_examples=6)
@given(length=st.integers(32, 600), start=bounds, stop=bounds)
def test_any_slice_is_what_was_written(tmp_path_factory, name, length, start, stop):
    iq = noise(length, seed=length)
    samples = one(FORMATS[name](tmp_path_factory.mktemp("format"), iq)).samples
    assert samples.shape == (length,)
    np.testing.assert_array_equal(samples[:], iq, strict=True)
    np.testing.assert_array_equal(samples[start:stop], iq[start:stop], strict=True)


@pytest.mark.parametrize("name", ARRAY_FORMATS)
@settings(max_examples=6)
@given(rows=st.integers(2, 40), length=st.integers(32, 80), start=st.integers(0, 40))
def test_rows_stay_bursts(tmp_path_factory, name, rows, length, start):
    iq = noise(rows, length, seed=rows)
    samples = one(ARRAY_FORMATS[name](tmp_path_factory.mktemp("format"), iq)).samples
    assert samples.shape == iq.shape
    np.testing.assert_array_equal(samples[start : start + 7], iq[start : start + 7], strict=True)


@pytest.mark.parametrize("name", FORMATS)
def test_a_recording_pickles_without_its_samples(tmp_path, name):
    iq = noise(5000)
    recording = one(FORMATS[name](tmp_path, iq), rate="2.4M", frequency="1090M")
    packed = pickle.dumps(recording)
    copy = pickle.loads(packed)
    assert len(packed) < iq.nbytes / 10
    assert (copy.sample_rate_hz, copy.frequency_hz) == (2.4e6, 1090e6)
    np.testing.assert_array_equal(copy.samples[:], iq)


@pytest.mark.skipif(not os.path.isdir("/proc/self/fd"), reason="needs /proc")  # noqa: PTH112
def test_no_file_stays_open(tmp_path):
    paths = []
    for number, write in enumerate(FORMATS.values()):
        (tmp_path / str(number)).mkdir()
        paths.append(write(tmp_path / str(number), noise(100)))
    paths.append(FORMATS["cf32"](tmp_path, noise(200_000)))  # large enough to be mapped
    gc.collect()
    before = len(os.listdir("/proc/self/fd"))  # noqa: PTH208
    recordings = read(paths)
    blocks = [recording.samples[:] for recording in recordings]
    assert len(os.listdir("/proc/self/fd")) == before  # noqa: PTH208
    np.testing.assert_array_equal(blocks[-1], noise(200_000))


@pytest.mark.parametrize("name", FORMATS)
def test_an_empty_file_is_refused_by_name(tmp_path, name):
    path = FORMATS[name](tmp_path, noise(3001))
    os.truncate(path.with_suffix(".sigmf-data") if name == "sigmf" else path, 0)
    assert path.name in refusal(path) and "empty" in refusal(path)


@pytest.mark.parametrize("name", FORMATS)
def test_a_cut_file_is_read_to_its_real_end_or_named_as_truncated(tmp_path, name, caplog):
    iq = noise(30_001)
    path = FORMATS[name](tmp_path, iq)
    cut = path.with_suffix(".sigmf-data") if name == "sigmf" else path
    os.truncate(cut, cut.stat().st_size // 2 | 1)
    if re.search("npz|mat|hdf5|zip|planes", name):  # their index or their Q is gone
        assert path.name in refusal(path) and "truncated" in refusal(path)
        return
    samples = one(path).samples[:]
    assert len(samples) > 0.45 * len(iq)
    np.testing.assert_array_equal(samples, iq[: len(samples)])
    assert path.name in caplog.text and "interrupted" in caplog.text


# The HDF5 library parses its own files, and is not this package's to fuzz.
@pytest.mark.parametrize("name", [name for name in FORMATS if not re.search("hdf5|7.3", name)])
@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # from NumPy's header parser
@given(damage=st.dictionaries(st.integers(-200, 400), st.integers(0, 255), min_size=1, max_size=4))
def test_damaged_bytes_give_samples_or_a_message(tmp_path_factory, name, damage):
    path = FORMATS[name](tmp_path_factory.mktemp("damaged"), noise(40))
    content = bytearray(path.read_bytes())
    for place, value in damage.items():
        content[place % len(content)] = value
    path.write_bytes(content)
    try:
        for recording in read(path):
            block = recording.samples[:]
            assert (block.dtype, block.shape) == (np.complex64, recording.samples.shape)
    except InputError as error:
        assert path.name in str(error)


def test_a_file_cut_after_opening_is_reported(tmp_path):
    path = FORMATS["cf32"](tmp_path, noise(200_000))
    samples = one(path).samples
    os.truncate(path, 800)
    for stop in (1000, 200_000):
        with pytest.raises(InputError, match="while it was being read"):
            samples[:stop]


@pytest.mark.parametrize("name", ["npz deflated", "mat 7 struct", "sigmf gz", "sigmf zip"])
def test_unpacked_data_lives_as_long_as_its_recording(tmp_path, monkeypatch, name):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    recording = one(FORMATS[name](tmp_path, noise(100)))
    pickle.loads(pickle.dumps(recording))
    assert any(scratch.iterdir())
    del recording
    assert not any(scratch.iterdir())
