import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from recordings.writers import noise, npy, one, pairs, refusal

from radioprint.recordings import Recording, read


@pytest.mark.parametrize(
    ("shape", "dtype", "expected"),
    [
        ((100,), complex, (100,)),
        ((100, 1), complex, (100,)),
        ((1, 100), complex, (1, 100)),
        ((1, 2**22 + 1), np.complex64, (2**22 + 1,)),
        ((2, 100), complex, (2, 100)),
        ((5, 1, 100), complex, (5, 100)),
        ((100, 2), float, (100,)),
        ((2, 100), np.int16, (100,)),
        ((1, 100, 2), float, (1, 100)),
        ((2, 100, 2), float, (2, 100)),
        ((2, 2, 100), float, (2, 100)),
        ((5, 1, 2, 100), np.float16, (5, 100)),
        ((5, 100), float, (5, 100)),
    ],
)
def test_the_shape_tells_the_layout(shape, dtype, expected):
    samples = one(np.zeros(shape, dtype)).samples
    assert samples.shape == expected
    assert samples[:1].shape == (1, *expected[1:])


@given(start=st.integers(0, 12), stop=st.integers(0, 12))
def test_several_leading_axes_all_count_bursts(start, stop):
    iq = noise(3, 4, 50)
    np.testing.assert_array_equal(
        one(pairs(iq)).samples[start:stop], iq.reshape(12, 50)[start:stop]
    )


def test_converter_integers_are_scaled_but_plain_ones_are_not():
    values = np.array([[16384, -32768]] * 4)
    assert one(values.astype(np.int16)).samples[:1] == 0.5 - 1j
    assert one(values).samples[:1] == 16384 - 32768j


@pytest.mark.parametrize("shape", [(-1,), (3, -1)])
def test_a_real_signal_becomes_analytic(shape):
    tone = np.exp(0.9j * np.arange(3000)).reshape(shape)
    samples = one(tone.real).samples[:]
    np.testing.assert_allclose(samples[..., 130:-130], tone[..., 130:-130], atol=2e-4)


@given(cut=st.integers(0, 1000))
def test_the_analytic_signal_does_not_depend_on_the_slicing(cut):
    samples = one(noise(1000).real).samples
    np.testing.assert_array_equal(np.concatenate([samples[:cut], samples[cut:]]), samples[:])


def test_the_callers_array_cannot_be_changed():
    iq = noise(100)
    with pytest.raises(ValueError, match="read-only"):
        one(iq).samples[:][0] = 0
    assert iq.flags.writeable


def test_sources_of_every_kind_keep_their_order(tmp_path):
    given_one = Recording(noise(30), sample_rate_hz=1e6, label="gate")
    found = read([noise(10), npy(tmp_path / "x.npy", noise(20)), given_one], rate="2M")
    assert [each.samples.shape for each in found] == [(10,), (20,), (30,)]
    assert {each.sample_rate_hz for each in found} == {2e6}
    assert (found[2].label, given_one.sample_rate_hz) == ("gate", 1e6)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (np.zeros((0, 256), complex), "empty"),
        (np.array(1j), "single number"),
        (np.zeros((3, 4, 50), complex), "(3, 4, 50)"),
        (np.array(["a", "b"]), "not samples"),
        ([], "no recordings"),
        ([1j, 2j], "NumPy array"),
        (None, "NumPy array"),
        ("", "not a path"),
        ("nowhere.cu8", "no such file"),
    ],
)
def test_what_is_no_recording_is_refused(source, cause):
    assert cause in refusal(source)
