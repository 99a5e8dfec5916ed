from dataclasses import replace

import numpy as np
import pytest

import radioprint
from radioprint.evaluation.assessment import EVERYTHING, WITHOUT_CARRIER, Assessment, Trial
from radioprint.evaluation.outcome import outcome


@pytest.fixture(scope="module")
def evaluated(lora_fleet, tmp_path_factory):
    report = tmp_path_factory.mktemp("report") / "report.html"
    newest_first = lora_fleet.captures(range(16), [2, 0, 1], 16)
    recordings = [
        replace(each, label=each.label.replace("000", "<script>x")) for each in newest_first
    ]
    return radioprint.evaluate(recordings, folds=2, experts=4, report=report), report.read_text()


def test_the_last_day_is_the_test_and_each_device_a_stranger_once(evaluated):
    result, _ = evaluated
    assert {each.day for each in result.everyone.bursts.origin.recording} == {"day02"}
    assert {each.day for each in result.earlier.origin.recording} == {"day00", "day01"}
    assert sorted(name for fold in result.folds for name in fold.model.names) == sorted(
        result.everyone.model.names
    )
    assert result.summary["named"] >= 0.99
    assert result.summary["accuracy"] >= 0.9  # two of the sixteen crystals nearly coincide
    assert result.summary["auroc"] >= 0.98
    assert result.warnings == []


def test_fusion_is_no_worse_than_its_parts(evaluated):
    result, _ = evaluated
    parts = Trial(result.everyone, result.folds).changed(Assessment.anonymous).ablation()
    assert len(parts) == 6
    assert parts[EVERYTHING]["oscr"] >= max(shares["oscr"] for shares in parts.values()) - 0.01
    assert parts[WITHOUT_CARRIER]["auroc"] < parts["Carrier offset alone"]["auroc"]


def test_the_report_is_complete_and_keeps_names_as_text(evaluated):
    page = evaluated[1]
    for part in (
        "Who is taken for whom",
        "0.1%",
        "--pool 10",
        "All but the carrier",
        "over time",
    ):
        assert part in page
    assert "<script>x" not in page
    assert "&lt;script&gt;x" in page


def test_a_test_within_one_capture_and_telling_levels_are_warned_of(lora_fleet):
    recordings = lora_fleet.captures(range(3), [0], 30)
    louder = [replace(each, samples=each.samples * 30**n) for n, each in enumerate(recordings)]
    capture, level = radioprint.evaluate(louder, folds=2, experts=1).warnings
    assert "capture alone predicts the label" in capture
    assert "level alone predicts the label of 100%" in level


def test_outcome_counts_by_hand(lora_gallery, lora_later):
    def column(*values):
        return np.array(values, dtype=object)

    verdicts = replace(
        lora_gallery.identify(lora_later)[:6],
        label=column("a", "a", "b", "b", "x", "x"),
        nearest=column("a", "a", "a", None, "a", "b"),
        device=column("a", None, "a", None, None, "b"),
        score=np.array([5, 1, 4, np.nan, 0, 3]),
    )
    shares = outcome(verdicts, ["a", "b"])
    expected = {
        "accuracy": 2 / 4,
        "named": 1 / 4,
        "misnamed": 1 / 4,
        "rejected": 1 / 2,
        "auroc": 5 / 8,
    }
    assert {name: shares[name] for name in expected} == expected
