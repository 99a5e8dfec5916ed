import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import sigmf

from radioprint.recordings import read
from radioprint.signals import Bursts, choose_front_end, read_bursts
from radioprint.signals.extraction import extract
from radioprint.signals.inspection import inspect
from radioprint.simulate import Fleet, transmitter_class
from radioprint.simulate.impairments import white_noise
from radioprint.simulate.writing import simulate

SIGNALS = ["lora", "adsb", "wifi", "generic"]


def air(signal, devices=2, count=4):
    fleet = Fleet(transmitter_class(signal)(snr_db=(25, 25)))
    return fleet, replace(fleet.air(range(devices), 0, count), annotations=())


def annotations(meta):
    return json.loads(Path(meta).read_text())["annotations"]


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.sigmf-*")}


def test_simulate_keeps_the_last_day_and_its_strangers_apart(cli, tmp_path):
    result = cli("simulate", tmp_path, "--signal", "wifi", "--devices", 2, "--strangers", 1,
                 "--receivers", 2, "--bursts", 3)  # fmt: skip
    assert result.code == 0 and "wifi-002" in result.out
    early, late = read(tmp_path / "enroll"), read(tmp_path / "identify")
    assert len(early) == 8 and {each.label for each in early} == {"wifi-000", "wifi-001"}
    assert len(late) == 6 and {each.label for each in late} == {"wifi-000", "wifi-001", "wifi-002"}
    assert max(each.start_time for each in early) < min(each.start_time for each in late)
    assert all(len(each.annotations) == 3 for each in early + late)


def test_simulate_follows_its_seed_and_never_overwrites(cli, tmp_path):
    options = ["--signal", "generic", "--modulation", "ook", "--devices", 1, "--bursts", 2]
    for folder, seed in (("a", 0), ("b", 0), ("c", 1)):
        assert cli("simulate", tmp_path / folder, *options, "--seed", seed).code == 0
    again = cli("simulate", tmp_path / "a", *options, "--seed", 1)
    assert again.code == 2 and "already exists" in again.err
    assert contents(tmp_path / "a") == contents(tmp_path / "b") != contents(tmp_path / "c")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--signal", "raw"], "cannot simulate"),
        (["--signal", "wifi", "--sf", 9], "--sf does not apply"),
        (["--bursts", 10**9], "past the limit"),
        (["--signal", "wifi", "--rate", "1M"], "20 MS/s"),
        (["--signal", "generic", "--rate", "100G"], "up to 16 MS/s"),
        (["--sf", 99], "5 to 12"),
        (["--bandwidth", "1"], "bandwidth"),
        (["--rate", "fast"], "not a positive number"),
    ],
)
def test_simulate_refuses_bad_options_before_writing(cli, tmp_path, options, message):
    result = cli("simulate", tmp_path / "out", *options)
    assert result.code == 2 and message in result.err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("continuous", [False, True])
@pytest.mark.parametrize("signal", SIGNALS)
def test_inspect_guesses_the_signal_and_counts_the_bursts(tmp_path, signal, continuous):
    done = simulate(tmp_path, signal=signal, devices=1, strangers=0, days=2, bursts=5,
                    continuous=continuous, snr_db=(25, 25))  # fmt: skip
    (found,) = inspect(done.enroll)
    assert (found.signal, found.bursts, found.labels) == (signal, 5, {done.devices[0]: 5})
    assert found.snr_db == pytest.approx(25, abs=5)
    assert found.time == "2026-01-01T12:00:00Z" and found.clipped == 0


def test_inspect_describes_a_file_with_no_rate_and_reports_clipping(cli, tmp_path):
    loud = 200 * white_noise((5000,), np.random.default_rng(0)).view(np.float32) + 127.5
    np.clip(loud, 0, 255).astype(np.uint8).tofile(tmp_path / "loud.cu8")
    result = cli("inspect", tmp_path / "loud.cu8", "--format", "jsonl")
    row = json.loads(result.out)
    assert result.code == 0 and "--rate" in result.err and "clipped" in result.err
    assert (row["sample_type"], row["samples"], row["bursts"]) == ("cu8", 5000, None)
    assert row["clipped"] > 0.3


def test_inspect_shows_many_files_by_folder(cli, tmp_path):
    rows = Fleet(transmitter_class("wifi")()).bursts(0, 0, 50).samples
    for number, row in enumerate(rows):
        row.tofile(tmp_path / f"{number}.cf32")
    table = cli("inspect", tmp_path, "--rate", "20M").out
    assert "(50 files)" in table and "20 MS/s" in table
    assert len(cli("inspect", tmp_path, "--rate", "20M", "--format", "csv").out.splitlines()) == 51


@pytest.mark.parametrize("signal", SIGNALS)
def test_extracted_bursts_are_valid_sigmf_and_measure_the_same_again(tmp_path, signal):
    _, recording = air(signal)
    (written,) = extract(recording, tmp_path, signal=signal)
    sigmf.fromfile(written.file).validate()
    front_end = choose_front_end(signal, [recording])
    again = Bursts.join(list(read_bursts(read(tmp_path), front_end)))
    assert len(again) == written.bursts == 8 and again.usable.all()
    for column, feature in enumerate(front_end.features):
        stored = [each["radioprint:features"][feature.name] for each in annotations(written.file)]
        stored, measured = np.array(stored, float), again.features[:, column]
        allowed = 0.5 * feature.spread + 2 * np.sqrt(again.variance.get(feature.name, 0))
        np.testing.assert_array_equal(np.isnan(stored), np.isnan(measured), feature.name)
        assert not np.any(np.abs(measured - stored) > allowed), feature.name


def test_extract_labels_each_burst_by_the_identity_that_it_claims(tmp_path):
    fleet, recording = air("adsb")
    (written,) = extract(replace(recording, folder_label="roof"), tmp_path, signal="adsb")
    assert written.labels == {fleet.name(0): 4, fleet.name(1): 4}
    assert {each["core:label"] for each in annotations(written.file)} == set(written.labels)


def test_extract_keeps_names_out_of_paths_and_paths_out_of_files(tmp_path):
    name = "../../\x1b[2J=é"
    recording = replace(air("wifi")[1], label=name, capture=f"/home/someone/{name}")
    (written,) = extract(recording, tmp_path / "out", signal="wifi")
    assert {path.parent for path in tmp_path.rglob("*.sigmf-*")} == {tmp_path / "out"}
    assert Path(written.file).name.isprintable()
    assert annotations(written.file)[0]["core:label"] == name
    assert "someone" not in Path(written.file).read_text()


def test_extract_never_overwrites(cli, tmp_path):
    air("wifi")[1].samples.tofile(tmp_path / "air.cf32")
    command = ["extract", tmp_path / "air.cf32", "--rate", "20M", "--out", tmp_path / "out"]
    assert cli(*command).code == 0
    before, again = contents(tmp_path / "out"), cli(*command)
    assert again.code == 2 and "already exists" in again.err
    assert contents(tmp_path / "out") == before


def test_extract_of_noise_is_a_note_and_no_file(cli, tmp_path):
    white_noise((100_000,), np.random.default_rng(0)).tofile(tmp_path / "noise.cf32")
    result = cli("extract", tmp_path / "noise.cf32", "--signal", "wifi", "--rate", "20M",
                 "--out", tmp_path / "out")  # fmt: skip
    assert (result.code, result.out) == (0, "") and "no bursts found" in result.err
    assert not (tmp_path / "out").exists()
