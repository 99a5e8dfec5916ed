from dataclasses import replace

import numpy as np
import pytest
from logs import watched

from radioprint import Alert, Gallery
from radioprint.identification import Identifier, monitor, strangers
from radioprint.signals import Bursts
from radioprint.simulate import Fleet

FLEET, SKY = Fleet.of("lora", seed=3), Fleet.of("adsb", seed=3)


def measured(gallery, source):
    return Bursts.join(list(gallery.measure(source)))


def mixed(*parts):
    """The bursts of all parts, each part's in order and spread evenly over ten minutes."""
    moments = np.concatenate([np.linspace(0, 600, len(part)) for part in parts])
    bursts = Bursts.join(parts).with_origin(
        time=parts[0].origin.time[0] + moments, elapsed_s=moments
    )
    return bursts[moments.argsort(kind="stable")]


def watcher(gallery):
    return Identifier(gallery.contents, alerts=True)


def told(identifier, bursts):
    """Each alert as its event, the true sender, and how many bursts that one had sent."""
    found, seen, labels = [], 0, bursts.origin.label
    for each in identifier.feed(bursts).outputs:
        if isinstance(each, Alert):
            found.append((each.event, labels[seen - 1], np.sum(labels[:seen] == labels[seen - 1])))
        else:
            seen += len(each)
    return found


@pytest.fixture(scope="module")
def gallery(tmp_path_factory):
    gallery = Gallery.open(tmp_path_factory.mktemp("alerts") / "fleet.gallery")
    gallery.enroll(FLEET.captures(range(8), range(3), 16), signal="lora", experts=3)
    return gallery


def aged(device, ppm):
    return replace(FLEET, overrides={device: {"cfo_ppm": FLEET.flaws(device)["cfo_ppm"] + ppm}})


@pytest.fixture(scope="module")
def heard(gallery):
    def bursts(device, count, day=4, ppm=0.0):
        """With no identity, so that only the hardware tells."""
        own = measured(gallery, aged(device, ppm).bursts(device, day, count))
        return replace(own, claimed=np.full(len(own), None))

    return bursts


@pytest.fixture(scope="module")
def genuine(heard):
    return mixed(*(heard(device, 40) for device in range(8)))


@pytest.fixture(scope="module")
def sky(tmp_path_factory):
    gallery = Gallery.open(tmp_path_factory.mktemp("adsb") / "sky.gallery")
    gallery.enroll(SKY.captures(range(6), range(3), 20), signal="adsb", experts=2)
    return gallery


def test_genuine_devices_raise_no_alert_even_in_a_loop(gallery, genuine):
    assert told(watcher(gallery), Bursts.join([genuine] * 12)) == []


def test_each_stranger_raises_one_alert_within_ten_bursts(gallery, genuine, heard):
    bursts = mixed(genuine, *(heard(device, 40) for device in (20, 21, 22)))
    events, senders, counts = zip(*told(watcher(gallery), bursts), strict=True)
    assert set(events) == {"stranger"}
    assert sorted(senders) == ["lora-020", "lora-021", "lora-022"]
    assert max(counts) <= 10


def test_a_few_odd_bursts_are_no_stranger(gallery, genuine, heard):
    assert told(watcher(gallery), mixed(genuine, heard(20, 2), heard(21, 1))) == []


def test_alerts_do_not_depend_on_batches(gallery, genuine, heard):
    bursts, identifier = mixed(genuine[:80], heard(20, 12), heard(21, 12)), watcher(gallery)
    piecewise = [
        alert
        for first in range(0, len(bursts), 7)
        for alert in watched(gallery, bursts[first : first + 7], identifier)[1]
    ]
    assert piecewise == watched(gallery, bursts)[1] != []


def test_a_stranger_is_news_again_after_days_of_silence(gallery, heard):
    identifier, first = watcher(gallery), heard(20, 8)
    soon = heard(20, 9).with_origin(time=np.full(9, first.origin.time[0] + 3600))
    counts = [len(told(identifier, bursts)) for bursts in (first, soon, heard(20, 8, day=7))]
    assert counts == [1, 0, 1]


def test_a_flood_of_one_off_bursts_does_not_make_a_stranger_news(gallery, heard, monkeypatch):
    monkeypatch.setattr(monitor, "_MOST_SUSPECTS", 16)
    flood, identifier = heard(21, 400), watcher(gallery)
    flood.features[:, 0] += np.arange(400) * 5_000 + 50_000
    assert len(told(identifier, heard(20, 8))) == 1
    assert told(identifier, flood) == []
    assert len(identifier.strangers()) == 1
    assert told(identifier, heard(20, 9)) == []


