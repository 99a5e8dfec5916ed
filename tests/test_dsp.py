import numpy as np
import pytest
from scipy.signal import resample_poly

from radioprint.dsp import fast_length, least_squares, resample


def tone(frequency_hz, rate_hz, count):
    return np.exp(2j * np.pi * np.multiply.outer(frequency_hz, np.arange(count)) / rate_hz)


def test_fast_lengths_are_near_and_have_small_factors():
    for at_least in [*range(1, 300), 10_007, 1_000_003]:
        length = fast_length(at_least)
        assert at_least <= length <= 1.34 * at_least + 1
        assert 30**30 % length == 0


@pytest.mark.parametrize("to_hz", [250e3, 768e3, 1e6, 2.4e6])
@pytest.mark.parametrize("count", [4000, 100_000])
def test_resampling_keeps_each_rows_tone_with_its_phase(to_hz, count):
    centre_hz = np.array([-123_456.0, 200_001.0])
    moved = resample(tone(centre_hz + 30e3, 1e6, count), 10**6, to_hz, centre_hz=centre_hz)
    expected = tone(30e3, to_hz, round(count * to_hz / 1e6))
    assert np.abs(moved - expected)[:, 100:-100].max() < 1e-3


def test_resampling_agrees_with_scipy_and_stops_what_lies_outside():
    noise = np.random.default_rng(0).normal(size=(4000, 2)) @ [1, 1j]
    ours, theirs = resample(noise, 5e6, 2e6), resample_poly(noise, 2, 5)
    assert np.std(ours - theirs) < 0.03 * np.std(theirs)
    outside = resample(tone(90e3, 1e6, 4000), 1e6, 250e3, edge_hz=(50e3, 80e3))
    assert np.abs(outside[100:-100]).max() < 1e-3


def test_least_squares_agrees_with_numpy_and_ignores_an_empty_term():
    rng = np.random.default_rng(0)
    terms, target = rng.normal(size=(5, 3, 40, 2)) @ [1, 1j], rng.normal(size=(5, 40))
    terms[0, 1] = 0
    expected = [np.linalg.lstsq(a.T, b)[0] for a, b in zip(terms, target, strict=True)]
    assert np.allclose(least_squares(terms, target), expected)
