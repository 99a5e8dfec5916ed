"""Files as recorders really leave them."""

import os
import pickle
import struct
import zlib

import numpy as np
import pytest
from recordings.writers import noise, npy, one, pairs, quantised, refusal, saved, sigmf, wav

from radioprint import InputError
from radioprint.recordings import Annotation, read, require_type, sample_type

IQ = noise(3000)
NOON = 1706702400.0  # 2024-01-31 12:00 UTC


def test_a_stale_size_in_a_header_is_not_believed(tmp_path, caplog):
    for path in (wav(tmp_path / "x.wav", pairs(IQ[:700])), npy(tmp_path / "x.npy", IQ[:700])):
        saved(path, path.read_bytes() + IQ[700:].tobytes())
        np.testing.assert_array_equal(one(path).samples[:], IQ)
        assert f"{path.name} was interrupted" in caplog.text


def test_sigmf_metadata_that_outruns_its_data_is_cut_to_fit(tmp_path, caplog):
    marks = [{"sample_start": start, "sample_count": 100} for start in (0, 2950, 3500)]
    path = sigmf(tmp_path / "x", IQ, [{"sample_start": 0}, {"sample_start": 3400}], marks)
    recording = one(path)
    assert recording.samples.shape == (3000,)
    assert recording.annotations == (Annotation(0, 100), Annotation(2950, 50))
    assert "interrupted" in caplog.text


@pytest.mark.parametrize(
    "marks",
    [
        [{"sample_start": 9, "sample_count": 1, "label": "overflow"}],
        [{"sample_start": 9, "sample_count": 500, "comment": "a lorry passes"}],
        [{"sample_start": 9}],
        [{"sample_start": start, "label": "PPS"} for start in (0, 1000)],
    ],
)
def test_an_event_or_a_remark_is_no_burst(tmp_path, marks):
    assert one(sigmf(tmp_path / "x", IQ, annotations=marks)).annotations == ()


def test_a_leap_second_and_metadata_beside_its_data_set(tmp_path):
    capture = {"sample_start": 0, "datetime": "2016-12-31T23:59:60.5Z"}
    path = sigmf(tmp_path / "x", IQ, [capture], metadata_only=True, dataset="x.dat")
    path.with_suffix(".sigmf-data").rename(tmp_path / "x.dat")
    assert one(path).start_time == 1483228800.5
    sigmf(tmp_path / "y", IQ, metadata_only=True).with_suffix(".sigmf-data").unlink()
    assert "metadata_only" in refusal(tmp_path / "y.sigmf-meta")


def test_empty_files_beside_others_are_passed_over(tmp_path, caplog):
    for part in ("re", "im"):
        saved(tmp_path / f"{part}_00_7.bin", IQ.real)
        saved(tmp_path / f"{part}_00_8.bin", b"")
    saved(tmp_path / "last.cu8", b"")
    assert one(tmp_path).label == "7"
    assert "as empty" in caplog.text and "last.cu8" in caplog.text


def test_dtype_is_obeyed_or_refused(tmp_path):
    path = wav(tmp_path / "x.wav", pairs(IQ), subtype="PCM_U8")
    saved(path, path.read_bytes()[: -2 * len(IQ)] + quantised(IQ, "i1").tobytes())
    assert "--dtype cs8" in refusal(path)
    np.testing.assert_allclose(one(path, dtype="cs8").samples[:], IQ, atol=0.006)
    for array in (IQ, npy(tmp_path / "x.npy", IQ)):
        assert one(array, dtype="complex64").sample_type == "cf32"
        assert "--dtype cs16 cannot apply" in refusal(array, dtype="cs16")


def test_a_streams_first_bytes_are_checked():
    data = quantised(IQ, "i1").tobytes()[:-3]
    require_type(data, sample_type("cs8"), "input")
    with pytest.raises(InputError, match=r"input: .*--dtype cs8"):
        require_type(data, sample_type("cu8"), "input")


def test_with_dtype_a_folder_of_files_without_extensions_is_read(tmp_path):
    for name in ("gate/monday", "gate/tuesday_433.92M"):
        saved(tmp_path / name, IQ)
    saved(tmp_path / "ABOUT", b"Recorded on the roof, by the gate.\n")
    assert "--dtype" in refusal(tmp_path)
    assert [each.folder_label for each in read(tmp_path, dtype="cf32")] == ["gate", "gate"]


