import json

import numpy as np
import pytest

from radioprint.simulate import Fleet
from radioprint.simulate.wifi import WiFiTransmitter
from radioprint.studies.open_set import methods

METRICS = ("ccr", "auroc", "oscr", "dtacc", "auin", "auout")
TINY = ("--quick", "--epochs", 1, "--workers", 1)
ENERGY = """
from radioprint.experts.backbones import linear_classifier
from radioprint.studies.open_set.method import Decision, Method

class Energy(Method):
    name = "Energy"

    def __init__(self, setup):
        super().__init__(setup)
        self.network = linear_classifier(setup.new_backbone(), setup.classes)

    def forward(self, x):
        return self.network(x)

    def decide(self, x):
        return Decision(self(x).argmax(dim=1), self(x).logsumexp(dim=1))
"""


@pytest.fixture
def study(cli, tmp_path):
    def run(*arguments):
        done = cli("study", "open-set", "--out", tmp_path / "out", *arguments)
        assert done.code == 0, done.err
        done.results = json.loads((tmp_path / "out" / "results.json").read_text())
        return done

    return run


@pytest.fixture
def days(tmp_path):
    """Two folders of one sub-folder a device, whose names sort against their order in time."""
    fleet = Fleet(WiFiTransmitter())
    for day, name in enumerate(("wired", "air")):
        for device in range(5):
            (folder := tmp_path / name / f"radio{device}").mkdir(parents=True)
            np.save(folder / "bursts.npy", fleet.bursts(device, day, 30 - 10 * day).samples)
    return tmp_path / "wired", tmp_path / "air", "--rate", "20M"


def test_every_method_gets_a_row_and_every_figure_is_drawn(study, tmp_path):
    arguments = (*TINY, "--devices", 6, "--bursts", 40, "--experts", 5, "--swarm", 6)
    results = study(*arguments).results
    rows = {row["method"]: row for row in results["rows"]}
    assert list(rows) == methods.choose_methods([])
    for row in rows.values():
        assert all(0 <= row[metric] <= 1 for metric in METRICS)
        assert row["oscr"] <= min(row["ccr"], row["auroc"]) + 1e-12
        assert row["time_s"] > 0
    assert rows["Max-agreement"]["ccr"] == rows["Decision entropy"]["ccr"]
    assert rows["radioprint"]["oscr"] > 0.8
    assert {row["experts"] for row in results["by_experts"]} == {1, 2, 3, 5}
    assert {claim["held"] for claim in results["claims"]} == {"undecided"}
    page = (tmp_path / "out" / "report.html").read_text()
    assert page.count("<figure data-plot") == 6
    assert "The labels that 6 experts give" in page

    again = study(*arguments)
    assert "resuming" in again.err
    assert again.results == results


def test_later_paths_are_tested_and_seeds_give_spreads(study, days):
    results = study(*days, *TINY, "--methods", "doc", "--seeds", 2).results
    (summary,), (row,) = results["data_sets"], results["rows"]
    assert (summary["signal"], summary["unknown"]) == ("wifi", ["radio4"])
    assert (summary["train_bursts"], summary["test_bursts"]) == (4 * 30, 5 * 20)
    assert row["auroc_std"] > 0


def test_a_changed_option_runs_again_and_the_front_end_helps(study, days):
    arguments = (*days, "--quick", "--workers", 1, "--methods", "GCPL")
    raw, measured = study(*arguments), study(*arguments, "--front-end")
    assert "resuming" not in measured.err
    assert measured.results["rows"][0]["ccr"] > max(0.8, raw.results["rows"][0]["ccr"])


def test_presets_show_the_published_figures(study, days):
    presets = ("--preset", "wisig-manytx", "--preset", "powder", "--signal", "wifi")
    done = study(*days, *TINY, *presets, "--methods", "openmax")
    assert [row["published"]["auroc"] for row in done.results["rows"]] == [0.8363, 0.5202]
    assert "(83.6)" in done.out


def test_a_method_is_added_in_one_file(study, days, tmp_path, monkeypatch):
    (tmp_path / "energy.py").write_text(ENERGY)
    monkeypatch.setattr(methods, "__path__", [*methods.__path__, str(tmp_path)])
    (row,) = study(*days, *TINY, "--methods", "energy").results["rows"]
    assert row["method"] == "Energy"


def test_the_real_lora_boards_are_told_apart_better_by_the_product(study, real_data):
    folders = [real_data / "lora-heltec" / name for name in ("wired", "air")]
    options = ("--rate", "250k", "--signal", "lora", "--bursts", 80, "--methods", "doc,radioprint")
    raw, product = study(*folders, *TINY, *options).results["rows"]
    assert 1 - product["oscr"] < (1 - raw["oscr"]) / 2


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (("--preset", "oracle"), "DATA"),
        (("--preset", "nothing"), "wisig-manytx"),
        (("--split", "sideways"), "capture"),
        (("--methods", "OpenMin"), "OpenMax"),
        (("--swarm", 101), "100"),
        (("--images", "missing"), "CIFAR"),
        (("missing",), "no such file"),
    ],
)
def test_bad_options_get_one_message(cli, tmp_path, arguments, advice):
    done = cli("study", "open-set", "--out", tmp_path / "out", *arguments)
    assert (done.code, done.err.count("\n")) == (2, 1)
    assert advice in done.err
    assert not (tmp_path / "out").exists()
