import numpy as np
import pytest
import torch
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from radioprint.evaluation import sweep
from radioprint.experts.hardware import seeded
from radioprint.studies.baselines import Gaussians
from radioprint.studies.corpus import iq_planes
from radioprint.studies.incremental.memory import ClassMeans, Scatter
from radioprint.studies.open_set.jobs import Problem, run_whole_burst
from radioprint.studies.whole_burst import through_channel


def classes(seed, count=900, columns=4):
    """Three overlapping classes whose columns are correlated, and in very different units."""
    fixed, labels = np.random.default_rng(0), np.arange(count) % 3
    values = fixed.normal(size=(3, columns))[labels]
    values += np.random.default_rng(seed).normal(size=values.shape)
    return values @ fixed.normal(size=(columns, columns)) * np.logspace(-3, 4, columns), labels


def test_labels_are_those_of_scikit_learns_lda():
    (x, y), (later, _) = classes(1), classes(2)
    theirs = LinearDiscriminantAnalysis().fit(x, y).predict(later)
    assert np.mean(Gaussians.fit(x, y).decide(later)["label"] == theirs) > 0.97


def test_scores_on_a_case_worked_by_hand():
    model = Gaussians.fit(np.array([[-3.0], [-1], [1], [3]]), np.array([0, 0, 1, 1]))
    plain, relative = (model.decide(np.array([[5.0]]), relative=r)["score"] for r in (False, True))
    assert (plain[0], relative[0]) == pytest.approx((-9, 25 / 5 - 9), rel=0.01)


def test_columns_that_are_missing_or_constant_change_nothing():
    x, y = classes(1)
    padded = np.column_stack([x, np.full(len(x), np.nan), np.full(len(x), 0.1)])
    plain, same = (Gaussians.fit(each, y).decide(each) for each in (x, padded))
    np.testing.assert_allclose(same["score"], plain["score"])
    unmeasured = Gaussians.fit(x, y).decide(np.full((1, 4), np.nan))
    assert (unmeasured["label"][0], unmeasured["score"][0]) == (-1, -np.inf)


def test_the_whole_burst_network_learns_offsets_whatever_the_phase_and_rejects_another():
    def bursts(seed, devices):
        rng, labels = np.random.default_rng(seed), np.arange(64 * devices) % devices
        turns = np.outer(np.array([-0.04, 0, 0.04, 0.12])[labels], np.arange(64))
        iq = np.exp(2j * np.pi * (turns + rng.random((len(labels), 1))))
        return iq_planes(iq + 0.1 * rng.normal(size=iq.shape), 64), labels

    test, truth = bursts(1, 4)
    result = run_whole_burst(Problem(*bursts(0, 3), test), 1.0, 10, seed=0, hardware="cpu")
    known = truth < 3
    correct = (result["label"] == truth)[known]
    assert sweep(result["score"][known], result["score"][~known], correct).oscr > 0.95


def test_the_channel_changes_phase_and_shape_but_not_the_carrier():
    tones = torch.exp(2j * torch.pi * torch.tensor([5.0, 40.0])[:, None] * torch.arange(128) / 128)
    with seeded(0):
        heard = through_channel(tones.sum(dim=0).expand(200, -1), echo_delay=2)
    lines = torch.fft.fft(heard)[:, [5, 40]] / 128
    assert lines.abs().square().sum(dim=1).mean() == pytest.approx(1, abs=0.01)
    assert (lines[:, 0] / lines[:, 1]).abs().log().std() > 0.2
    assert lines.mean(dim=0).abs().max() < 0.15


@pytest.mark.parametrize("on_channels", [False, True])
def test_statistics_merged_stage_by_stage_give_the_lda_of_all_the_bursts(on_channels):
    def drawn(seed):
        fixed, labels = np.random.default_rng(0), np.arange(1200) // 200
        values = 0.7 * fixed.normal(size=(6, 12))[labels]
        noise = np.random.default_rng(seed).normal(size=values.shape)
        values += noise + 3 * noise[:, :2] @ fixed.normal(size=(2, 12))
        return torch.tensor(values).float() + 5, torch.tensor(labels)

    (x, y), (later, _) = drawn(1), drawn(2)
    means, scatter = ClassMeans(x), None
    for rows in (y < 3, y >= 3):
        deviations = means.add(x[rows], y[rows])
        scatter = scatter or Scatter(deviations)
        scatter.add(deviations)
    read = torch.eye(12)[: 5 if on_channels else 12]
    ours = scatter.discriminant(means.means, read if on_channels else None)(later).argmax(dim=1)
    theirs = LinearDiscriminantAnalysis().fit(x @ read.T, y).predict(later @ read.T)
    assert np.mean(ours.numpy() == theirs) > 0.99
