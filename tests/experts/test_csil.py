from dataclasses import replace

import numpy as np
import pytest
import torch

from radioprint.experts.backbones import cosines
from radioprint.experts.conflict import degree_of_conflict, similarities
from radioprint.experts.csil import GrowthRecipe, Heads, consolidated, grow
from radioprint.experts.csil.consolidation import consolidation_loss
from radioprint.experts.csil.growth import distillation_loss

EXPERTS, HIDDEN, PER_STAGE = 3, 96, 5
CSIL = GrowthRecipe(batch_size=25, epochs=30, learning_rate=0.05)


def seeded(seed=0):
    return torch.Generator().manual_seed(seed)


def stage_data(stage, noise_seed=0):
    centres = torch.randn(EXPERTS, PER_STAGE, HIDDEN, generator=seeded(stage))
    labels = torch.arange(PER_STAGE).repeat(20)
    noise = torch.randn(EXPERTS, len(labels), HIDDEN, generator=seeded(100 + noise_seed))
    return centres[:, labels] + 0.5 * noise, labels + stage * PER_STAGE


def grown(heads, stage, recipe=CSIL):
    data = stage_data(stage)
    return consolidated(grow(heads, *data, recipe, seeded()), *data, scale=recipe.scale)


@pytest.fixture(scope="module")
def stages():
    empty = [torch.zeros(EXPERTS, 0, HIDDEN), torch.zeros(EXPERTS, 0), torch.zeros(EXPERTS, 0, 0)]
    history = [Heads.of(*empty)]
    for stage in range(3):
        history.append(grown(history[-1], stage))
    return history[1:]


def test_old_channels_and_zeros_stay_bit_identical_while_the_diagonal_blocks_train(stages):
    before, after = stages[1:]

    assert torch.equal(after.weight[:, :20], before.weight)
    assert torch.equal(after.bias[:, :20], before.bias)
    blocks = torch.block_diag(*[torch.ones(PER_STAGE, 10)] * 3).bool()
    assert torch.equal(after.fingerprints != 0, blocks.expand(EXPERTS, -1, -1))
    assert not torch.equal(after.fingerprints[:, :10, :20], before.fingerprints)


def test_fingerprints_of_different_stages_are_orthogonal(stages):
    stage_of = np.arange(15) // PER_STAGE
    cosine = similarities(stages[-1].fingerprints.numpy())
    assert not cosine[:, stage_of[:, None] != stage_of].any()


def test_conflict_approaches_minus_half_the_classes(stages):
    for heads in stages:
        conflict = degree_of_conflict(heads.fingerprints.numpy())
        assert conflict == pytest.approx(-heads.classes / 2, rel=0.1)


def test_new_classes_are_learned_and_old_ones_kept(stages):
    for stage in range(2):
        hidden, labels = stage_data(stage, noise_seed=1)
        assert (stages[1].cosines(hidden).argmax(-1) == labels).float().mean() > 0.8


def test_finetuning_trains_the_new_fingerprints_and_nothing_else(stages):
    finetuning = replace(CSIL, channels_per_class=0, trains_old_fingerprints=False)

    after = grown(stages[0], 1, finetuning)

    assert after.classes == 10
    assert torch.equal(after.weight, stages[0].weight)
    assert torch.equal(after.fingerprints[:, :PER_STAGE], stages[0].fingerprints)


def test_consolidation_holds_the_old_fingerprints(stages):
    def movement(consolidation):
        after = grown(stages[0], 1, replace(CSIL, consolidation=consolidation))
        return (after.fingerprints[:, :PER_STAGE, :10] - stages[0].fingerprints).norm()

    assert movement(1.0) < movement(0.0) / 2


def test_distillation_holds_the_old_logits(stages):
    hidden, _ = stage_data(1)

    def change(distillation):
        after = grown(stages[0], 1, replace(CSIL, distillation=distillation))
        return distillation_loss(after.cosines(hidden), stages[0].cosines(hidden))

    assert change(0.125) < change(0.0) / 2


def test_an_expert_learns_nothing_from_the_others(stages):
    hidden, labels = stage_data(1)
    disturbed = torch.cat([hidden[:1], hidden[1:].flip(1)])

    first, second = (grow(stages[0], each, labels, CSIL, seeded()) for each in (hidden, disturbed))

    assert torch.equal(first.fingerprints[0], second.fingerprints[0])
    assert not torch.equal(first.fingerprints[1], second.fingerprints[1])


def test_losses_on_a_case_worked_by_hand():
    anchor = Heads(None, None, torch.tensor([[[1.0, 0.0]]]), torch.tensor([[[2.0, 4.0]]]))
    assert consolidation_loss(torch.tensor([[[3.0, 1.0]]]), anchor) == (2 * 4 + 4 * 1) / 2
    logits = torch.tensor([[[1.0, 2.0, 9.0], [0.0, 0.0, 9.0]]])
    assert distillation_loss(logits, torch.tensor([[[0.0, 0.0], [0.0, 3.0]]])) == (1 + 4 + 9) / 2


def test_importances_match_their_definitions(stages):
    hidden, labels = stage_data(0)
    heads = Heads.of(stages[0].weight, stages[0].bias, stages[0].fingerprints)
    rows = heads.fingerprints.clone().requires_grad_()
    outputs = (5 * cosines(heads.channels(hidden), rows)).softmax(-1)
    true = outputs[:, range(100), labels]

    def squared_gradient(value):
        return torch.autograd.grad(value.log().sum(), rows, retain_graph=True)[0].square()

    expected = {
        "per-sample": torch.stack([squared_gradient(burst) for burst in true.T]).mean(0),
        "exponential": (squared_gradient(outputs) / (100 * PER_STAGE) ** 2).exp(),
    }
    for fisher, importance in expected.items():
        measured = consolidated(heads, hidden, labels, scale=5, fisher=fisher).importance
        torch.testing.assert_close(measured.log(), importance.log(), rtol=1e-2, atol=1e-6)


def test_by_block_a_stage_cannot_take_bursts_by_growing_larger(stages):
    recipe, heads, (hidden, _) = replace(CSIL, by_block=True), stages[1], stage_data(0)
    channels = heads.channels(hidden)
    inflated = channels * torch.tensor([1.0] * 10 + [100.0] * 10)

    own = cosines(channels[..., :10], heads.fingerprints[:, :PER_STAGE, :10])
    torch.testing.assert_close(recipe.cosines(inflated, heads.fingerprints)[..., :PER_STAGE], own)
    assert (CSIL.cosines(inflated, heads.fingerprints).argmax(-1) >= PER_STAGE).float().mean() > 0.9
