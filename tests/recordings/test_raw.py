import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from recordings.writers import noise, one, quantised, refusal, saved

from radioprint.errors import InputError
from radioprint.recordings.file_names import facts_in, natural_order
from radioprint.recordings.sample_types import sample_type

NOON = 1706702400.0  # 2024-01-31 12:00 UTC


@pytest.mark.parametrize(
    ("suffixes", "code"),
    [
        ("cfile cf32 fc32 complex raw", "<f4"),
        ("cu8 complex16u data", "u1"),
        ("cs8 complex16s", "i1"),
        ("cs16 sc16 complex32s", "<i2"),
        ("cu16 complex32u", "<u2"),
        ("cf64", "<f8"),
    ],
)
def test_the_extension_gives_the_type_in_any_case(tmp_path, suffixes, code):
    iq = noise(500)
    half_step = 2.0 ** (-8 * np.dtype(code).itemsize)
    for suffix in (suffixes + " " + suffixes.upper()).split():
        recording = one(saved(tmp_path / f"x.{suffix}", quantised(iq, code)))
        assert np.abs(recording.samples[:] - iq).max() <= 1.42 * half_step
        assert recording.sample_rate_hz is None


@pytest.mark.parametrize(
    ("name", "data", "expected"),
    [
        ("cu8", [0, 255], -127.5 / 128 + 127.5j / 128),
        ("cs8", [0x80, 0x7F], -1 + 127j / 128),
        ("cs16", [0, 0x80, 0xFF, 0x7F], -1 + 32767j / 32768),
        ("ci16_be", [0x80, 0, 0x7F, 0xFF], -1 + 32767j / 32768),
    ],
)
def test_the_extremes_decode_to_the_rails(name, data, expected):
    kind = sample_type(name)
    assert kind.bytes_per_sample == len(data)
    assert kind.decode(bytes(data)).tolist() == [expected]
    assert kind.rails == (expected.real, expected.imag)


def test_an_unknown_type_is_refused():
    with pytest.raises(InputError, match="cu8, cs8, cs16"):
        sample_type("cf32_lexx")


@pytest.mark.parametrize(
    ("name", "facts"),
    [
        ("gqrx_20240131_120000_433920000_2000000_fc.raw", (2e6, 433.92e6, NOON)),
        ("g001_433.92M_250k.cu8", (250e3, 433.92e6, None)),
        ("G001_868.3m_1024K.CU8", (1024e3, 868.3e6, None)),
        ("g001_40.68M_250k.cu8", (250e3, 40.68e6, None)),
        ("fob_1.09GHz_2.4Msps.cs16", (2.4e6, 1.09e9, None)),
        ("baseband_433920000Hz_12-00-00_31-01-2024.wav", (None, 433.92e6, NOON)),
        ("SDRSharp_20240131_120000Z_433920000Hz_IQ.wav", (None, 433.92e6, NOON)),
        ("SDRSharp_20240131_120000Z_433920kHz-IQ.wav", (None, 433.92e6, NOON)),
        ("HackRF_20240131_120000Z_433920kHz_IQ.wav", (None, 433.92e6, NOON)),
        ("HackRF-20240131_120000-433_92MHz-2MSps-2MHz.complex16s", (2e6, 433.92e6, NOON)),
        ("RTL-SDR-20240131_120000-1_09GHz-250KSps-250KHz.complex16s", (250e3, 1.09e9, NOON)),
        ("USRP-20240131_120000-868MHz-2_048MSps.complex", (2.048e6, 868e6, NOON)),
        ("lora_125kHz_868MHz_1Msps.cf32", (1e6, 868e6, None)),
        ("x-f8.683500e+08-s1.000000e+06-t20240131120000.cfile", (1e6, 868.35e6, NOON)),
        ("HackRF-433_92MHz-2_4MSps-2MHz.complex16s", (2.4e6, 433.92e6, None)),
        ("31-Jan-2024 120000.250 433.920MHz.wav", (None, 433.92e6, NOON + 0.25)),
        ("2024-01-31T13:00:00+01:00_868M_250k.cu8", (250e3, 868e6, NOON)),
        ("a_20240131T120000Z.cu8", (None, None, NOON)),
        ("2024_01_31_12_00_00_1Msps.cu8", (1e6, None, NOON)),
        ("2024-01-31 12h00m00s.cu8", (None, None, NOON)),
        ("20240131_120000-0001.cu8", (None, None, NOON)),
        ("fob_433_92MHz_250k.cu8", (250e3, 433.92e6, None)),
        ("fob433,92MHz_2_048Msps.cu8", (2.048e6, 433.92e6, None)),
        ("fob_433p92M_2p4Msps.cu8", (2.4e6, 433.92e6, None)),
        ("ap_2_437GHz_20,000,000sps.cs16", (20e6, 2.437e9, None)),
        ("node_3_868MHz_sf7_1Msps.cu8", (1e6, 868e6, None)),
        ("g001_868M_1000k.cu8", (1e6, 868e6, None)),
        ("take_433_920MHz_2_4Msps.cu8", (None, None, None)),
        ("wifi_20MHz.cf32", (None, None, None)),
        ("adsb_2M.cu8", (None, None, None)),
        ("gate_10m_1k.cu8", (None, None, None)),
        ("dot11n_6.5mbps.dat", (None, None, None)),
        ("esp32Er250-16_00241_2024-01-31_12-00-00.cfile", (None, None, NOON)),
        ("gqrx_20241399_120000_0_0_fc.raw", (None, None, None)),
    ],
)
def test_what_a_name_says(name, facts):
    assert facts_in(name) == facts


@given(st.lists(st.text("0123456789._-kMGHzsp²٣", max_size=40)))
def test_any_name_can_be_read_and_sorted(names):
    for name in sorted(names, key=natural_order):
        assert all(fact is None or fact > 0 for fact in facts_in(name))


def test_flags_beat_the_name(tmp_path):
    path = saved(tmp_path / "g001_433.92M_250k.cu8", quantised(noise(500), "<i2"))
    recording = one(path, rate="1M", frequency=868e6, dtype="cs16")
    assert (recording.sample_rate_hz, recording.frequency_hz) == (1e6, 868e6)
    assert (recording.sample_type, recording.samples.shape) == ("cs16", (500,))


@pytest.mark.parametrize("name", ["x.dat", "x.bin", "x.iq", "x"])
def test_a_name_without_a_type_needs_dtype(tmp_path, name):
    path = saved(tmp_path / name, quantised(noise(500), "<i2"))
    assert "--dtype cs16" in refusal(path)
    assert one(path, dtype="cs16").samples.shape == (500,)


def test_real_recordings_name_their_type(real_data):
    assert "--dtype cu8" in refusal(real_data / "adsb-modes1")
    for path in (real_data / "wifi-openofdm").glob("*/*.dat"):
        assert "--dtype cs16" in refusal(path)
        assert one(path, dtype="cs16").samples.shape == (path.stat().st_size // 4,)
