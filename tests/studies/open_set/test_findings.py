from types import SimpleNamespace

import numpy as np
import pytest
import torch

from radioprint.studies.open_set.claims import claims_table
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
    assert found.summary["ouss_rate"] == 1 / 4
    assert found.summary["low_confidence_rate"] == 1 / 2
    assert (found.rows[0]["auroc"], found.ouss_subset[0]["auroc"]) == (7 / 8, 1 / 2)


def test_seeds_give_a_mean_and_a_standard_deviation():
    (row,) = findings([5, 5, 0, 0, 0, 0], [1, 1, 1, 1, 1, 1]).rows
    assert (row["auroc"], row["auroc_std"]) == pytest.approx((0.75, 0.5 / 2**0.5))


def test_a_diverged_method_scores_nothing(caplog):
    (row,) = findings([np.nan] * 6).rows
    assert (row["ccr"], row["auroc"]) == (0, 0.5)
    assert "diverged" in caplog.text


@pytest.mark.parametrize(("image_rate", "held"), [(0.2, "yes"), (0.3, "no")])
def test_a_claim_holds_only_if_the_figures_say_so(image_rate, held):
    assert claims_table(findings([0] * 6), image_rate).rows[0][2] == held
