import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from recordings.writers import noise, one, quantised, refusal, saved, sigmf

CODES = {"cu8": "u1", "cs8": "i1", "cs16": "<i2", "cf32": "<f4", "cf64": "<f8"}
TIME = np.arange(4096)


def bursts_in_noise():
    return noise(len(TIME), level=0.02) + 0.3 * np.exp(0.07j * TIME) * (TIME % 1024 < 300)


def symbols(points, hold=1):
    return np.random.default_rng(0).choice(points, len(TIME) // hold).repeat(hold)


SHAPES = {
    "noise": noise(len(TIME), level=0.3),
    "constant": np.ones(len(TIME)),
    "tone": np.exp(0.07j * TIME),
    "quarter-rate tone": np.exp(0.5j * np.pi * TIME),
    "chirp": np.exp(1j * np.pi * (TIME % 128) ** 2 / 128),
    "keyed": symbols([0, 1], hold=4),
    "padded": np.exp(0.3j * TIME) * (TIME // 200 == 9),
    "bpsk": symbols([1, -1]),
    "qpsk": symbols([1, 1j, -1, -1j], hold=2) * np.exp(0.25j * np.pi),
    "qam": symbols([complex(i, q) / 3 for i in (-3, -1, 1, 3) for q in (-3, -1, 1, 3)]),
    "gaussian pulses": np.exp(-((TIME % 256 - 128.0) ** 2) / 50),
    "decay": np.exp((0.2j - 0.1) * TIME),
    "real sine": np.sin(0.11 * TIME),
}


@pytest.mark.parametrize(("actual", "declared"), list(itertools.permutations(CODES, 2)))
def test_each_wrong_type_is_refused_with_the_right_one(tmp_path, actual, declared):
    path = saved(tmp_path / f"x.{declared}", quantised(bursts_in_noise(), CODES[actual]))
    assert f"try --dtype {actual}" in refusal(path)


@pytest.mark.parametrize("source", ["<f4", "<i2", "i1"])
def test_doubles_of_few_digits_are_not_taken_for_floats(tmp_path, source):
    doubles = quantised(bursts_in_noise(), source).astype("<f8") / 128
    assert "complex128" in refusal(saved(tmp_path / "x.cf32", doubles))


def test_sigmf_of_the_wrong_type_or_byte_order_is_refused(tmp_path):
    iq = bursts_in_noise()
    assert "--dtype cf64" in refusal(sigmf(tmp_path / "a", iq.astype("<c16")))
    assert "--dtype cf32_be" in refusal(sigmf(tmp_path / "b", iq.astype(">c8")))
    np.testing.assert_allclose(one(tmp_path / "a", dtype="cf64").samples[:], iq, atol=1e-7)


def test_a_long_silence_does_not_hide_the_wrong_type(tmp_path):
    iq = np.concatenate([np.zeros(100_000), np.tile(bursts_in_noise(), 4)])
    assert "--dtype cf64" in refusal(saved(tmp_path / "x.cf32", iq))


def test_text_is_not_taken_for_samples(tmp_path):
    page = b"<html><body><h1>404 Not Found</h1>The file was not found.</body></html>\n" * 16
    assert "it is text" in refusal(saved(tmp_path / "x.cf32", page))


@settings(max_examples=400)
@given(
    shape=st.sampled_from(sorted(SHAPES)),
    name=st.sampled_from(sorted(CODES)),
    level=st.sampled_from([0.01, 0.1, 0.5, 0.9, 1, 4]),
    scale=st.sampled_from([1, 1, 1e-30, 1e-12, 32768, 1e12, 1e30]),
    phase=st.sampled_from([1, 1j, np.exp(0.5j * np.pi), np.exp(0.4j)]),
    noise_level=st.sampled_from([0, 0, 1e-4, 0.01, 0.1]),
)
def test_sound_samples_are_never_refused(
    tmp_path_factory, shape, name, level, scale, phase, noise_level
):
    iq = (SHAPES[shape] * phase + noise(len(TIME), seed=1, level=noise_level)) * level
    data = quantised(iq * (scale if name[1] == "f" else 1), CODES[name])
    path = saved(tmp_path_factory.getbasetemp() / f"sound.{name}", data)
    assert one(path).sample_type == name


@pytest.mark.parametrize("factor", [16, 256, 257, 32767 / 127])
def test_bytes_widened_to_16_bits_are_sound(tmp_path, factor):
    widened = np.rint(quantised(bursts_in_noise(), "i1").astype(float) * factor).astype("<i2")
    assert one(saved(tmp_path / "x.cs16", widened)).sample_type == "cs16"


def test_nan_and_silence_are_left_for_their_own_messages(tmp_path):
    spoiled = bursts_in_noise().astype(np.complex64)
    spoiled[::3] = np.nan
    for iq in (spoiled, np.full(500, np.nan, np.complex64), np.zeros(500, np.complex64)):
        assert one(saved(tmp_path / "x.cf32", iq)).samples.shape == iq.shape
