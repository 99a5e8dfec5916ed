import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from radioprint.recordings import Recording
from radioprint.signals import Bursts, Tuning, choose_front_end, read_bursts, scan
from radioprint.signals.energy import find_spans
from radioprint.signals.raw import Raw
from radioprint.simulate.impairments import white_noise

RATE_HZ = 250e3


def noise(samples, seed=0):
    return white_noise((samples,), np.random.default_rng(seed))


def band_limited(iq, share):
    spectrum = np.fft.fft(iq) * (np.abs(np.fft.fftfreq(len(iq))) < share / 2)
    return np.fft.ifft(spectrum).astype(np.complex64)


@given(start=st.integers(100, 9000), length=st.integers(200, 9000), snr_db=st.integers(12, 50))
def test_a_burst_is_found_to_within_a_few_samples(start, length, snr_db):
    iq = noise(20_000) + 3
    iq[start : start + length] += 10 ** (snr_db / 20) * np.exp(1j * np.angle(noise(length, 1)))
    (span,) = find_spans(iq, RATE_HZ)
    assert abs(span.start - start) <= 3 and abs(span.stop - start - length) <= 3


def test_keyed_pulses_are_one_burst_but_modulated_packets_are_not():
    gate = np.r_[np.zeros(5000), np.tile(np.r_[np.ones(116), np.zeros(351)], 20), np.zeros(5000)]
    floor = 0.05 * noise(len(gate))
    keyed = gate * np.exp(0.2j * np.arange(len(gate)))
    packets = gate * np.exp(1j * np.angle(noise(len(gate), 1)))
    assert len(find_spans((floor + keyed).astype(np.complex64), RATE_HZ)) == 1
    assert len(find_spans((floor + packets).astype(np.complex64), RATE_HZ)) == 20


def test_silence_of_exact_zeros_parts_bursts():
    iq = np.zeros(30_000, np.complex64)
    for start in (1600, 16_000):
        iq[start : start + 3200] = np.exp(1j * np.angle(noise(3200)))
    assert [span.start for span in find_spans(iq, RATE_HZ)] == [1600, 16_000]


def test_noise_shaped_by_the_receiver_is_still_noise():
    iq = band_limited(noise(1 << 19), 0.8) + 0.03 * noise(1 << 19, 1)
    assert len(scan(iq, Raw(RATE_HZ, None), Tuning(RATE_HZ))) == 0


@pytest.mark.parametrize("zero", [0.0, 0.5])
@pytest.mark.parametrize("steps", [0.3, 0.5, 1, 3])
def test_noise_in_the_last_bits_is_still_noise(zero, steps):
    iq = (np.rint(steps * noise(1 << 19).view(np.float32) + zero) - zero).view(np.complex64)
    assert len(scan(iq, Raw(RATE_HZ, None), Tuning(RATE_HZ))) == 0


@pytest.mark.parametrize("share", [0.2, 0.8])
def test_a_recording_with_no_gaps_is_cut_into_windows(share):
    recording = Recording(band_limited(noise(1 << 18), share) + 0.03 * noise(1 << 18, 1))
    front_end = choose_front_end("raw", [recording])
    bursts = Bursts.join(list(read_bursts([recording], front_end)))
    assert bursts.start.tolist() == list(range(0, 1 << 18, 256))


def test_raw_is_the_first_256_samples_at_unit_rms():
    rows = 7 * white_noise((3, 400), np.random.default_rng(0))
    bursts = Raw(RATE_HZ, None).measure(rows, Tuning(RATE_HZ))
    expected = rows[:, :256] / np.sqrt(np.mean(np.abs(rows[:, :256]) ** 2, axis=1, keepdims=True))
    np.testing.assert_allclose(
        bursts.residual[:, 0] + 1j * bursts.residual[:, 1], expected, atol=1e-5
    )
    assert bursts.features.shape == (3, 0)


@pytest.mark.parametrize(("enrolled_hz", "turn"), [(RATE_HZ, 0.2), (None, 0.1)])
def test_raw_resamples_only_if_it_knows_its_own_rate(enrolled_hz, turn):
    tone = np.exp(0.1j * np.arange(600)).astype(np.complex64)[None]
    front_end = choose_front_end("raw", [Recording(tone, sample_rate_hz=enrolled_hz)])
    real, imaginary = front_end.measure(tone, Tuning(2 * RATE_HZ)).residual[0]
    assert np.median(np.diff(np.unwrap(np.arctan2(imaginary, real)))) == pytest.approx(turn, 1e-3)
