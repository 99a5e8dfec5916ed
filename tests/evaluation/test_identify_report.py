"""`identify --report` describes the verdicts that `identify` gives."""

import json
import shutil
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from evaluation.reading import Report

from radioprint import Gallery, InputError
from radioprint.evaluation import reporting, trust_figures
from radioprint.evaluation.outcome import outcome
from radioprint.evaluation.page import share
from radioprint.evaluation.reporting import ReportingGallery
from radioprint.simulate import Fleet


@pytest.fixture
def reported(tmp_path):
    def run(gallery, source, **options):
        verdicts = ReportingGallery(gallery.path, tmp_path / "r.html").identify(source, **options)
        return verdicts, Report(tmp_path / "r.html")

    return run


def write_log(path, offsets_hz, day, rounds=40):
    """`offsets_hz` pairs an identity with a carrier; each sends once in ten minutes."""
    rng = np.random.default_rng(day)
    rows = [
        f"{1.7e9 + 86400 * day + 600 * n + turn},{name},{hz + rng.normal(0, 3):.1f}"
        for n in range(rounds)
        for turn, (name, hz) in enumerate(offsets_hz)
    ]
    path.write_text("\n".join(["time,claimed,cfo_hz", *rows]))
    return path


def site(folder, count):
    nodes = [(f"node-{n:03d}", 1500.0 * n) for n in range(count)]
    gallery = Gallery.open(folder / "site.gallery")
    logs = [write_log(folder / f"{day}.csv", nodes, day, 12) for day in range(2)]
    gallery.enroll(logs, signal="log")
    return gallery, nodes


@pytest.mark.parametrize("options", [{}, {"pool": 4}, {"claim": "lora-001"}, {"false_reject": 0.4}])
def test_the_shares_are_those_of_the_verdicts(reported, lora_gallery, lora_later, options):
    verdicts, page = reported(lora_gallery, lora_later, **options)
    assert verdicts.rows() == lora_gallery.identify(lora_later, **options).rows()
    shares = outcome(verdicts, lora_gallery.devices)
    terms = {"Named": "named", "Undecided": "undecided", "Strangers let in": "let_in"}
    assert {t: page.shares[t][0] for t in terms} == {t: share(shares[k]) for t, k in terms.items()}
    assert f"{len(verdicts)} verdicts against 6" in page.text


