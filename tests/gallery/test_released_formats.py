"""Galleries as released versions saved them, from simulated fleets. Never regenerate these."""

import json
import shutil
from pathlib import Path

import pytest

from radioprint import Gallery

SAVED = Path(__file__).parents[1] / "data" / "format-1"


@pytest.mark.parametrize("signal", ["lora", "adsb", "wifi", "generic"])
def test_format_1_opens_whole_with_equal_verdicts(signal, tmp_path):
    expected = json.loads((SAVED / f"{signal}.json").read_text())
    gallery = Gallery.open(shutil.copy(SAVED / f"{signal}.gallery", tmp_path))
    assert {each["device"]: each["bursts"] for each in gallery.list().devices} == expected[
        "devices"
    ]

    def check_verdicts():
        verdicts = gallery.identify(SAVED / f"{signal}.npy").rows()
        for verdict, saved in zip(verdicts, expected["verdicts"], strict=True):
            assert {key: verdict[key] for key in saved} == pytest.approx(saved, abs=0.05)

    check_verdicts()
    # A change works the model out again from the records, which must therefore be whole too.
    gallery.rename(gallery.devices[0], gallery.devices[0])
    check_verdicts()
