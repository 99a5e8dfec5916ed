"""A signal from another package, installed as pip would leave it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture
def installed(tmp_path):
    """Run the command line with these entry points installed."""
    info = tmp_path / "site" / "radioprint_beacon-1.0.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: radioprint-beacon\nVersion: 1.0\n")
    paths = [info.parent, Path(__file__).with_name("plug_in"), os.environ.get("PYTHONPATH", "")]

    def run(*arguments, entry="beacon = radioprint_beacon:Beacon"):
        (info / "entry_points.txt").write_text(f"[radioprint.signals]\n{entry}\n")
        return subprocess.run(
            [sys.executable, "-m", "radioprint", *map(str, arguments)],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, paths))},
            capture_output=True,
            text=True,
        )

    return run


@pytest.fixture
def beacons(tmp_path):
    rng = np.random.default_rng(0)
    for name, offset_hz in {"north": -3000, "east": 500, "south": 4000}.items():
        for part in ("earlier", "later"):
            noise = rng.normal(size=(20, 512, 2)) @ [0.02, 0.02j]
            (tmp_path / part / name).mkdir(parents=True)
            beacon = np.exp(2j * np.pi * offset_hz / 250e3 * np.arange(512))
            np.save(tmp_path / part / name / "rows_250k.npy", beacon + noise)
    return tmp_path


def test_a_plug_in_is_guessed_and_brings_its_option(installed, beacons):
    assert "beacon: samples between" in installed("inspect", "--help").stdout
    seen = installed("inspect", beacons / "later/east", "--lag", 4, "--format", "jsonl")
    row = json.loads(seen.stdout)
    assert (row["signal"], row["settings"], row["bursts"]) == ("beacon", {"lag": 4}, 20)


def test_a_plug_ins_gallery_names_devices_and_says_when_the_plug_in_is_gone(installed, beacons):
    gallery = beacons / "beacons.gallery"
    enrolled = installed("enroll", gallery, beacons / "earlier", "--signal", "beacon", "--lag", 8)
    assert enrolled.returncode == 0, enrolled.stderr
    verdicts = installed("identify", gallery, beacons / "later/south", "--format", "jsonl")
    assert {json.loads(line)["nearest"] for line in verdicts.stdout.splitlines()} == {"south"}
    gone = installed("identify", gallery, beacons / "later/south", entry="")
    assert gone.returncode == 2
    assert "'beacon'" in gone.stderr and "plug-in" in gone.stderr and "damage" not in gone.stderr


def test_a_broken_plug_in_is_named_and_stops_no_other(installed):
    helped = installed("inspect", "--help", entry="beacon = no_such_module:Beacon")
    assert helped.returncode == 0 and "--sf" in helped.stdout
    assert "plug-in of the signal 'beacon' does not load" in helped.stderr
