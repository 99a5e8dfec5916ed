"""Six real boards: enrolled by cable, then heard over the air."""

import numpy as np
import pytest

import radioprint
from radioprint import Gallery


@pytest.fixture(scope="module")
def boards(real_data):
    return real_data / "lora-heltec" / "wired", real_data / "lora-heltec" / "air"


def test_the_main_job_meets_its_targets(boards):
    result = radioprint.evaluate(list(boards), signal="lora", rate="250k")
    summary = result.summary
    assert (summary["enrolled_bursts"], summary["test_bursts"], len(result.folds)) == (
        3000,
        1800,
        6,
    )
    assert summary["accuracy"] >= 0.99
    assert summary["auroc"] >= 0.98
    assert summary["named"] >= 0.90
    assert summary["rejected"] >= 0.85
    assert any("level alone" in warning for warning in result.warnings)


def test_a_fleet_grown_one_board_at_a_time(boards, tmp_path):
    wired, air = boards
    gallery = Gallery.open(tmp_path / "g")
    for board in "ABCDEF":
        if board == "E":
            found = radioprint.discover(gallery, air)
            assert sorted(each.members[0][0].split("/")[-2] for each in found) == [
                "esp32E",
                "esp32F",
            ]
        gallery.enroll(wired / f"esp32{board}", f"esp32{board}", signal="lora", rate="250k")
    verdicts = gallery.identify(air)
    assert np.mean(verdicts.nearest == verdicts.label) >= 0.98
    with pytest.raises(radioprint.InputError, match="contradicts"):
        gallery.enroll(air / "esp32A", "esp32B")
    assert sum(gallery.enroll(air).added.values()) == 1800
