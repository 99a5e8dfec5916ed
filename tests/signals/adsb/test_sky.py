import pytest

from radioprint import Gallery
from radioprint.simulate import Fleet
from radioprint.simulate.adsb import AdsbTransmitter

FLEET, AIRCRAFT = Fleet(AdsbTransmitter()), range(5)


@pytest.fixture(scope="module")
def gallery(tmp_path_factory):
    gallery = Gallery.open(tmp_path_factory.mktemp("sky") / "sky.gallery")
    plain = [FLEET.air(AIRCRAFT, day, 30).samples for day in (0, 1)]
    gallery.enroll(plain, signal="adsb", rate=8e6, experts=2)
    return gallery


def test_a_plain_recording_enrolls_its_aircraft_by_address(gallery):
    assert gallery.devices == sorted(map(FLEET.name, AIRCRAFT))


def test_a_borrowed_address_is_flagged_and_the_hardware_named(gallery):
    honest = gallery.identify(FLEET.bursts(0, 2, 40))
    posing = gallery.identify(FLEET.bursts(1, 2, 40, posing_as=0))
    assert honest.spoofed.tolist().count(False) >= 38
    assert set(posing.claimed) == {FLEET.name(0)}
    assert set(posing.nearest) == {FLEET.name(1)}
    assert posing.spoofed.all()
