import shutil

import pytest
from live import site

from radioprint import Gallery
from radioprint.simulate import Fleet, transmitter_class

ENROLLED = range(8)


@pytest.fixture(scope="session")
def fleet():
    return Fleet(transmitter_class("lora")(), seed=3)


@pytest.fixture(scope="session")
def gallery(fleet, tmp_path_factory):
    """Devices 0 to 7 of the fleet. Tests that change it take `own_gallery`."""
    gallery = Gallery.open(tmp_path_factory.mktemp("live") / "fleet.gallery")
    gallery.enroll(fleet.captures(ENROLLED, range(3), 16), signal="lora", experts=3)
    return gallery


@pytest.fixture
def own_gallery(gallery, tmp_path):
    return Gallery.open(shutil.copy(gallery.path, tmp_path))


@pytest.fixture(scope="session")
def air(fleet):
    """Six bursts each from three enrolled devices and one stranger, device 20."""
    return fleet.air([0, 1, 2, 20], day=4, count=6, duty=0.5)


@pytest.fixture(scope="session")
def _site_gallery_file(tmp_path_factory):
    return site.enrolled(tmp_path_factory.mktemp("site"), 4).path


@pytest.fixture
def site_gallery(_site_gallery_file, tmp_path):
    """Nodes 0 to 3 of `site`, in a copy that the test may change."""
    return Gallery.open(shutil.copy(_site_gallery_file, tmp_path))
