"""Galleries as released versions saved them, from simulated fleets. Never regenerate these."""

import json
import logging
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from radioprint import Gallery

SAVED = Path(__file__).parents[1] / "data" / "format-1"


@pytest.fixture(params=["lora", "adsb", "wifi", "generic"])
def released(request, tmp_path):
    return Gallery.open(shutil.copy(SAVED / f"{request.param}.gallery", tmp_path))


def beside(gallery, suffix):
    return SAVED / gallery.path.with_suffix(suffix).name


def format_of(gallery):
    with closing(sqlite3.connect(gallery.path)) as connection:
        return connection.execute("PRAGMA user_version").fetchone()[0]


def test_format_1_opens_whole_and_names_the_same_devices(released):
    expected = json.loads(beside(released, ".json").read_text())
    assert {each["device"]: each["bursts"] for each in released.list().devices} == expected[
        "devices"
    ]
    verdicts = released.identify(beside(released, ".npy")).rows()
    for verdict, saved in zip(verdicts, expected["verdicts"], strict=True):
        keys = ["device", "claimed", "spoofed"] + ["nearest"] * (saved["device"] is not None)
        assert {key: verdict[key] for key in keys} == {key: saved[key] for key in keys}
    assert released.path.read_bytes() == beside(released, ".gallery").read_bytes()


def test_a_change_migrates_format_1_and_loses_nothing(released):
    name, later = released.devices[0], beside(released, ".npy")
    records, captures, verdicts = (
        released.records(),
        released.list().captures,
        released.identify(later),
    )
    released.rename(name, "for a while")
    released.rename("for a while", name)
    migrated = Gallery.open(released.path)
    assert format_of(migrated) == 2
    assert migrated.list().captures == captures
    assert [each.id for each in migrated.records()] == [each.id for each in records]
    assert migrated.contents.ensemble.experts.trunks == released.contents.ensemble.experts.trunks
    np.testing.assert_allclose(migrated.identify(later).score, verdicts.score, atol=1e-4)


def test_experts_whose_input_has_changed_are_noted_and_get_no_vote(tmp_path, caplog):
    with caplog.at_level(logging.INFO, "radioprint"):
        gallery = Gallery.open(shutil.copy(SAVED / "generic.gallery", tmp_path))
    assert "get no weight" in caplog.text
    assert "no experts in use" in gallery.list().summary
    assert not gallery.identify(SAVED / "generic.npy").agreement.any()


def test_format_1_takes_a_new_device(lora_fleet, tmp_path):
    gallery = Gallery.open(shutil.copy(SAVED / "lora.gallery", tmp_path))
    before = gallery.identify(SAVED / "lora.npy").device[:3]
    gallery.enroll(lora_fleet.bursts(6, 0, 24), "new")
    assert list(gallery.identify(SAVED / "lora.npy").device[:3]) == list(before)
    assert np.mean(gallery.identify(lora_fleet.bursts(6, 1, 20)).device == "new") >= 0.9
