import json

import numpy as np
import pytest
import sigmf as reference
from hypothesis import given
from hypothesis import strategies as st
from recordings.writers import noise, one, pairs, quantised, refusal, saved, sigmf, sigmf_archive

from radioprint.recordings import Annotation, read

IQ = noise(1000)
NUMBERS = ["i8", "u8"] + [
    f"{number}_{order}"
    for number in ("f32", "f64", "i16", "i32", "u16", "u32")
    for order in ("le", "be")
]


def code_of(number):
    return f"{'>' if number.endswith('be') else '<'}{number[0]}{int(number[1:3]) // 8}"


@pytest.mark.parametrize("number", NUMBERS)
def test_every_data_type(tmp_path, number):
    data = quantised(IQ, code_of(number))
    step = max(2.0 ** (1 - 8 * data.itemsize), 1e-7)
    complex_one = one(sigmf(tmp_path / "c", data, datatype=f"c{number}"))
    real_one = one(sigmf(tmp_path / "r", data[:, 0], datatype=f"r{number}"))
    np.testing.assert_allclose(complex_one.samples[:], IQ, atol=step)
    np.testing.assert_allclose(real_one.samples[:].real, IQ.real, atol=step)


@given(
    captures=st.lists(st.tuples(st.integers(0, 9), st.integers(2, 90)), min_size=1, max_size=4),
    channels=st.integers(1, 3),
    trailing=st.integers(0, 9),
    offset=st.sampled_from([0, 5000]),
)
def test_captures_headers_and_channels(tmp_path_factory, captures, channels, trailing, offset):
    blocks = [noise(length, channels, seed=length) for _, length in captures]
    starts = np.cumsum([0] + [len(block) for block in blocks]).tolist()[:-1]
    data = b"".join(
        b"H" * h + block.tobytes() for (h, _), block in zip(captures, blocks, strict=True)
    )
    listed = [
        {"sample_start": offset + start, "header_bytes": header, "frequency": 1e8 + start}
        for start, (header, _) in zip(starts, captures, strict=True)
    ]
    marks = [{"sample_start": offset + start, "label": "a"} for start in starts]
    stem = tmp_path_factory.mktemp("sigmf") / "x"
    overall = {"num_channels": channels, "trailing_bytes": trailing, "offset": offset}
    found = read(
        sigmf(stem, data + b"T" * trailing, listed, marks, **overall), key=str(channels - 1)
    )
    for recording, start, block in zip(found, starts, blocks, strict=True):
        np.testing.assert_array_equal(recording.samples[:], block[:, -1])
        assert (recording.first_index, recording.frequency_hz) == (start, 1e8 + start)
        assert recording.annotations == (Annotation(0, len(block), "a"),)


def test_an_offset_is_kept_out_of_indices_that_count_from_the_file(tmp_path):
    marks = [{"sample_start": 600, "sample_count": 9}]
    path = sigmf(tmp_path / "x", IQ, [{"sample_start": 0}], marks, offset=500)
    assert one(path).annotations == (Annotation(600, 9),)


def test_annotations_are_sorted_and_their_bands_centred(tmp_path):
    marks = [
        {"sample_start": 50, "sample_count": 9, "freq_lower_edge": -1e3, "freq_upper_edge": 3e3},
        {"sample_start": 70, "sample_count": 0},
        {"sample_start": 0, "label": "ü", "freq_lower_edge": 99e6, "freq_upper_edge": 102e6},
    ]
    path = sigmf(tmp_path / "x", IQ, [{"sample_start": 0, "frequency": 100e6}], marks)
    assert one(path).annotations == (
        Annotation(0, 1000, "ü", (-1e6, 2e6)),
        Annotation(50, 9, None, (-1e3, 3e3)),
    )


def test_flags_beat_metadata_which_beats_the_name(tmp_path):
    path = sigmf(tmp_path / "x_433.92M_250k", IQ, sample_rate=1e6)
    assert (one(path).sample_rate_hz, one(path).frequency_hz) == (1e6, 433.92e6)
    assert one(path, rate="2M").sample_rate_hz == 2e6


def test_either_file_or_the_stem_opens_it_in_any_case(tmp_path):
    sigmf(tmp_path / "x", IQ, sample_rate=1e6)
    for name in ("x", "x.sigmf-meta", "x.sigmf-data"):
        assert one(tmp_path / name).sample_rate_hz == 1e6
    for path in list(tmp_path.iterdir()):
        path.rename(tmp_path / path.name.upper())
    assert one(tmp_path).sample_rate_hz == 1e6


