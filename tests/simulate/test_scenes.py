import csv
import json
from dataclasses import replace

import numpy as np
import pytest
import sigmf

from radioprint import demo
from radioprint.recordings import read
from radioprint.signals import Bursts, choose_front_end, read_bursts
from radioprint.simulate import Captures, Fleet, Site, Sky, simulate
from radioprint.simulate.oscillators import DAY_S, Wander

LORA = Fleet.of("lora")
STILL = {"receiver_drift_ppm": 0.0}


def measured(recordings, signal):
    return Bursts.join(list(read_bursts(recordings, choose_front_end(signal, recordings))))


def offsets(traffic, sender):
    own = traffic[traffic.sender == sender]
    return own.time, own.cfo_ppm + own.carrier_shift_ppm


@pytest.mark.parametrize("lag_s", [60, 3600, 6 * 3600])
def test_wander_is_a_random_walk_of_the_stated_size(lag_s):
    rng = np.random.default_rng(0)
    walks = [Wander.drawn(2.0, 60 * DAY_S, rng).at(np.array([0, lag_s])) for _ in range(500)]
    assert np.diff(walks).std() == pytest.approx(2 * (lag_s / 3600) ** 0.5, rel=0.12)


def test_crystals_follow_the_day_and_tcxos_do_not():
    traffic = Site(LORA, **STILL).traffic(0)
    swings = np.array([np.ptp(offsets(traffic, node)[1]) for node in range(18)])

    assert np.bincount(traffic.sender) == pytest.approx([96] * 18, abs=1)
    assert (swings < 0.3).sum() == 6
    assert np.median(swings[swings > 0.3]) == pytest.approx(0.25 * 12, rel=0.3)


def test_oscillators_run_on_from_one_day_into_the_next():
    site = Site(LORA, devices=3, interval_s=60)
    for node in range(3):
        last, first = (offsets(site.traffic(day), node)[1] for day in (0, 1))
        assert abs(first[0] - last[-1]) < 5 * np.diff(last).std()


def test_a_cold_receiver_moves_every_node_alike_and_settles():
    site = Site(LORA, interval_s=60)
    warm, cold = site.traffic(0), replace(site, warm_up_ppm=1.0).traffic(0)
    shift, minutes = cold.cfo_ppm - warm.cfo_ppm, (warm.time - warm.time[0]) / 60

    assert shift[minutes < 0.5] == pytest.approx(-1, abs=0.06)
    assert shift[minutes > 60] == pytest.approx(0, abs=0.01)


def test_attackers_come_late_and_change_nobody_else():
    site = Site(LORA, devices=4, strangers=1, spoofers=1, copiers=1, interval_s=60, **STILL)
    quiet, attacked = Site(LORA, devices=4, interval_s=60, **STILL).traffic(2), site.traffic(2)

    assert set(site.traffic(1).sender) == {0, 1, 2, 3}
    np.testing.assert_allclose(attacked.cfo_ppm[attacked.sender < 4], quiet.cfo_ppm)
    assert {*zip(attacked.sender, attacked.claimed, strict=True)} >= {(4, 4), (5, 0), (6, 1)}
    time, copied = offsets(attacked, 6)
    assert copied[0] == pytest.approx(np.interp(time[0], *offsets(attacked, 1)), abs=0.05)


def test_aircraft_pass_once_with_a_falling_carrier():
    traffic = Sky(Fleet.of("adsb", drift=0), devices=50, **STILL).traffic(0)
    for aircraft in range(50):
        time, ppm = offsets(traffic, aircraft)
        assert 1100 < np.ptp(time) < 1200
        assert (np.diff(ppm) < 0).all() and 0.1 < np.ptp(ppm) < 1.8
    assert np.ptp(traffic.time) > 0.8 * DAY_S


