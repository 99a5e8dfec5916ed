from dataclasses import dataclass, replace

import numpy as np
import pytest
import torch

from radioprint.experts.networks import TRAITS, Neck
from radioprint.experts.training import train
from radioprint.experts.training_set import TrainingSet
from radioprint.moments import discriminant_axes, shrunk_covariance, winsorised
from radioprint.signals import Feature
from radioprint.signals.raw import Raw


@dataclass(frozen=True)
class Profile(Raw):
    """Its one feature says nothing; devices differ in the residual's first three values alone."""

    features = (Feature("useless", 1.0, 0.01),)
    residual_shape = (40,)


FRONT_END = Profile(1.0, None)
SIGNATURES = np.random.default_rng(0).normal(0, 8, (12, 3))


def bursts_of(seed, count=30):
    rng = np.random.default_rng(seed)
    device = np.repeat(np.arange(len(SIGNATURES)), count)
    residual = rng.standard_normal((len(device), 40), dtype=np.float32)
    residual[:, :3] += SIGNATURES[device]
    features = rng.standard_normal((len(device), 1))
    return replace(FRONT_END.unusable(len(device)), features=features, residual=residual), device


def trained(count):
    bursts, device = bursts_of(1)
    data = TrainingSet(FRONT_END, bursts, device, device, bursts[:0], bursts[:0])
    return train(data, backbone="compact", count=count, seed=0, device="cpu", with_neck=True)


@pytest.fixture(scope="module")
def experts():
    return trained(3)


def test_every_expert_learns_what_no_feature_measures(experts):
    (earlier, _), (later, device) = bursts_of(1), bursts_of(2)
    means = experts.vectors(earlier).reshape(len(SIGNATURES), 30, -1).mean(axis=1)
    cosines = experts.embed(experts.vectors(later), 1) @ experts.embed(means, 1).mT
    assert (np.mean(cosines.argmax(axis=2) == device, axis=1) > 0.93).all()


def test_experts_differ_and_do_not_depend_on_each_other(experts):
    residual = bursts_of(2)[0].residual
    traits = experts.traits(residual).reshape(len(residual), 3, TRAITS)
    assert not np.allclose(traits[:, 0], traits[:, 1], atol=0.5)
    np.testing.assert_allclose(trained(1).traits(residual), traits[:, 0], atol=0.02)


def test_onnx_matches_pytorch(experts):
    vectors = experts.vectors(bursts_of(2)[0])
    expected = Neck(experts.tensors)(torch.from_numpy(vectors)).detach().numpy()
    np.testing.assert_allclose(experts.embed(vectors, 1), expected, atol=1e-4)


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
