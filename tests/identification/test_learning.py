import numpy as np
import pytest
from logs import DAY, enrolled, node, written

from radioprint import Alert, Gallery, watch
from radioprint.gallery import learned
from radioprint.identification import learning

HOUR = 3600.0


def alerts_of(path, *nodes, **options):
    log = written(path.with_name("air.csv"), *nodes)
    outputs = watch(path, log, signal="log", learn=True, **options)
    return [
        (each.event, each.claimed)
        for each in outputs
        if isinstance(each, Alert) and (each.event == "learned" or not each.routine)
    ]


def test_lasting_identities_are_learned_and_then_guarded(tmp_path):
    nodes = [node(name, hz, 0, DAY, 600) for name, hz in (("a", -900), ("b", 300))]
    clone = node("a", 2500, DAY / 2, DAY, 600)
    assert sorted(alerts_of(tmp_path / "g", *nodes, clone)) == [
        ("learned", "a"),
        ("learned", "b"),
        ("spoof", "a"),
    ]
    rows = Gallery(tmp_path / "g").list().devices
    assert [(each["learned"], each["captures"] > 2) for each in rows] == [(True, True)] * 2


def test_an_identity_from_two_radios_is_reported_once_and_not_learned(tmp_path):
    radios = [node("a", hz, 0, DAY / 2, 600) for hz in (-900, 1400)]
    assert alerts_of(tmp_path / "g", *radios) == [("spoof", "a")]
    assert not (tmp_path / "g").exists()


def test_learned_devices_expire_and_the_users_stay_as_they_were(tmp_path):
    gallery = enrolled(tmp_path, node("mine", 0, 0, HOUR))
    (before,) = gallery.list().captures
    passing = node("passing", 3000, DAY, DAY + 6 * HOUR, 300)
    assert alerts_of(gallery.path, passing, node("mine", 0, DAY, 3 * DAY, 600), expire="12h") == [
        ("learned", "passing")
    ]
    assert gallery.list().captures == [before]


def test_enrolling_a_learned_device_makes_it_the_users(tmp_path):
    alerts_of(tmp_path / "g", node("a", -900, 0, 6 * HOUR, 300), expire="30d")
    gallery = Gallery.open(tmp_path / "g")
    gallery.enroll(written(tmp_path / "more.csv", node("a", -900, DAY, DAY + HOUR)))
    assert [(each["learned"], each["expires"]) for each in gallery.list().devices] == [
        (False, None)
    ]


@pytest.mark.parametrize("bursts", [1, 20])
def test_a_flood_of_identities_stays_within_bounds_and_displaces_nobody(
    tmp_path, monkeypatch, bursts
):
    monkeypatch.setattr(learning, "MOST_WAITING", 30)
    monkeypatch.setattr(learned, "MOST_LEARNED", 4)
    step_s = 6 * HOUR / bursts
    flood = [
        node(f"x{n}", 500.0 * n + 2000, DAY, DAY + 6 * HOUR, step_s) for n in range(200 // bursts)
    ]
    alerts_of(
        tmp_path / "g",
        node("a", -900, 0, 2 * DAY, 900),
        node("b", 0, DAY - HOUR, 2 * DAY, 900),
        *flood,
    )
    devices = Gallery(tmp_path / "g").devices
    assert devices[0] == "a"
    assert len(devices) == (2 if bursts == 1 else 4)
    assert np.isin(devices, ["a", "b"]).any()
