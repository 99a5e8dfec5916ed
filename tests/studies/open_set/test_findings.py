from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from radioprint.studies.open_set.claims import claims
from radioprint.studies.open_set.findings import find
from radioprint.studies.open_set.parts.committee import Committee
from radioprint.studies.open_set.settings import Settings
from radioprint.studies.open_set.trial import Outcome

TRUTH = np.array([0, 1, -1, -1, -1, -1])
FIRST_CLASS = torch.tensor([[0.99, 0.3, 0.97, 0.95, 0.6, 0.5], [0.9, 0.1, 0.9, 0.2, 0.3, 0.6]])
"""The chance that each of two experts gives class 0; the first is overconfident on one unknown."""


def findings(*scores_of_each_seed):
    committee = Committee(torch.stack([FIRST_CLASS, 1 - FIRST_CLASS], dim=2).log())
    outcomes = [
        Outcome(TRUTH, {"Mine": {"label": TRUTH, "score": np.array(scores)}}, committee, [], [])
        for scores in scores_of_each_seed
    ]
    data_set = SimpleNamespace(
        name="set", preset=None, simulated=True, front_end=SimpleNamespace(name="raw")
    )
    split = SimpleNamespace(kind="day", known=[], unknown=[], train=[], test=TRUTH)
    return find(data_set, split, outcomes, Settings(experts=2))


def test_the_ouss_subset_keeps_only_overconfident_unknowns():
    found = findings([5, 3, 4, 0, 0, 0])
    assert found.summary["low_confidence_rate"] == 1 / 4
    assert (found.rows[0]["auroc"], found.ouss_subset[0]["auroc"]) == (7 / 8, 1 / 2)


def test_seeds_give_a_mean_and_a_standard_deviation():
    (row,) = findings([5, 5, 0, 0, 0, 0], [1, 1, 1, 1, 1, 1]).rows
    assert (row["auroc"], row["auroc_std"]) == pytest.approx((0.75, 0.5 / 2**0.5))


def test_a_diverged_method_scores_nothing(caplog):
    (row,) = findings([np.nan] * 6).rows
    assert (row["ccr"], row["auroc"]) == (0, 0.5)
    assert "diverged" in caplog.text


def test_overconfidence_is_the_mean_of_every_expert():
    summary = findings([0] * 6).summary
    assert [summary[f"ouss_rate{end}"] for end in ("_least", "", "_most")] == [0, 1 / 8, 1 / 4]


def test_overconfidence_is_undecided_within_the_spread_of_the_experts():
    found = findings([0] * 6, [0] * 6)
    assert claims(found, {"ouss_rate": 0.1, "ouss_rate_std": 0})[0]["held"] == "undecided"
    assert claims(found, {"ouss_rate": 0.5, "ouss_rate_std": 0})[0]["held"] == "no"


@pytest.mark.parametrize(
    ("entropy", "ensemble", "spread", "held"),
    [
        (0.9, 0.8, 0.02, "yes"),
        (0.9, 0.87, 0.02, "undecided"),
        (0.9, 0.6, None, "undecided"),
        (0.8, 0.9, 0.02, "no"),
        (0.45, 0.3, 0.02, "no"),
        (0.51, 0.3, 0.02, "undecided"),
    ],
)
def test_a_claim_holds_only_beyond_the_spread_and_above_chance(entropy, ensemble, spread, held):
    aurocs = {"Decision entropy": entropy, "Deep ensemble": ensemble}
    rows = [{"method": name, "auroc": each, "auroc_std": spread} for name, each in aurocs.items()]
    assert claims(replace(findings([0] * 6), rows=rows), {"ouss_rate": 0})[-1]["held"] == held