def test_a_written_site_gives_back_its_times_labels_and_offsets(tmp_path):
    scene = {"devices": 2, "strangers": 0, "copiers": 1, "interval_s": 7200.0}
    done = simulate(tmp_path, scene="site", days=2, snr_db=(20, 20), **scene)
    truth = Site(LORA, attack_day=1, **scene).traffic(1)

    bursts = measured(read(done.identify), "lora")

    meta = done.identify / "day01.sigmf-meta"
    sigmf.fromfile(meta).validate()
    senders = [each["radioprint:sender"] for each in json.loads(meta.read_text())["annotations"]]
    assert senders == [LORA.name(each) for each in truth.sender]
    assert done.victims == {"lora-002": "lora-000"}
    assert bursts.origin.label.tolist() == [LORA.name(each) for each in truth.claimed]
    np.testing.assert_allclose(bursts.origin.time, truth.time, rtol=0, atol=0.01)
    expected_hz = (truth.cfo_ppm + truth.carrier_shift_ppm) * 868.1
    np.testing.assert_allclose(bursts.features[:, 0], expected_hz, atol=10)


def test_a_log_holds_the_same_site_with_a_gateways_errors(cli, tmp_path):
    assert cli("simulate", tmp_path, "--signal", "log", "--spoofers", 1).code == 0
    with (tmp_path / "identify" / "day02.csv").open() as file:
        rows = list(csv.DictReader(file))
    truth = Site(LORA, strangers=2, spoofers=1).traffic(2)

    logged = np.array([[row["cfo_hz"], row["channel_hz"], row["snr_db"]] for row in rows], float)
    error_hz = np.abs(logged[:, 0] - truth.cfo_ppm * 1e-6 * logged[:, 1])
    assert 1 < np.median(error_hz) < 4 and np.mean(error_hz > 30) < 0.005
    assert logged[:, 2].min() >= 4 and logged[:, 2].max() <= 22
    lies = {(row["sender"], row["claimed"]) for row in rows if row["sender"] != row["claimed"]}
    assert lies == {("lora-020", "lora-000")}


def test_captures_hold_copiers_and_neighbours():
    fleet = Fleet.of("adsb", drift=0)
    scene = Captures(fleet, devices=1, copiers=1, bursts=20)
    victim, copier = (measured([scene.recording(sender, 2)], "adsb") for sender in (0, 1))
    crowded = measured([replace(scene, neighbours=0.3).recording(0, 2)], "adsb")

    assert set(copier.claimed) == {fleet.name(0)}
    # Their phases settle differently, by a few hundred hertz; crystals spread over 27 kHz.
    assert copier.features[:, 0].mean() == pytest.approx(victim.features[:, 0].mean(), abs=1e3)
    assert 14 <= (crowded.claimed == fleet.name(0)).sum() <= 17


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--scene", "moon"], "choose site"),
        (["--interval", 5], "--scene site"),
        (["--scene", "site", "--bursts", 5], "--scene captures"),
        (["--scene", "site", "--interval", 0.01], "past the limit"),
        (["--scene", "site", "--interval", "nan"], "give 0.001 to"),
        (["--neighbours", 2], "give 0 to 1"),
        (["--devices", 0], "give 1 to"),
    ],
)
def test_bad_scenes_are_refused_before_writing(cli, tmp_path, options, message):
    result = cli("simulate", tmp_path / "out", *options)
    assert result.code == 2 and message in result.err
    assert not (tmp_path / "out").exists()


def test_the_demo_catches_its_spoofer_and_spares_the_victim():
    claims = demo("wifi").claims
    own, flagged = claims.label == "wifi-000", claims.spoofed.astype(bool)
    assert flagged[~own].mean() > 0.9 and flagged[own].mean() < 0.05


@pytest.mark.parametrize("continuous", [False, True])
def test_a_captures_drift_takes_a_plausible_time(continuous):
    scene = Captures(Fleet.of("lora", drift=3), bursts=8, continuous=continuous)
    bursts = measured([scene.recording(1, 0)], "lora")
    assert np.ptp(bursts.features[:, 0]) < 8 + np.ptp(bursts.origin.time)
