from dataclasses import replace

import numpy as np
import pytest

from radioprint import Gallery, Verdicts
from radioprint.live.alerts import Monitor, monitor, tracks
from radioprint.simulate import Fleet, transmitter_class


def mixed(*parts):
    """The bursts of all parts, each part's in order and evenly spread."""
    moments = np.concatenate([np.linspace(0, 1, len(part)) for part in parts])
    return Verdicts.join(parts)[moments.argsort(kind="stable")]


def new_monitor(gallery):
    return Monitor(gallery.model, gallery.state.method)


def told(watcher, verdicts):
    """Each alert as its event, the true sender, and how many bursts that one had sent."""
    labels = verdicts.label
    return [
        (alert.event, labels[row], np.count_nonzero(labels[: row + 1] == labels[row]))
        for row, alert in watcher.feed(verdicts).alerts.items()
    ]


@pytest.fixture(scope="module")
def heard(gallery, fleet):
    def verdicts(device, count, day=4, ppm=0.0, **options):
        cfo_ppm = fleet.flaws(device)["cfo_ppm"] + ppm
        sender = replace(fleet, overrides={device: {"cfo_ppm": cfo_ppm}})
        return gallery.identify(sender.bursts(device, day, count), **options)

    return verdicts


@pytest.fixture(scope="module")
def genuine(heard):
    return mixed(*(heard(device, 40) for device in range(8)))


@pytest.fixture(scope="module")
def transponders(tmp_path_factory):
    fleet = Fleet(transmitter_class("adsb")(), seed=3)
    gallery = Gallery.open(tmp_path_factory.mktemp("adsb") / "sky.gallery")
    gallery.enroll(fleet.captures(range(6), range(3), 20), signal="adsb", experts=2)
    return gallery, fleet


def test_genuine_devices_raise_no_alert_even_in_a_loop(gallery, genuine):
    assert told(new_monitor(gallery), Verdicts.join([genuine] * 12)) == []


def test_each_stranger_raises_one_alert_within_ten_bursts(gallery, genuine, heard):
    verdicts = mixed(genuine, *(heard(device, 40) for device in (20, 21, 22)))
    events, senders, bursts = zip(*told(new_monitor(gallery), verdicts), strict=True)
    assert set(events) == {"stranger"}
    assert sorted(senders) == ["lora-020", "lora-021", "lora-022"]
    assert max(bursts) <= 10


def test_a_few_odd_bursts_are_no_stranger(gallery, genuine, heard):
    assert told(new_monitor(gallery), mixed(genuine, heard(20, 2), heard(21, 1))) == []


def test_alerts_do_not_depend_on_batches(gallery, genuine, heard):
    verdicts = mixed(genuine[:80], heard(20, 12), heard(21, 12))
    watcher = new_monitor(gallery)
    piecewise = [
        alert
        for first in range(0, len(verdicts), 7)
        for alert in watcher.feed(verdicts[first : first + 7]).alerts.values()
    ]
    assert piecewise == list(new_monitor(gallery).feed(verdicts).alerts.values()) != []


def test_a_stranger_is_news_again_after_days_of_silence(gallery, heard):
    watcher, first = new_monitor(gallery), heard(20, 8)
    soon = replace(heard(20, 9), time=np.full(9, first.time[0] + 3600))
    counts = [len(told(watcher, verdicts)) for verdicts in (first, soon, heard(20, 8, day=7))]
    assert counts == [1, 0, 1]


def test_a_flood_of_one_off_bursts_neither_grows_nor_hides(gallery, heard, monkeypatch):
    monkeypatch.setattr(tracks, "_CAPACITY", 16)
    flood = heard(21, 400)
    vectors = flood.evidence.vectors
    vectors[:, 0] += np.arange(400) * 5_000 + 50_000
    watcher = new_monitor(gallery)
    assert len(told(watcher, heard(20, 8))) == 1
    watcher.feed(flood)
    assert "stranger-1" in [track.name for track in watcher.strangers]
    assert len(list(watcher._sorter.tracks)) <= 16
    assert told(watcher, heard(20, 9)) == []


def test_genuine_bursts_do_not_hide_a_spoofer(transponders):
    gallery, fleet = transponders
    victim = gallery.identify(fleet.bursts(0, 4, 400))
    verdicts = mixed(victim, gallery.identify(fleet.bursts(30, 4, 20, posing_as=0)))
    watcher = new_monitor(gallery)
    findings = watcher.feed(verdicts)
    ((row, alert),) = findings.alerts.items()
    assert (alert.event, alert.device, alert.claimed) == ("spoof", fleet.name(0), fleet.name(0))
    assert np.count_nonzero(verdicts.label[: row + 1] == fleet.name(30)) <= 10
    assert set(verdicts.label[findings.foreign]) == {fleet.name(30)}


def test_an_enrolled_device_can_be_the_spoofer(transponders):
    gallery, fleet = transponders
    verdicts = gallery.identify(fleet.bursts(1, 4, 20, posing_as=0))
    (alert,) = new_monitor(gallery).feed(verdicts).alerts.values()
    assert (alert.event, alert.device, alert.nearest) == ("spoof", fleet.name(0), fleet.name(1))


def test_a_spoofer_that_keeps_changing_raises_one_alert(transponders):
    gallery, fleet = transponders
    disguises = [fleet.bursts(device, 4, 1, posing_as=0) for device in range(30, 70)]
    verdicts = Verdicts.join([gallery.identify(each) for each in disguises])
    ((row, alert),) = new_monitor(gallery).feed(verdicts).alerts.items()
    assert alert.event == "spoof"
    assert row < 16


def test_unknown_addresses_are_strangers_and_few_are_remembered(transponders, monkeypatch):
    monkeypatch.setattr(monitor, "_MOST_UNKNOWN_IDENTITIES", 3)
    gallery, fleet = transponders
    watcher = new_monitor(gallery)
    alerts = watcher.feed(gallery.identify(fleet.captures(range(30, 36), [4], 12))).alerts.values()
    expected = [("stranger", fleet.name(device)) for device in range(30, 36)]
    assert [(alert.event, alert.claimed) for alert in alerts] == expected
    assert len(watcher.strangers) == 3


def test_a_drifting_device_is_warned_of_before_it_is_lost(own_gallery, fleet, heard):
    watcher, warnings = new_monitor(own_gallery), []
    for day in range(30):
        verdicts = heard(1, 12, day=3 + day, ppm=0.025 * day)
        if np.mean(verdicts.device == "lora-001") < 0.5:
            break
        warnings += [(day, alert) for alert in watcher.feed(verdicts).alerts.values()]
    else:
        pytest.fail("the device was never lost")
    ((day, alert),) = warnings
    assert (alert.event, alert.device) == ("drift", "lora-001")
    assert "enroll a fresh capture" in alert.message

    aged = replace(fleet, overrides={1: {"cfo_ppm": fleet.flaws(1)["cfo_ppm"] + 0.025 * day}})
    own_gallery.rename("lora-005", "unrelated")
    watcher.change_gallery(own_gallery.model, own_gallery.state.method)
    assert list(watcher.drifting) == ["lora-001"]
    own_gallery.enroll(aged.bursts(1, 3 + day, 16))
    watcher.change_gallery(own_gallery.model, own_gallery.state.method)
    assert list(watcher.drifting) == []
