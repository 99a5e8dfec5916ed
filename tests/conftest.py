import os
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

from radioprint.cli import main

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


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
