"""Real radios over time, in the set-ups of `benchmarks.tracking`."""

from dataclasses import replace

import numpy as np
import pytest

import radioprint
from benchmarks import tracking
from radioprint import Alert, Gallery, Verdicts
from radioprint.identification import Identifier


@pytest.fixture(scope="module")
def boards(real_data, tmp_path_factory):
    gallery = Gallery.open(tmp_path_factory.mktemp("boards") / "g")
    gallery.enroll(real_data / "lora-heltec" / "wired", **tracking.BOARDS)
    return gallery, tracking.measured(gallery, real_data / "lora-heltec" / "air", rate="250k")


def test_a_gateways_nodes_are_followed_for_weeks(real_data, tmp_path):
    gallery = Gallery.open(tmp_path / "g")
    later = tracking.lyon(gallery, real_data / "lora-lyon" / "packets.csv")
    accuracy, named, misnamed, caught, false_alarms = tracking.swapped_shares(gallery, later)
    assert accuracy >= 0.97
    assert named >= 0.95
    assert misnamed <= 0.02
    assert caught >= 0.9
    assert false_alarms <= 0.01
    assert tracking.decided(gallery, later)[1] == []


def test_boards_are_named_while_the_receiver_runs_off(boards):
    gallery, air = boards
    named, misnamed = tracking.named_shares(tracking.decided(gallery, tracking.sharing(air, 1))[0])
    assert named >= 0.9
    assert misnamed <= 0.02


def test_a_board_tuned_to_anothers_offset_is_caught(boards):
    caught, false_alarms, _ = tracking.copier_shares(*boards, every=2)
    assert caught >= 0.7
    assert false_alarms <= 0.01


def test_a_near_board_does_not_inherit_a_silent_ones_identity(boards):
    gallery, air = boards
    both = air[np.isin(air.origin.label, ["esp32A", "esp32C"])]
    verdicts, alerts = tracking.decided(
        gallery, tracking.on_air(both, 10.0 * np.arange(len(both))), claim="esp32A"
    )
    assert list(verdicts.spoofed) == list(verdicts.label == "esp32C")
    assert [(each.event, each.nearest) for each in alerts] == [("spoof", "esp32C")]


def test_each_pool_of_interleaved_boards_holds_one_sender(boards):
    gallery, air = boards
    bursts = tracking.sharing(air, 0)
    bursts = replace(bursts, start=np.arange(len(bursts)))
    unlabelled = bursts.with_origin(label=np.full(len(bursts), None))
    pools = Verdicts.join(list(Identifier(gallery.contents, pool=10).verdicts([unlabelled])))
    assert list(pools.bursts) == [10] * 180
    assert list(pools.nearest) == list(bursts.origin.label[pools.start])


def test_foreign_bursts_do_not_spoil_an_enrollment(real_data, tmp_path):
    gallery = Gallery.open(tmp_path / "g")
    tracking.enroll_dirty(gallery, real_data / "lora-heltec" / "wired")
    verdicts = gallery.identify(real_data / "lora-heltec" / "air")
    named, misnamed = tracking.named_shares(verdicts)
    assert named >= 0.9
    assert misnamed == 0


def test_an_aircraft_that_is_learned_while_clipped_is_no_spoofer_later(real_data, tmp_path):
    recording = real_data / "adsb-modes1" / "modes1.bin"
    options = {"dtype": "cu8", "rate": "2M", "signal": "adsb", "learn": True}
    heard = list(radioprint.watch(tmp_path / "g", recording, **options))
    assert [each.event for each in heard if isinstance(each, Alert)] == ["learned"]
    verdicts = Verdicts.join([each for each in heard if isinstance(each, Verdicts)])
    assert np.mean(verdicts.spoofed.astype(bool)) <= 0.01
