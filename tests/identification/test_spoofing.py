import threading
from dataclasses import replace

import numpy as np
import pytest

import radioprint
from radioprint import Gallery
from radioprint.simulate import Fleet

FLEET = Fleet.of("adsb", seed=2)


def sky(devices, day, count, **options):
    return replace(FLEET.air(devices, day, count, **options), annotations=(), label=None)


@pytest.fixture(scope="module")
def enrolled(tmp_path_factory):
    gallery = Gallery.open(tmp_path_factory.mktemp("adsb") / "sky.gallery")
    recordings = [sky(range(8), 0, 20), sky(range(8), 1, 20), sky([8, 9], 1, 3)]
    recordings[2] = replace(recordings[2], file="brief")
    return gallery, gallery.enroll(recordings, signal="adsb")


def test_a_recording_of_the_sky_enrolls_its_aircraft(enrolled):
    gallery, done = enrolled
    assert done.added == {FLEET.name(device): 40 for device in range(8)}
    assert set(done.left_out) == {FLEET.name(8), FLEET.name(9)}
    assert gallery.list().devices[0]["identities"] == gallery.devices[0]


def test_a_borrowed_address_is_flagged_and_its_sender_named(enrolled):
    gallery, _ = enrolled
    genuine = gallery.identify(sky(range(8), 2, 25))
    swapped = gallery.identify(sky([0, 1], 2, 25, posing_as={0: 5, 1: 6}))
    assert np.count_nonzero(genuine.spoofed) <= 0.01 * len(genuine)
    assert swapped.spoofed.all()
    assert set(zip(swapped.claimed, swapped.nearest, strict=True)) == {
        (FLEET.name(5), FLEET.name(0)),
        (FLEET.name(6), FLEET.name(1)),
    }


def test_an_address_that_is_not_enrolled_cannot_be_spoofed(enrolled):
    assert set(enrolled[0].identify(sky([20], 2, 5)).spoofed) == {None}


def test_pools_go_by_the_claimed_address(enrolled):
    pools = enrolled[0].identify(sky([0, 1, 20], 2, 10, posing_as={20: 1}), pool=10)
    found = sorted((each.claimed == FLEET.name(1), each.bursts, each.spoofed) for each in pools)
    assert found == [(False, 10, False), (True, 10, True), (True, 10, True)]


def test_a_renamed_aircraft_keeps_its_address(enrolled, tmp_path):
    (tmp_path / "g").write_bytes(enrolled[0].path.read_bytes())
    gallery = Gallery.open(tmp_path / "g")
    gallery.rename(FLEET.name(0), "club glider")
    assert gallery.identify(sky([20], 2, 5, posing_as={20: 0})).spoofed.all()
    assert not gallery.identify(sky([0], 2, 5)).spoofed.any()


def test_a_contradicted_address_is_passed_over_and_the_rest_enrolled(enrolled, tmp_path):
    (tmp_path / "g").write_bytes(enrolled[0].path.read_bytes())
    done = Gallery.open(tmp_path / "g").enroll(sky([0, 20], 3, 12, posing_as={20: 1}))
    assert list(done.added) == [FLEET.name(0)]
    assert "contradicts" in done.left_out[FLEET.name(1)]


def test_a_live_pool_does_not_wait_for_an_aircraft_that_has_left(enrolled):
    sent = []

    def stream():
        yield sky([0], 2, 1).samples
        yield sky([1], 2, 10).samples
        yield np.zeros(2_000_000, np.complex64)
        sent.append(first_pool.wait(20))

    first_pool, pools = threading.Event(), []
    for output in radioprint.watch(enrolled[0], stream(), pool=5):
        if isinstance(output, radioprint.Verdicts) and len(output):
            pools += [(each.claimed, each.bursts) for each in output]
            first_pool.set()
    assert sent == [True]
    assert pools == [(FLEET.name(1), 5), (FLEET.name(1), 5), (FLEET.name(0), 1)]
