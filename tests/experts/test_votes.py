from collections import Counter
from itertools import combinations_with_replacement

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from radioprint.experts.votes import entropy_bound, tally

ballots = st.lists(st.sampled_from([0, 1, 2, 3, 4000]), min_size=1, max_size=25)


@given(ballots)
def test_tally_equals_plain_counting(votes):
    counts = Counter(votes)
    shares = np.array(list(counts.values())) / len(votes)
    outcome = tally(np.array([votes]))
    assert (outcome.label[0], outcome.agreement[0]) == counts.most_common(1)[0]
    assert outcome.entropy[0] == pytest.approx(-shares @ np.log(shares), abs=1e-11)


@given(ballots)
def test_entropy_meets_its_bound_only_with_two_classes_or_fewer(votes):
    outcome = tally(np.array([votes]))
    slack = outcome.entropy[0] - entropy_bound(outcome.agreement[0], len(votes))
    assert slack > 1e-3 if len(set(votes)) > 2 else abs(slack) < 1e-11


@pytest.mark.parametrize(("experts", "values"), [(5, 7), (10, 39)])
def test_equal_entropies_tie_exactly(experts, values):
    every_vote = np.array(list(combinations_with_replacement(range(experts), experts)))
    assert len(np.unique(tally(every_vote).entropy)) == values


def test_strength_breaks_ties_and_nothing_else():
    votes = np.array([[7, 7, 3, 3, 5], [7, 7, 7, 3, 3]])
    strength = np.array([[0.9, -0.5, 0.3, 0.3, 9.0], [0.1, 0.1, 0.1, 0.9, 0.9]])
    assert tally(votes, strength).label.tolist() == [3, 7]


def test_no_bursts_give_an_empty_tally():
    assert tally(np.zeros((0, 10), int)).label.shape == (0,)
