"""Real sensors and remotes, as rtl_433 saved them."""

import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from radioprint import Gallery
from radioprint.signals import Bursts, Reading, choose_front_end
from radioprint.signals.generic import Generic

OPTIONS = {"rate": "250k", "frequency": "433.92M", "dtype": "cu8"}
READING = Reading.of(**OPTIONS)


@pytest.fixture(scope="module")
def found(real_data):
    """The bursts of each file."""
    front_end = Generic(250e3, 433.92e6)
    return {
        file: Bursts.join(list(READING.bursts(READING.recordings(file), front_end)))
        for file in sorted((real_data / "ism-433").rglob("*.data"))
    }


def of_folder(found, name):
    return Bursts.join([bursts for file, bursts in found.items() if file.parent.name == name])


@pytest.mark.skipif(not shutil.which("rtl_433"), reason="rtl_433 is not installed")
def test_the_bursts_are_the_packages_that_rtl_433_finds(found):
    equal = []
    for file, bursts in found.items():
        command = ["rtl_433", "-c", "0", "-R", "0", "-A", "-r", f"cu8:{file}"]
        said = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        widths_ms = map(float, re.findall(r"Total count: +\d+, +width: +([\d.]+) ms", said))
        widths_ms = [width for width in widths_ms if width > 1]  # a lone pulse is no burst
        assert bursts.length.sum() / 250 > 0.7 * sum(widths_ms), file
        equal.append(len(bursts) == len(widths_ms))
    assert np.mean(equal) > 0.9


@pytest.mark.parametrize(
    ("folder", "mode", "symbol_us"),
    [
        # The timing that rtl_433's decoders give for each protocol.
        ("tfa-thermometer", "ook", 1220),
        ("pool-thermometer", "ook", 1220),
        ("same-model", "ook", 488),
        ("ambient-weather", "ook", 488),
        ("danfoss", "fsk", 100),
        ("energy-meter", "fsk", 50),
    ],
)
def test_every_burst_of_a_protocol_has_its_modulation_and_timing(found, folder, mode, symbol_us):
    bursts = of_folder(found, folder)
    assert set(bursts.mode) == {mode}
    assert np.exp(bursts.features[:, 1]) == pytest.approx([symbol_us] * len(bursts), rel=0.005)


def test_the_switch_that_is_pressed_does_not_move_a_remotes_features(found):
    bursts = of_folder(found, "socket-remote")
    own = bursts[bursts.length < 250 * 100]  # the longer ones are a neighbour's thermometer
    assert len(own) > 70
    assert np.ptp(own.features[:, 0]) < 1500 and own.features[:, 1].std() < 0.004


@pytest.mark.parametrize("folder", ["socket-remote", "doorbell", "pool-thermometer", "car-remote"])
@pytest.mark.parametrize("width", [None, 4096])
def test_what_a_receiver_hears_before_a_transmission_is_no_burst(found, folder, width):
    """These hold spurs, and the first also a buzz of interference."""
    quiet = []
    for file, bursts in found.items():
        if file.parent.name == folder:
            (recording,) = READING.recordings(file)
            iq = recording.samples[: (bursts.start[0] - 4096) // 4096 * 4096]
            quiet.append(replace(recording, samples=iq.reshape(-1, width) if width else iq))
    heard = READING.bursts(quiet, choose_front_end("generic", quiet))
    assert not any(bursts.usable.any() for bursts in heard)


def enrolled(path, files):
    gallery = Gallery.open(path)
    labelled = [replace(READING.recordings(f)[0], label=f.parent.name) for f in files]
    gallery.enroll(labelled, signal="generic")
    return gallery


@pytest.mark.parametrize("early", [2, 4])
def test_a_household_is_named_from_its_first_files_and_strangers_are_not(found, tmp_path, early):
    fleet = [file for file in found if file.parts[-3] == "fleet"]
    first = [f for f in fleet if sorted(f.parent.iterdir()).index(f) < early]
    gallery = enrolled(tmp_path / "home.gallery", first)
    assert len(gallery.devices) == 6
    verdicts = gallery.identify([file for file in found if file not in first], **OPTIONS)
    folder = np.array([Path(file).parent.name for file in verdicts.file])
    own, named = np.isin(folder, gallery.devices), verdicts.status == "named"
    assert (verdicts.device == folder)[named].all()
    assert named[own].mean() > 0.9
    assert set(verdicts.device[named]) == set(gallery.devices)


@pytest.mark.skipif(not shutil.which("rtl_433"), reason="rtl_433 is not installed")
def test_thermometers_of_one_model_enroll_by_id_and_a_swapped_id_is_a_spoof(found, tmp_path):
    files = [file for file in found if file.parent.name == "same-model"]
    gallery = Gallery.open(tmp_path / "oregon.gallery")
    gallery.enroll(files[:7], signal="generic", claims="rtl_433", **OPTIONS)
    assert sorted(gallery.devices) == [f"Oregon-THGR810/{number}" for number in (224, 240, 248)]
    verdicts = gallery.identify(files[7:], claims="rtl_433", **OPTIONS)
    assert verdicts.device.tolist() == verdicts.claimed.tolist()
    assert [row["spoofed"] for row in verdicts.rows()] == [False] * 6

    log = tmp_path / "log.json"
    log.write_text('{"time": "@0.122s", "model": "Oregon-THGR810", "id": 240}\n')
    (row,) = gallery.identify(files[-1], claims=log, **OPTIONS).rows()
    assert row["spoofed"] and row["nearest"] == "Oregon-THGR810/224"