def test_a_missing_half_is_named(tmp_path):
    sigmf(tmp_path / "x", IQ).unlink()
    assert "x.sigmf-meta is missing" in refusal(tmp_path / "x.sigmf-data")
    assert one(tmp_path / "x.sigmf-data", dtype="cf32").samples.shape == (1000,)
    sigmf(tmp_path / "y", IQ).with_suffix(".sigmf-data").unlink()
    assert "y.sigmf-data is missing" in refusal(tmp_path / "y.sigmf-meta")


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"annotations": [{"sample_start": -1}]}, "core:sample_start must be a whole number"),
        ({"captures": [{"datetime": "yesterday"}]}, "ISO 8601"),
        ({"sample_rate": "fast"}, "core:sample_rate must be a number"),
        ({"sample_rate": float("nan")}, "core:sample_rate must be a number"),
        ({"datatype": "cf32_lexx"}, "unknown core:datatype"),
        ({"datatype": None}, "no core:datatype"),
        ({"num_channels": 0}, "core:num_channels"),
    ],
)
def test_bad_metadata_is_named(tmp_path, fields, cause):
    message = refusal(sigmf(tmp_path / "x", IQ, **fields))
    assert "x.sigmf-meta" in message
    assert cause in message


def rewritten(change, **options):
    return lambda text: json.dumps(change(json.loads(text)), **options).encode()


RESAVED = {
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "crlf and tabs": lambda text: text.replace("\n", "\r\n").replace("  ", "\t").encode(),
    "sorted and escaped": rewritten(dict, sort_keys=True, separators=(",", ":")),
    "whole numbers as floats": lambda text: json.dumps(json.loads(text, parse_int=float)).encode(),
    "numbers as text": lambda text: json.dumps(json.loads(text, parse_int=str)).encode(),
    "a list of one, bare": rewritten(lambda meta: meta | {"captures": meta["captures"][0]}),
    "time with an offset": lambda text: text.replace("12:00:00.5Z", "13:00:00.5+01:00").encode(),
}


@pytest.mark.parametrize("way", RESAVED)
def test_resaved_metadata_means_the_same(tmp_path, way):
    capture = {"sample_start": 0, "frequency": 10**8, "datetime": "2024-01-31T12:00:00.5Z"}
    marks = [{"sample_start": 5, "sample_count": 9, "label": "Tür 门"}]
    path = sigmf(tmp_path / "x", IQ, [capture], marks, sample_rate=250000)
    saved(
        path, RESAVED[way](json.dumps(json.loads(path.read_text()), indent=2, ensure_ascii=False))
    )
    recording = one(path)
    assert recording.annotations == (Annotation(5, 9, "Tür 门"),)
    assert (recording.sample_rate_hz, recording.frequency_hz) == (250e3, 1e8)
    assert recording.start_time == 1706702400.5


@pytest.mark.parametrize("suffix", [".sigmf", ".sigmf.gz", ".sigmf.zip"])
def test_an_archive_gives_all_its_recordings(tmp_path, suffix):
    metas = [sigmf(tmp_path / f"r{number}", IQ[:number]) for number in (100, 20)]
    found = read(sigmf_archive(tmp_path / f"all{suffix}", *metas))
    assert [each.samples[:].tolist() for each in found] == [IQ[:20].tolist(), IQ[:100].tolist()]
    assert found[0].file != found[1].file


@pytest.mark.parametrize(
    "stream", [lambda name: {"name": name, "hash": ""}, lambda name: [name, ""]]
)
def test_a_collection_gives_its_recordings_once(tmp_path, stream):
    sigmf(tmp_path / "a", IQ[:10])
    sigmf(tmp_path / "b", IQ[:20])
    content = {"collection": {"core:streams": [stream("b"), stream("a")]}}
    path = saved(tmp_path / "all.sigmf-collection", json.dumps(content).encode())
    for source in (path, tmp_path):
        assert [each.samples.shape for each in read(source)] == [(20,), (10,)]


def test_a_real_recording_agrees_with_the_reference_library(real_data):
    (path,) = (real_data / "sigmf-nbiot").glob("*.sigmf-meta")
    recording = one(path)
    assert len(recording.annotations) == 19
    np.testing.assert_array_equal(
        pairs(recording.samples[:]), pairs(reference.fromfile(path).read_samples())
    )
