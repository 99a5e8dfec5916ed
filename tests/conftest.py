import importlib
import os
import pkgutil
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

import radioprint
from radioprint import Gallery
from radioprint.cli import main
from radioprint.simulate import Fleet

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


def pytest_collection_finish():
    """Hypothesis draws constants from the modules loaded, so each worker loads them all first."""
    if "PYTEST_XDIST_WORKER" in os.environ:
        for module in pkgutil.walk_packages(radioprint.__path__, "radioprint."):
            if not module.name.endswith("__main__"):
                importlib.import_module(module.name)


@pytest.fixture(scope="session")
def real_data():
    """The folder of third-party recordings; tests that need it are skipped without it."""
    folder = Path(os.environ.get("RADIOPRINT_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("set RADIOPRINT_DATA to the folder of real recordings")
    return folder


@pytest.fixture
def cli(capfd):
    """Run the command line in this process; gives .code, .out and .err."""

    def run(*arguments):
        capfd.readouterr()
        with pytest.raises(SystemExit) as ending:
            main([str(argument) for argument in arguments])
        out, err = capfd.readouterr()
        return SimpleNamespace(code=ending.value.code, out=out, err=err)

    return run


@pytest.fixture(scope="session")
def lora_fleet():
    """Devices 0 to 5 are the ones that `lora_gallery` holds, from days 0 and 1."""
    return Fleet.of("lora", seed=4)


@pytest.fixture(scope="session")
def _lora_gallery_file(lora_fleet, tmp_path_factory):
    gallery = Gallery.open(tmp_path_factory.mktemp("lora") / "fleet.gallery")
    gallery.enroll(lora_fleet.captures(range(6), range(2), 24), signal="lora")
    return gallery.path


@pytest.fixture
def lora_gallery(_lora_gallery_file, tmp_path):
    """A copy that the test may change."""
    return Gallery.open(shutil.copy(_lora_gallery_file, tmp_path))


@pytest.fixture(scope="session")
def lora_later(lora_fleet):
    """Day 2: the six enrolled devices, then two strangers."""
    return lora_fleet.captures(range(8), [2], 20)
