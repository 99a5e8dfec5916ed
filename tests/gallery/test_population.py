import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from radioprint.experts.ensemble import Experts
from radioprint.gallery.clustering import partition
from radioprint.gallery.packing import pack, unpack
from radioprint.gallery.population import CARRIER, Population
from radioprint.gallery.records import Capture, Device, Summary, later_vectors
from radioprint.signals import Feature

FEATURES = (Feature("cfo_hz", drift=10.0, spread=1000.0),)


def carrier_spreads(*, drift, noise=5.0, warming=0.0, sittings=3, step_s=86400, spread=500):
    """Fit 200 devices with known spreads; return the model's, in hertz."""
    rng = np.random.default_rng(0)
    devices = []
    for number in range(200):
        captures, own = [], rng.normal(0, spread)
        for sitting in range(sittings):
            vectors = rng.normal(0, [noise, 1], (40, 2))
            vectors[:, 0] += own + rng.normal(0, drift) + np.linspace(0, warming, 40)
            level = np.ones(40)
            records = Summary.of(vectors, level), later_vectors(vectors, level), np.empty(0)
            captures.append(Capture("", "", 1.0 + sitting * step_s, None, (), *records))
        devices.append(Device(str(number), tuple(captures)))
    experts = Experts(1, (), b"", {}, np.zeros((0, 2)), rng.normal(0, [1000, 1], (256, 2)))
    model = Population.fit(devices, FEATURES, experts).only([CARRIER])
    variances = model.between, model.drift, model.steady_noise + model.noise_slope
    return np.sqrt(np.ravel(variances)) / abs(model.axes[0, 0])


@pytest.mark.parametrize("drift", [4.0, 15.0, 150.0])
def test_device_capture_and_noise_are_told_apart(drift):
    assert carrier_spreads(drift=drift) == pytest.approx([500, drift, 5], rel=0.15)


def test_one_steady_capture_leaves_drift_at_its_physical_floor():
    assert carrier_spreads(drift=0, sittings=1)[1] == pytest.approx(10, rel=0.01)


def test_a_trend_within_one_capture_widens_the_drift():
    ends_apart = 0.75 * 200
    drift = carrier_spreads(drift=0, sittings=1, warming=200)[1]
    assert drift == pytest.approx(ends_apart / np.sqrt(2), rel=0.05)


def test_the_floor_gives_way_only_to_a_measured_trend_in_a_crowded_fleet():
    steady = {"drift": 0, "sittings": 1, "noise": 0.2}
    assert carrier_spreads(**steady, warming=4, spread=18)[1] == pytest.approx(3 / 2**0.5, rel=0.05)
    assert carrier_spreads(**steady, warming=0, spread=18)[1] == pytest.approx(10, rel=0.01)
    assert carrier_spreads(**steady, warming=4, spread=500)[1] == pytest.approx(10, rel=0.01)


def test_files_minutes_apart_do_not_argue_the_floor_away():
    assert carrier_spreads(drift=0, step_s=60)[1] == pytest.approx(10, rel=0.01)


@given(senders=st.integers(1, 8), seed=st.integers(0, 99))
def test_separate_senders_are_counted_and_recovered(senders, seed):
    rng = np.random.default_rng(seed)
    truth = np.repeat(np.arange(senders), 30)
    points = 12 * np.eye(8)[truth] + rng.standard_normal((len(truth), 8))
    groups = partition(points, np.ones_like(points), np.full(8, 20.0), np.arange(len(truth)), 1.0)
    assert len(set(zip(truth, groups, strict=True))) == len(set(groups)) == senders


@given(
    array=arrays(st.sampled_from(["<f4", "<f8", "<i8", "<u8"]), array_shapes(min_side=0)),
    text=st.text(),
)
def test_packing_round_trips(array, text):
    restored = unpack(pack({"text": text, "nested": [{"array": array}, None]}))
    assert restored["text"] == text
    assert restored["nested"][0]["array"].dtype == array.dtype
    np.testing.assert_array_equal(restored["nested"][0]["array"], array)
