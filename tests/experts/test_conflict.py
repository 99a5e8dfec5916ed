from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from radioprint.experts.conflict import degree_of_conflict, least_conflict, similarities


@given(st.integers(1, 12), st.integers(1, 9), st.integers(0, 1000))
def test_conflict_is_the_sum_over_pairs_and_stays_within_its_bounds(count, channels, seed):
    rows = np.random.default_rng(seed).normal(size=(count, channels))
    pairs = [a @ b / np.linalg.norm(a) / np.linalg.norm(b) for a, b in combinations(rows, 2)]

    conflict = degree_of_conflict(rows)

    assert conflict == pytest.approx(sum(pairs), abs=1e-9)
    assert least_conflict(count) - 1e-9 <= conflict <= count * (count - 1) / 2 + 1e-9
    assert similarities(rows)[np.triu_indices(count, 1)] == pytest.approx(pairs)


def test_a_regular_simplex_has_the_least_conflict():
    assert degree_of_conflict(np.eye(34) - 1 / 34) == pytest.approx(-17)
    assert least_conflict(34) == -17


def test_the_conflicts_of_separate_channels_add():
    first, second = np.random.default_rng(0).normal(size=(2, 3, 5, 4))
    silent = np.zeros_like(first)

    joined = degree_of_conflict(np.block([[first, silent], [silent, second]]))

    assert joined == pytest.approx(degree_of_conflict(first) + degree_of_conflict(second))
