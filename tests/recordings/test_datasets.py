"""Miniatures that follow each data set's published layout."""

import json

import numpy as np
import pytest
from recordings.writers import hdf5, mat5, mat73, noise, one, pairs, refusal, saved, wisig

from radioprint.recordings import read


def facts(recording):
    return recording.label, recording.day, recording.receiver, recording.sample_rate_hz


def wisig_cell(t, r, d, e):
    if (t, r) == (1, 1):
        return [] if d else np.zeros((0, 256, 2))
    return pairs(noise(1 + t + r, 256, seed=8 * t + 4 * r + 2 * d + e)).astype(float)


@pytest.mark.parametrize("protocol", [3, 4, 5])
@pytest.mark.parametrize(("key", "version"), [(None, 0), ("equalised", 1)])
def test_wisig(tmp_path, protocol, key, version):
    wisig(tmp_path / "ManyTx.pkl", wisig_cell, protocol)
    found = read(tmp_path, key=key)
    cells = [(t, r, d) for d in range(2) for t, r in ((0, 0), (0, 1), (1, 0))]
    for recording, (t, r, d) in zip(found, cells, strict=True):
        names = ["14-10", "1-1"][t], ["2021_03_01", "2021_03_08"][d], ["1-1", "19-2"][r]
        assert facts(recording) == (*names, 25e6)
        np.testing.assert_array_equal(pairs(recording.samples[:]), wisig_cell(t, r, d, version))
    assert len({(each.label, each.capture) for each in found}) == 6


def test_wisig_as_numpy_1_spelled_it_and_under_any_name(tmp_path):
    content = wisig(tmp_path / "x.pkl", wisig_cell).read_bytes()
    path = saved(tmp_path / "x.pkl", content.replace(b"numpy._core", b"numpy.core"))
    assert len(read(path)) == 6
    assert "--key raw or equalised" in refusal(path, key="cooked")


def oracle(stem, iq):
    content = {
        "data_file": "/home/someone/old.sigmf-data",
        "_metadata": {
            "global": {"core:datatype": "cf32", "core:sample_rate": 5e6, "core:version": "0.02"},
            "captures": [{"core:sample_start": 0, "frequency": 2.45e9, "core:time": "2018"}],
            "annotations": [{"core:sample_start": 0, "core:sample_count": 500}],
        },
    }
    saved(stem.with_suffix(".sigmf-meta"), json.dumps(content).encode())
    return saved(stem.with_suffix(".sigmf-data"), iq)


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("KRI-16Devices-RawData/2ft/WiFi_air_X310_3123D7B_2ft_run2", "3123D7B"),
        ("KRI-16IQImbalances-DemodulatedData/Demod_WiFi_cable_X310_3123D76_IQ#17_run2", "17"),
    ],
)
@pytest.mark.parametrize("stored_as", [np.complex128, np.complex64])
def test_oracle(tmp_path, name, label, stored_as, caplog):
    data = oracle(tmp_path / name, noise(500).astype(stored_as))
    for recording in (one(tmp_path), one(data)):
        assert facts(recording) == (label, "run2", None, 5e6)
        np.testing.assert_array_equal(recording.samples[:], noise(500))
    assert one(oracle(tmp_path / name, noise(499).astype(stored_as))).samples.shape == (499,)
    assert "499 of 500 samples" in caplog.text


def test_powder(tmp_path, caplog):
    content = {
        "global": {"core:datatype": "cf32", "core:sample_rate": "7690000"},
        "captures": {"core:center_frequency": "2685000000", "core:day": "2", "core:set": "5"},
        "annotations": {"core:sample_count": "500", "transmitter": {"core:location": "meb"}},
    }
    meta = saved(tmp_path / "GlobecomPOWDER/4G_Day_2_meb_s5.json", json.dumps(content).encode())
    saved(meta.with_suffix(".bin"), noise(500))
    for recording in (one(tmp_path), one(meta)):
        assert (*facts(recording), recording.frequency_hz) == ("meb", "2", None, 7.69e6, 2.685e9)
        np.testing.assert_array_equal(recording.samples[:], noise(500))
    assert not caplog.messages


