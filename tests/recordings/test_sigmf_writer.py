import json
import resource
import signal
from dataclasses import fields

import numpy as np
import pytest
import sigmf as reference
from hypothesis import given
from hypothesis import strategies as st
from recordings.writers import noise, one

from radioprint.errors import InputError
from radioprint.recordings import Annotation, Recording, sigmf_writer
from radioprint.recordings.sigmf_writer import SigmfWriter, write_sigmf

pytestmark = pytest.mark.filterwarnings("error")


@given(label=st.text(st.characters(codec="utf-8"), min_size=1))
def test_everything_round_trips_as_valid_sigmf(tmp_path_factory, label):
    written = Recording(
        noise(300),
        sample_rate_hz=2.4e6,
        frequency_hz=1090e6,
        start_time=1706702400.25,
        annotations=(Annotation(3, 20, label, (-1e3, 2e3)), Annotation(90, 5, time=1706702500.5)),
        label=label,
        capture="roof",
        day="2",
        receiver="rx1",
    )
    path = write_sigmf(tmp_path_factory.mktemp("out") / "a.b", written, {"seed": np.int64(3)})
    found = one(path)
    np.testing.assert_array_equal(found.samples[:], written.samples)
    for field in fields(Recording)[2:]:
        assert getattr(found, field.name) == getattr(written, field.name)
    if len(label) == 1:  # the schema check is slow
        reference.fromfile(path).validate()


def test_rows_lie_back_to_back_with_their_extras(tmp_path):
    rows = noise(3, 50)
    extras = [{"features": {"cfo_hz": np.float32(number)}} for number in range(3)]
    path = write_sigmf(tmp_path / "x", Recording(rows, label="gate"), extras)
    theirs = reference.fromfile(path)
    theirs.validate()
    np.testing.assert_array_equal(theirs.read_samples(), rows.ravel())
    assert one(path).annotations == tuple(Annotation(50 * row, 50, "gate") for row in range(3))
    assert json.loads(path.read_text())["annotations"][2]["radioprint:features"] == {"cfo_hz": 2}


def test_the_writer_is_full_before_its_file_is_too_large_to_read(tmp_path, monkeypatch):
    monkeypatch.setattr(sigmf_writer, "METADATA_BYTES", 5000)
    lengths = []
    with SigmfWriter(tmp_path / "x", Recording(noise(1))) as writer:
        while not writer.is_full:
            lengths.append(len(lengths) + 2)
            writer.append(noise(lengths[-1]))
    assert writer.meta_path.stat().st_size < 5000
    assert [mark.length for mark in one(writer.meta_path).annotations] == lengths
    with pytest.raises(InputError, match="too large"):
        write_sigmf(tmp_path / "y", Recording(noise(200, 8)))


@pytest.mark.parametrize("suffix", ["sigmf-meta", "sigmf-data"])
def test_a_file_is_never_replaced(tmp_path, suffix):
    (tmp_path / f"x.{suffix}").write_text("mine")
    with pytest.raises(InputError, match="already exists"):
        write_sigmf(tmp_path / "x", Recording(noise(10)))
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize("length", [200, 20_000])
def test_a_failed_write_leaves_nothing(tmp_path, length):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    with pytest.raises(InputError, match="cannot write"):
        try:
            resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
            write_sigmf(tmp_path / "x", Recording(noise(length)))
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
            signal.signal(signal.SIGXFSZ, handler)
    assert not any(tmp_path.iterdir())
