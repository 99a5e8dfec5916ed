import numpy as np
import pytest

from radioprint.live.timing import SampleClock

RATE_HZ, NOON = 1e6, 1.8e9


def errors_s(air_s, arrival_s, *, busy=False):
    """How far each chunk's last sample is dated after its arrival."""
    clock = SampleClock(RATE_HZ)
    arrivals = zip(np.rint(air_s * RATE_HZ), NOON + arrival_s, strict=True)
    return np.array([clock.epoch(n, at, busy=busy) + n / RATE_HZ - at for n, at in arrivals])


@pytest.mark.parametrize("ppm", [-150, 150])
def test_a_receiver_stays_near_the_clock_for_a_month(ppm):
    arrival_s = np.arange(1, 30 * 86_400, 97.0)
    latency_s = np.random.default_rng(0).exponential(0.02, len(arrival_s))
    assert np.abs(errors_s(arrival_s * (1 + ppm * 1e-6), arrival_s + latency_s)).max() < 0.3


@pytest.mark.parametrize(("speed", "busy"), [(1.5, False), (1000, True), (0.5, True)])
def test_a_replay_keeps_its_own_spacing(speed, busy):
    air_s = np.arange(1, 500.0)
    dated_s = errors_s(air_s, air_s / speed, busy=busy) + air_s / speed
    assert np.diff(dated_s) == pytest.approx(1, abs=1e-5)


def test_a_pause_is_stepped_over():
    air_s = np.arange(1, 20.0)
    assert errors_s(air_s, air_s + 300 * (air_s > 10)) == pytest.approx(0, abs=1e-5)
