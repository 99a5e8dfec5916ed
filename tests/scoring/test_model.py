"""The model recovers what it is fed, and keeps the rates that it states."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from radioprint import scoring
from radioprint.scoring import CARRIER, MEASURED, NAMED, UNKNOWN, Evidence, Priors, Rule, Summary

HZ_PER_PPM, DAY = 868.0, 86400.0


def priors(drift, spread, mixed=False):
    kind, none = np.array([CARRIER] + [MEASURED] * (len(drift) - 1)), np.zeros((0, len(drift)))
    return Priors(
        kind, np.array(drift, float), np.array(spread, float), none, none, HZ_PER_PPM, mixed
    )


def evidence(vectors, mode=None):
    count = len(vectors)
    return Evidence(
        vectors, np.zeros(vectors.shape), np.ones(count), np.ones(count, int), np.full(count, mode)
    )


def summary(vectors, time=None, seconds=None, mode=None):
    seconds = np.full(len(vectors), np.nan) if seconds is None else seconds
    return Summary.of(evidence(vectors, mode), seconds, time, None)


def fitted(devices, beliefs):
    return scoring.fit(devices, [{}] * len(devices), beliefs, None, Rule())


class World:
    """Devices of which every spread is known."""

    def __init__(self, spread, drift, noise, seed=0):
        self.spread, self.drift, self.noise = map(np.array, (spread, drift, noise))
        self.rng = np.random.default_rng(seed)

    def devices(self, count):
        return self.rng.normal(0, self.spread, (count, len(self.spread)))

    def visit(self, device, bursts):
        return self.rng.normal(
            self.rng.normal(device, self.drift), self.noise, (bursts, len(device))
        )

    def heard(self, devices):
        return self.rng.normal(devices, np.hypot(self.drift, self.noise))

    def enrolled(self, devices, visits, bursts=20):
        return [
            [summary(self.visit(each, bursts), 1 + 3 * DAY * n) for n in range(visits)]
            for each in devices
        ]


@pytest.mark.parametrize("drift", [5.0, 15.0, 150.0])
def test_device_visit_and_noise_are_told_apart(drift):
    world = World([3000, 50], [drift, drift / 10], [5, 4])
    scorer = fitted(world.enrolled(world.devices(200), 3), priors([10, 1], [1000, 100]))
    own, plda = scorer.oscillators, scorer.modes[""]
    assert np.sqrt(own.between) == pytest.approx(3000, rel=0.15)
    assert np.sqrt(np.median(own.steady_noise + own.noise_slope)) == pytest.approx(5, rel=0.15)
    assert np.sqrt(np.median(own.spread)) == pytest.approx(drift * (4 / 3) ** 0.5, rel=0.3, abs=5)
    between, visit, *noise = plda.by_column[1:, 1]
    assert np.sqrt([between, visit, sum(noise)]) == pytest.approx(
        [50, drift / 10, 4], rel=0.2, abs=0.2
    )


def test_scarce_data_widens_the_prediction():
    world, beliefs = World([3000, 50], [10, 1], [5, 4]), priors([10, 1], [3000, 50])
    devices = world.devices(5)
    few, many = (fitted(world.enrolled(devices, visits), beliefs) for visits in (1, 8))
    assert np.sqrt(few.oscillators.spread) == pytest.approx(10 * 2**0.5, rel=0.2)
    assert np.median(many.oscillators.spread) < 0.8 * np.median(few.oscillators.spread)


def test_each_oscillator_gets_its_own_wander_without_the_receivers():
    rng, seconds = np.random.default_rng(0), np.arange(0, 2 * DAY, 900)
    receiver = np.cumsum(rng.normal(0, 15, len(seconds)))
    weather = 1300 * np.sin(2 * np.pi * seconds / DAY)
    series = [
        1000 * n + receiver + weather * (n % 2) * (1 + n / 10) + rng.normal(0, 2, len(seconds))
        for n in range(8)
    ]
    devices = [[summary(each[:, None], 1.0, seconds)] for each in series]
    own = fitted(devices, priors([11], [2000])).oscillators
    assert np.sqrt(own.wander.sum(axis=1))[::2].max() < 60
    assert np.sqrt(own.wander.sum(axis=1))[1::2].min() > 800
    assert np.sqrt(own.receiver_wander.sum()) > receiver.std() / 2


def test_many_short_captures_of_one_device_do_not_harm_the_others():
    world, beliefs = World([300, 10, 10], [10, 1, 1], [5, 3, 3]), priors([10, 1, 1], [300, 10, 10])
    devices = world.devices(12)
    records = world.enrolled(devices, 2)
    steady = [summary(world.rng.normal(devices[0], world.noise, (3, 3))) for _ in range(300)]
    senders = np.repeat(np.arange(1, 12), 200)
    later = evidence(world.heard(devices[senders]))
    before, after = (
        np.mean(fitted(each, beliefs).decide(later).device == senders)
        for each in (records, [records[0] + steady, *records[1:]])
    )
    assert after >= before - 0.02 >= 0.8


@pytest.fixture(scope="module")
def crowded():
    world = World([400, 8, 8], [12, 1, 1], [4, 3, 3], seed=1)
    devices = world.devices(40)
    scorer = fitted(world.enrolled(devices, 3), priors([10, 1, 1], [400, 8, 8]))
    senders = np.repeat(np.arange(40), 150)
    return (
        scorer,
        senders,
        evidence(world.heard(devices[senders])),
        evidence(world.heard(world.devices(6000))),
    )


def test_the_stated_rates_hold(crowded):
    scorer, senders, genuine, strangers = crowded
    decisions = scorer.decide(genuine)
    assert np.mean(decisions.status == UNKNOWN) <= 0.05
    assert np.mean((decisions.status == NAMED) & (decisions.device != senders)) <= 0.02
    assert np.mean(scorer.decide(genuine, senders).claim == scoring.CONTRADICTED) <= 0.01
    assert 0.5 < np.mean(scorer.decide(strangers).status == NAMED) / scorer.let_in.sum() < 2


@pytest.mark.parametrize("rate", [0.02, 0.1])
def test_false_accept_sets_the_share_of_strangers_let_in(crowded, rate):
    scorer, *_, strangers = crowded
    assert (
        rate / 2
        < np.mean(scorer.decide(strangers, rule=Rule(false_accept=rate)).status == NAMED)
        < 1.5 * rate
    )


def test_a_missing_feature_is_left_out_and_not_taken_for_zero():
    world = World([1, 30, 30], [10, 1, 1], [5, 2, 2])
    devices = world.devices(6) + np.array([0, 500, 500])
    scorer = fitted(world.enrolled(devices, 3), priors([10, 1, 1], [1, 30, 30]))
    heard = world.heard(np.repeat(devices, 50, axis=0))
    whole, part = (scorer.decide(evidence(heard * each)) for each in (1, [1, 1, np.nan]))
    assert np.mean(part.status == UNKNOWN) < 0.1
    assert 0 < part.score.mean() < whole.score.mean()


@pytest.mark.parametrize("mixed", [False, True])
def test_features_are_compared_only_within_a_mode(mixed):
    world = World([3000, 30], [10, 1], [5, 2])
    devices = world.devices(3)
    scorer = fitted(
        [[summary(world.visit(each, 20), mode="fsk")] for each in devices],
        priors([10, 1], [3000, 30], mixed),
    )
    decisions = scorer.decide(evidence(devices + np.array([0, 999]), "ook"))
    assert list(decisions.device) == ([-1] * 3 if mixed else [0, 1, 2])


@given(senders=st.integers(1, 8), seed=st.integers(0, 99))
def test_separate_senders_are_counted_and_recovered(crowded, senders, seed):
    rng = np.random.default_rng(seed)
    truth = rng.permutation(np.repeat(np.arange(senders), 30))
    heard = evidence(rng.normal(np.outer(truth - 4, [150, 2, 0]), [4, 3, 3]))
    seconds = np.arange(len(truth), dtype=float)
    streamed = scoring.Senders(reluctance=6.0).assign(crowded[0], heard, seconds)
    for groups in (streamed, scoring.linked(heard, seconds, crowded[0].priors, apart=False)):
        assert len(set(zip(truth, groups, strict=True))) == len(set(groups)) == senders
