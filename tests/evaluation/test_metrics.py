import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from radioprint.errors import InputError
from radioprint.evaluation.metrics import open_set_metrics, sweep

KNOWN, UNKNOWN = [5, 5, 5, 4, 4, 3, 2], [5, 3, 3, 2, 1]
CORRECT = [True, True, True, True, False, True, False]
tied_scores = st.lists(st.integers(0, 6), min_size=1, max_size=30)


def test_example_worked_by_hand():
    assert open_set_metrics(KNOWN, UNKNOWN, CORRECT) == pytest.approx(
        {
            "ccr": 5 / 7,
            "auroc": 26 / 35,
            "oscr": 41 / 70,
            "dtacc": 53 / 70,
            "auin": 689 / 924,
            "auout": 41 / 60,
            "fpr95": 4 / 5,
            "eer": 5 / 19,
        }
    )
    interpolated = open_set_metrics(KNOWN, UNKNOWN, CORRECT, trapezoid=True)
    assert (interpolated["auin"], interpolated["auout"]) == pytest.approx((1481 / 1848, 29 / 40))


def test_a_constant_score_is_chance():
    curve = sweep([1, 1, 1, 1], [1] * 6, [True, True, True, False])
    assert (curve.auroc, curve.dtacc, curve.eer, curve.oscr) == (0.5, 0.5, 0.5, 0.375)
    assert (curve.auin(), curve.auin(trapezoid=True)) == pytest.approx((0.4, 0.7))


@given(tied_scores, tied_scores)
def test_areas_equal_pair_counts(known, unknown):
    correct = np.arange(len(known)) % 3 > 0
    wins = (np.sign(np.subtract.outer(known, unknown)) + 1) / 2
    curve = sweep(known, unknown, correct)
    assert curve.auroc == pytest.approx(wins.mean())
    assert curve.oscr == pytest.approx((wins * correct[:, None]).mean())


@given(tied_scores, tied_scores)
def test_precision_areas_equal_scikit_learns(known, unknown):
    from sklearn.metrics import average_precision_score

    scores = np.array(known + unknown)
    is_known = np.arange(len(scores)) < len(known)
    curve = sweep(known, unknown)
    assert curve.auin() == pytest.approx(average_precision_score(is_known, scores))
    assert curve.auout() == pytest.approx(average_precision_score(~is_known, -scores))


def test_infinite_scores_are_ranked():
    assert sweep([np.inf, 1], [-np.inf, -np.inf]).auroc == 1


@pytest.mark.parametrize(("known", "unknown"), [([], [1]), ([1], []), ([np.nan, 2], [1])])
def test_missing_scores_are_refused(known, unknown):
    with pytest.raises(InputError):
        sweep(known, unknown)
