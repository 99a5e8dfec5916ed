import shutil
from dataclasses import replace

import numpy as np
import pytest
from evaluation.reading import Report
from playwright.sync_api import sync_playwright

import radioprint
from radioprint.evaluation.assessment import EVERYTHING, WITHOUT_CARRIER, Assessment, Trial
from radioprint.evaluation.outcome import outcome
from radioprint.evaluation.page import share


@pytest.fixture(scope="module")
def evaluated(lora_fleet, tmp_path_factory):
    report = tmp_path_factory.mktemp("report") / "report.html"
    newest_first = lora_fleet.captures(range(16), [2, 0, 1], 16)
    recordings = [
        replace(each, label=each.label.replace("000", "<script>x")) for each in newest_first
    ]
    return radioprint.evaluate(recordings, folds=2, experts=4, report=report), report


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
    page = evaluated[1].read_text(encoding="utf-8")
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
        status=column("named", "undecided", "named", "skipped", "undecided", "named"),
        score=np.array([5, 1, 4, np.nan, 0, 3]),
    )
    shares = outcome(verdicts, ["a", "b"])
    expected = {
        "accuracy": 2 / 4,
        "named": 1 / 4,
        "misnamed": 1 / 4,
        "undecided": 1 / 4,
        "rejected": 1 / 2,
        "let_in": 1 / 2,
        "auroc": 5 / 8,
    }
    assert {name: shares[name] for name in expected} == expected


def test_a_borne_out_claim_is_named_even_if_another_device_is_nearer(lora_gallery, lora_later):
    verdicts = lora_gallery.identify(lora_later[0])
    verdicts = replace(verdicts, device=verdicts.label, nearest=np.full(20, "lora-001", object))
    shares = outcome(verdicts, lora_gallery.devices)
    assert (shares["accuracy"], shares["named"], shares["misnamed"]) == (0, 1, 0)


def test_the_page_opens_with_the_summarys_answer_and_shares(evaluated):
    result, page = evaluated[0], Report(evaluated[1])
    assert result.answer.startswith(page.answer)
    for term, key in {"Named": "named", "Undecided": "undecided", "Misnamed": "misnamed"}.items():
        assert page.shares[term] == [
            share(result.summary[each]) for each in (key, f"hardware_{key}")
        ]
    assert page.shares["Strangers let in"][0] == share(result.summary["let_in"])


def test_identities_do_not_hide_that_radios_are_alike(lora_fleet):
    triplets = replace(lora_fleet, overrides=dict.fromkeys(range(3), lora_fleet.flaws(0)), drift=0)
    result = radioprint.evaluate(triplets.captures(range(3), range(3), 12), experts=1)
    assert result.summary["hardware_accuracy"] < 0.7
    assert result.summary["hardware_named"] < 0.5
    assert result.summary["spoofs_let_in"] > 0.5
    assert result.answer.startswith("No")


@pytest.mark.parametrize("wrong", [{"report": 3}, {"report": "\0"}, {"pool": "2"}, {"folds": 2.5}])
def test_wrong_types_are_refused(lora_later, wrong):
    with pytest.raises(radioprint.InputError):
        radioprint.evaluate(lora_later, **wrong)


def test_every_figure_is_drawn_within_a_phones_width(evaluated):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        options = ["--disable-background-networking", "--no-proxy-server"]
        browser, errors = playwright.chromium.launch(executable_path=chromium, args=options), []
        page = browser.new_page(viewport={"width": 360, "height": 740})
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(evaluated[1].as_uri(), timeout=120_000)
        assert page.locator("figure:has(.main-svg)").count() == len(Report(evaluated[1]).plots)
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert errors == []