def test_genuine_bursts_do_not_hide_a_spoofer(sky):
    victim, spoofer = SKY.bursts(0, 4, 400), SKY.bursts(30, 4, 20, posing_as=0)
    bursts = mixed(measured(sky, victim), measured(sky, spoofer))
    ((event, sender, count),) = told(watcher(sky), bursts)
    assert (event, sender) == ("spoof", SKY.name(30))
    assert count <= 10
    verdicts, (alert,) = watched(sky, bursts)
    assert alert.device == alert.claimed == SKY.name(0)
    assert set(verdicts.label[verdicts.stranger.astype(bool)]) == {SKY.name(30)}


def test_an_enrolled_device_can_be_the_spoofer(sky):
    (alert,) = watched(sky, measured(sky, SKY.bursts(1, 4, 20, posing_as=0)))[1]
    assert (alert.event, alert.device, alert.nearest) == ("spoof", SKY.name(0), SKY.name(1))


def test_a_spoofer_that_keeps_changing_raises_one_alert(sky):
    disguises = [SKY.bursts(device, 4, 1, posing_as=0) for device in range(30, 70)]
    ((event, sender, _),) = told(watcher(sky), measured(sky, disguises))
    assert event == "spoof"
    assert sender in [SKY.name(device) for device in range(30, 46)]


def test_unknown_addresses_are_strangers_and_few_are_remembered(sky, monkeypatch):
    monkeypatch.setattr(strangers, "_MOST_BY_IDENTITY", 3)
    identifier = watcher(sky)
    alerts = watched(sky, measured(sky, SKY.captures(range(30, 36), [4], 12)), identifier)[1]
    expected = [("stranger", SKY.name(device)) for device in range(30, 36)]
    assert [(alert.event, alert.claimed) for alert in alerts] == expected
    assert len(identifier.strangers()) == 3


def test_one_radio_behind_five_addresses_is_a_ghost(sky):
    ghosts = [SKY.bursts(30, 4, 30, posing_as=each) for each in range(40, 45)]
    honest = SKY.captures(range(50, 58), [4], 30)
    alerts = watched(sky, mixed(*(measured(sky, each) for each in (*ghosts, *honest))))[1]
    (alert,) = [each for each in alerts if each.event != "stranger"]
    assert alert.claimed in [SKY.name(each) for each in range(40, 45)]


def test_a_new_address_is_a_devices_own_only_once_its_old_one_has_stopped(gallery):
    old, new = (measured(gallery, FLEET.bursts(0, 4, 30, posing_as=each)) for each in (0, 40))
    rejoined, alerts = watched(gallery, mixed(Bursts.join([old[:15], new[15:]])))
    assert (set(rejoined.device), alerts) == ({"lora-000"}, [])
    both = watched(gallery, mixed(old, new))[0]
    assert set(both.device[both.claimed == new.claimed[0]][1:]) == {None}


def test_a_device_that_drifts_with_no_identity_is_not_first_called_a_stranger(gallery, heard):
    identifier = watcher(gallery)
    days = [heard(1, 12, day=3 + day, ppm=0.025 * day) for day in range(8)]
    alerts = [alert for day in days for alert in watched(gallery, day, identifier)[1]]
    assert (alerts[0].event, alerts[0].device) == ("drift", "lora-001")


def test_a_drifting_device_is_warned_of_before_it_is_lost(gallery, tmp_path):
    (tmp_path / "g").write_bytes(gallery.path.read_bytes())
    own, identifier, warnings = Gallery.open(tmp_path / "g"), watcher(gallery), []
    for day in range(30):
        bursts = mixed(measured(own, aged(1, 0.01 * day).bursts(1, 3 + day, 12)))
        verdicts, alerts = watched(own, bursts, identifier)
        if np.mean(verdicts.device == "lora-001") < 0.5:
            break
        warnings += [(day, alert) for alert in alerts]
    else:
        pytest.fail("the device was never lost")
    ((day, alert),) = warnings
    assert (alert.event, alert.device) == ("drift", "lora-001")
    assert "enroll a fresh capture" in alert.message

    own.rename("lora-005", "unrelated")
    identifier.change_gallery(own.contents)
    assert identifier.drifting == ["lora-001"]
    own.enroll(aged(1, 0.01 * day).bursts(1, 3 + day, 16))
    identifier.change_gallery(own.contents)
    assert identifier.drifting == []