def test_bladerf_has_full_scale_at_2048(tmp_path):
    path = saved(tmp_path / "x.sc16q11", np.rint(2048 * pairs(IQ)).astype("<i2"))
    np.testing.assert_allclose(one(path).samples[:], IQ, atol=4e-4)
    assert one(path, dtype="SC16_Q11").rails == (-1, 2047 / 2048)


@pytest.mark.parametrize(("bits", "code", "time"), [(16, "<i2", NOON), (24, "<i4", NOON * 1e3)])
def test_sdrangel(tmp_path, bits, code, time):
    header = struct.pack("<IQQII", 2_000_000, 868_000_000, int(time), bits, 0)
    body = np.rint(pairs(IQ) * 2 ** (bits - 1)).astype(code).tobytes()
    found = one(saved(tmp_path / "x.sdriq", header + struct.pack("<I", zlib.crc32(header)) + body))
    assert (found.sample_rate_hz, found.frequency_hz, found.start_time) == (2e6, 868e6, NOON)
    np.testing.assert_allclose(found.samples[:], IQ, atol=3e-5)
    assert "SDRangel" in refusal(saved(tmp_path / "x.sdriq", header + bytes(4) + body))


def gnuradio_header(size, seconds):
    def dictionary(**values):
        keys = {k: b"\x09\x07\x02" + struct.pack(">H", len(k)) + k.encode() for k in values}
        return b"".join(keys[k] + value for k, value in values.items()) + b"\x06"

    tags = dictionary(rx_freq=struct.pack(">Bd", 4, 868e6))
    header = dictionary(
        strt=struct.pack(">BQ", 11, 149 + len(tags)),
        bytes=struct.pack(">BQ", 11, size),
        rx_rate=struct.pack(">Bd", 4, 1e6),
        rx_time=struct.pack(">BIBQBd", 12, 2, 11, int(NOON), 4, seconds),
        cplx=b"\0",
        type=struct.pack(">Bi", 3, 5),
        size=struct.pack(">Bi", 3, 8),
        version=struct.pack(">Bi", 3, 0),
    )
    assert len(header) == 149
    return header + tags


@pytest.mark.parametrize("is_detached", [False, True])
@pytest.mark.parametrize("last_size", [8000, 0])
def test_gnuradios_file_meta_sink(tmp_path, is_detached, last_size, caplog):
    headers = [gnuradio_header(*each) for each in ((8000, 0), (8000, 0.001), (last_size, 0.5))]
    if is_detached:
        saved(tmp_path / "x.dat.hdr", b"".join(headers))
        saved(tmp_path / "x.dat", IQ)
    else:
        segments = zip(headers, IQ.reshape(3, -1), strict=True)
        saved(tmp_path / "x.dat", b"".join(header + iq.tobytes() for header, iq in segments))
    first, after_overflow = read(tmp_path)
    np.testing.assert_array_equal(first.samples[990:2000], IQ[990:2000])
    np.testing.assert_array_equal(after_overflow.samples[:], IQ[2000:])
    assert (first.sample_rate_hz, first.frequency_hz) == (1e6, 868e6)
    assert after_overflow.start_time == NOON + 0.5
    assert len(caplog.messages) == (last_size == 0)
    os.truncate(tmp_path / "x.dat", 5000)
    assert len(one(tmp_path).samples[:]) > 550


def test_wisigs_full_set(tmp_path):
    bursts = pairs(noise(3, 256)).astype(float)
    content = {"node_list": ["14-10", "1-2"], "data": [bursts, bursts[:0]]}
    saved(tmp_path / "pkl_wifi_2021_03_01/dataset_2021_03_01_node19-2.pkl", pickle.dumps(content))
    found = one(tmp_path)
    assert (found.label, found.day, found.receiver) == ("14-10", "2021_03_01", "19-2")
    np.testing.assert_array_equal(pairs(found.samples[:]), bursts)


@pytest.mark.parametrize("frequency", [868.1, "868.1k", "868.1G"])
def test_a_frequency_without_its_unit_is_refused(cli, tmp_path, frequency):
    ran = cli("inspect", saved(tmp_path / "x_1Msps.cf32", IQ), "--frequency", frequency)
    assert ran.code == 2 and "868.1M" in ran.err
