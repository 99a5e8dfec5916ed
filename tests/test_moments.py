import numpy as np
import pytest

from radioprint.moments import (
    decompose,
    deviations,
    discriminant_axes,
    second_moment,
    shrunk_covariance,
    winsorised,
)


@pytest.mark.parametrize("missing", [0.0, 0.3])
def test_the_decomposition_recovers_each_cause_whatever_is_missing(missing):
    rng = np.random.default_rng(0)
    device = np.repeat(np.arange(600), 3)
    centres = 50 + rng.normal(0, 10, (600, 3))[device] + rng.normal(0, 2, (1800, 3))
    centres[rng.random(centres.shape) < missing] = np.nan
    centres[:, 2] = np.nan
    noise = rng.normal(0, 0.5, (1800, 4, 3)) + centres[:, None]
    noise[rng.random(noise.shape) < missing] = np.nan

    parts = decompose(centres, device, np.vstack([deviations(each) for each in noise]))

    assert parts.centre == pytest.approx([50, 50, 0], abs=1.5)
    for rows, deviation in ((parts.between, 10), (parts.repeats, 2), (parts.noise, 0.5)):
        assert np.diag(second_moment(rows)) ** 0.5 == pytest.approx([deviation] * 2 + [0], rel=0.1)
    assert parts.between_degrees[2] == parts.repeat_degrees[2] == 0
    assert (
        parts.between_degrees[0] + parts.repeat_degrees[0] == np.isfinite(centres[:, 0]).sum() - 1
    )


def test_discriminant_axes_diagonalise_both_covariances():
    rng = np.random.default_rng(0)
    between, within = (
        np.cov(rng.standard_normal((5, 50)) * [[1e4], [1], [1], [1], [1e-3]]) for _ in "ab"
    )
    axes, ratios = discriminant_axes(between, within)
    np.testing.assert_allclose(axes.T @ within @ axes, np.eye(5), atol=1e-6)
    np.testing.assert_allclose(axes.T @ between @ axes, np.diag(ratios), atol=1e-6)
    assert (np.diff(ratios) <= 0).all()


def test_shrinking_removes_chance_correlation_and_keeps_real():
    rows = np.random.default_rng(0).standard_normal((2000, 30))
    rows[:, 1] += 3 * rows[:, 0]
    few = shrunk_covariance(rows[:10, 2:])
    assert np.abs(few - np.diag(np.diag(few))).max() < 0.2
    assert shrunk_covariance(rows[:, :4])[0, 1] == pytest.approx(3, rel=0.1)


def test_winsorising_touches_only_outliers():
    rows = np.random.default_rng(0).standard_normal((200, 2))
    rows[7, 1] = 1e6
    tamed = winsorised(rows)
    assert np.argwhere(tamed != rows).tolist() == [[7, 1]]
    assert tamed[7, 1] < 7