@pytest.mark.parametrize(("name", "receiver"), [("{}_00_7.bin", "00"), ("enreg_{}_7.bin", None)])
def test_cortexlab(tmp_path, name, receiver):
    iq = noise(4, 600)
    saved(tmp_path / "20190427_16h10" / name.format("re"), iq.real)
    imaginary = saved(tmp_path / "20190427_16h10" / name.format("im"), iq.imag.ravel()[:-5])
    for recording in (one(tmp_path), one(imaginary)):
        assert facts(recording) == ("7", "20190427", receiver, 5e6)
        np.testing.assert_array_equal(recording.samples[:], iq[:3])
    imaginary.unlink()
    assert f"{imaginary.name} is missing" in refusal(tmp_path)


@pytest.mark.parametrize(
    ("folder", "rate_hz", "channels_hz"),
    [("Dataset 250 Msps", 250e6, (22e6, 97e6)), ("Dataset 5 Gsps", 5e9, (2402e6, 2480e6))],
)
def test_bluetooth_hops_are_removed_and_the_offset_kept(tmp_path, folder, rate_hz, channels_hz):
    phone = tmp_path / "Bluetooth Datasets" / folder / "Brand" / "Model" / "000000000000001_a"
    saved(phone.parents[2] / "ReadMe.txt", b"Records of phones")
    time_s = np.arange(round(6e-6 * rate_hz)) / rate_hz
    for number, channel_hz in enumerate(channels_hz):
        volts = 0.1 + np.cos(2 * np.pi * (channel_hz + 40e3) * time_s) * (time_s > 1e-6)
        saved(phone / f"{number}.txt", "\r\n".join(map(str, volts)).encode())
    first, second = read(tmp_path)
    assert first.capture == second.capture
    for recording in (first, second):
        assert facts(recording) == (phone.name, None, None, 25e6)
        expected = np.exp(2j * np.pi * 40e3 * np.arange(40, 135) / 25e6)
        np.testing.assert_allclose(recording.samples[40:135], expected, atol=0.01)


@pytest.mark.parametrize("write", [mat5, mat73])
@pytest.mark.parametrize("vector", [(-1, 1), (1, -1)])
@pytest.mark.parametrize(
    ("name", "rate_hz"), [("adsb_records_qt.mat", 8e6), ("adsb_bladerf2_10M_qt0.mat", 10e6)]
)
def test_liu(tmp_path, write, vector, name, rate_hz):
    iq = noise(5, 1024)
    arrays = {
        "rawIMatrix": iq.real.reshape(vector),
        "rawQMatrix": iq.imag.reshape(vector),
        "icaoLst": np.array([[0xA1B2C3, 0x4D20, 0xA1B2C3, 0xA1B2C3, 0x4D20]], float).T,
        "msgIdLst": np.arange(5.0)[:, None],
        "payloadMatrix": np.zeros(5 * 112),
    }
    recording = one(write(tmp_path / name, arrays))
    assert recording.per_row["label"].tolist() == ["A1B2C3", "004D20", "A1B2C3", "A1B2C3", "004D20"]
    assert recording.sample_rate_hz == rate_hz
    np.testing.assert_array_equal(recording.samples[:], iq)
    arrays["icaoLst"] = arrays["icaoLst"][:3]
    assert "not 3 messages" in refusal(write(tmp_path / name, arrays))


@pytest.mark.parametrize(("name", "length"), [("A.h5", 8192), ("dataset_rogue.h5", 64)])
def test_shen(tmp_path, name, length):
    iq = noise(4, length)
    arrays = {
        "data": np.hstack([iq.real, iq.imag]).astype(float),
        "label": np.array([[41.0, 41, 41, 42]]),
        "CFO": np.zeros((1, 4)),
    }
    recording = one(hdf5(tmp_path / name, arrays))
    assert recording.per_row["label"].tolist() == ["41", "41", "41", "42"]
    assert recording.sample_rate_hz == 1e6
    np.testing.assert_array_equal(recording.samples[1:], iq[1:])
