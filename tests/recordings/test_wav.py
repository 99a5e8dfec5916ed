import os
import struct

import numpy as np
import pytest
import soundfile
from recordings.writers import noise, one, pairs, quantised, refusal, saved, wav

IQ = noise(300)
FRAMES = quantised(IQ, "<i2").tobytes()


def chunk(name, body, size=None):
    return (
        name
        + struct.pack("<I", len(body) if size is None else size)
        + body
        + b"\0" * (len(body) % 2)
    )


def riff(path, *chunks):
    fmt = chunk(b"fmt ", struct.pack("<HHIIHH", 1, 2, 2_000_000, 8_000_000, 4, 16))
    return saved(path, chunk(b"RIFF", b"WAVE" + fmt + b"".join(chunks)))


@pytest.mark.parametrize("container", ["WAV", "WAVEX", "RF64"])
@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE"])
def test_samples_agree_with_libsndfile(tmp_path, container, subtype):
    path = wav(tmp_path / "x.wav", pairs(IQ), 2_400_000, subtype, container)
    recording = one(path)
    assert recording.sample_rate_hz == 2.4e6
    expected = soundfile.read(path, dtype="float32")[0]
    np.testing.assert_array_equal(pairs(recording.samples[5:]), expected[5:])


def test_the_tuning_comes_from_auxi_before_the_name(tmp_path):
    path = tmp_path / "SDRSharp_20240131_120000Z_433920000Hz_IQ.wav"
    auxi = struct.pack("<H30xI128x", 2024, 868_000_000)
    xml = '<?xml version="1.0"?><SDR-XML-Root/>'.encode("utf-16-le")
    assert one(riff(path, chunk(b"auxi", auxi), chunk(b"data", FRAMES))).frequency_hz == 868e6
    assert one(riff(path, chunk(b"auxi", xml), chunk(b"data", FRAMES))).frequency_hz == 433.92e6


def test_other_chunks_are_not_samples(tmp_path):
    chunks = chunk(b"JUNK", b"odd"), chunk(b"data", FRAMES), chunk(b"LIST", b"tags" * 9)
    np.testing.assert_allclose(one(riff(tmp_path / "x.wav", *chunks)).samples[:], IQ, atol=3e-5)


@pytest.mark.parametrize("size", [0, 0xFFFFFFFF])
def test_an_interrupted_recording_is_read_to_its_last_whole_sample(tmp_path, size):
    path = riff(tmp_path / "x.wav", chunk(b"data", FRAMES + b"\1\2", size))
    assert one(path).samples.shape == (300,)


def test_a_size_that_wrapped_at_four_gigabytes_is_not_believed(tmp_path):
    path = riff(tmp_path / "x.wav", chunk(b"data", FRAMES))
    os.truncate(path, path.stat().st_size + 2**32)
    samples = one(path).samples
    assert samples.shape == (300 + 2**30,)
    assert samples[2**30 :].tolist() == [0] * 300


def test_one_channel_is_a_real_signal_and_four_are_two_streams(tmp_path):
    tone = np.exp(0.9j * np.arange(1000))
    mono = one(wav(tmp_path / "x.wav", tone.real))
    np.testing.assert_allclose(mono.samples[200:800], tone[200:800], atol=2e-4)
    both = wav(tmp_path / "y.wav", np.hstack([pairs(IQ), pairs(-IQ)]))
    np.testing.assert_array_equal(one(both, key="1").samples[:], -IQ)


def test_what_is_not_iq_is_refused(tmp_path):
    assert "3 channels" in refusal(wav(tmp_path / "x.wav", np.zeros((99, 3))))
    assert "PCM or float" in refusal(wav(tmp_path / "x.wav", pairs(IQ), subtype="ULAW"))
    assert "no WAV header" in refusal(saved(tmp_path / "x.wav", FRAMES))