def test_a_long_input_is_counted_whole(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(reporting, "MOST_BURSTS", 50)
    gallery, nodes = site(tmp_path, 4)
    later = [write_log(tmp_path / f"{d}.csv", [*nodes, ("new", 9e3)], d) for d in (2, 3, 4)]
    options = "--reference", "node-000", "--format", "jsonl", "--report", tmp_path / "r.html"
    printed = cli("identify", gallery.path, *later, *options).out.splitlines()
    counts = Counter(json.loads(line)["status"] for line in printed)
    page = Report(tmp_path / "r.html")
    assert f"600 verdicts against 4 enrolled devices: {counts['named']} named" in page.text
    assert "first bursts (50 in all)" in page.text
    assert page.matrix["layout"]["yaxis"]["ticktext"] == gallery.devices


def test_a_renamed_aircraft_is_no_stranger(reported, tmp_path):
    fleet, gallery = Fleet.of("adsb", seed=1), Gallery.open(tmp_path / "sky.gallery")
    frames = [replace(each, label=None) for each in fleet.captures(range(4), range(3), 12)]
    gallery.enroll([each for each in frames if each.day != "day02"], signal="adsb", experts=1)
    later = [each for each in frames if each.day == "day02"]
    before = reported(gallery, later)[1]
    gallery.rename(gallery.devices[0], "rescue helicopter")
    after = reported(gallery, later)[1]
    assert after.shares == before.shares
    assert "expected" in after.shares["Strangers let in"][0]
    assert "rescue helicopter" in after.matrix["layout"]["yaxis"]["ticktext"]


def test_a_renamed_device_keeps_its_folder(reported, lora_gallery, lora_later):
    before = reported(lora_gallery, lora_later)[1]
    lora_gallery.rename("lora-002", "gate")
    assert reported(lora_gallery, lora_later)[1].shares == before.shares


def test_caught_spoofs_are_no_mistakes(reported, tmp_path):
    gallery, nodes = site(tmp_path, 4)
    # One spoofer is a stranger, and the other has an enrolled node's very carrier.
    spoofers = [("node-001", -4000.0), ("node-002", nodes[3][1])]
    verdicts, page = reported(gallery, write_log(tmp_path / "2.csv", nodes + spoofers, 2))
    assert np.count_nonzero(verdicts.spoofed) == 80
    assert (page.shares["Named"][0], page.shares["Misnamed"][0]) == ("100%", "0%")
    assert "80 flagged spoofs" in page.text
    assert "spoofs of node-001 and node-002" in page.text
    assert not page.answer.startswith(("Yes", "No"))


def test_a_spoofer_with_its_own_label_shows_the_share_caught(reported, lora_gallery, lora_fleet):
    later = [lora_fleet.bursts(0, 2, 20), lora_fleet.bursts(7, 2, 20, posing_as=0)]
    page = reported(lora_gallery, later)[1]
    assert (page.shares["Spoofs flagged"][0], page.shares["Spoofs let in"][0]) == ("100%", "0%")


def test_a_gallery_that_flags_everything_is_not_praised(reported, tmp_path):
    gallery, _ = site(tmp_path, 3)
    page = reported(gallery, write_log(tmp_path / "2.csv", [("node-000", -9e3)], 2))[1]
    assert "cannot show" in page.answer
    assert "was flagged as a spoof" in page.text


@pytest.mark.parametrize("devices", [slice(None), slice(7, None), slice(1)])
def test_unlabelled_bursts_give_no_accuracy_and_no_empty_panel(
    reported, lora_gallery, lora_later, devices
):
    rows = [replace(each, label=None, file="air") for each in lora_later[devices]]
    hidden = [replace(each, samples=each.samples[:, :4000]) for each in rows]  # no identity is left
    page = reported(lora_gallery, hidden)[1]
    assert "carry no label" in page.text
    assert "Accuracy" not in page.text
    assert len(page.plots) > 2
    assert all(plot["data"] and all(each["y"] for each in plot["data"]) for plot in page.plots)


def test_the_matrix_shows_every_device_or_says_what_it_leaves_out(reported, tmp_path, monkeypatch):
    gallery, nodes = site(tmp_path, 120)
    later = write_log(tmp_path / "2.csv", nodes, 2, 3)
    layout = reported(gallery, later)[1].matrix["layout"]
    assert layout["yaxis"]["ticktext"] == layout["xaxis"]["ticktext"][2:] == gallery.devices
    monkeypatch.setattr(trust_figures, "MOST_IN_MATRIX", 50)
    assert "Only the 50 least often named of the 120" in reported(gallery, later)[1].text


def test_a_report_replaces_only_a_report(reported, lora_gallery, lora_later, tmp_path):
    (tmp_path / "index.html").write_text("<!doctype html><title>My page</title>")
    disguised = shutil.copy(lora_gallery.path, tmp_path / "gallery.html")
    for path in (lora_gallery.path, tmp_path / "index.html", disguised, tmp_path):
        with pytest.raises(InputError, match="is not a report"):
            ReportingGallery(lora_gallery.path, path)
    with pytest.raises(InputError, match="cannot be written"):
        ReportingGallery(lora_gallery.path, tmp_path / "index.html" / "r.html")
    assert "20 verdicts" in reported(lora_gallery, lora_later[:1])[1].text
    assert "40 verdicts" in reported(lora_gallery, lora_later[:2])[1].text


def test_an_input_of_unusable_bursts_says_so(reported, lora_gallery, lora_later):
    noise = np.random.default_rng(0).normal(size=(5, 8000, 2)).astype(np.float32).view(np.complex64)
    page = reported(lora_gallery, replace(lora_later[0], samples=noise[..., 0]))[1]
    assert "None of them could be measured" in page.text
    assert page.plots == []
