import pytest
import torch

from radioprint.experts.csil import GrowthRecipe, Heads, grow
from radioprint.experts.hardware import seeded
from radioprint.studies.incremental.growing import REPLAYED, Growth
from radioprint.studies.incremental.methods import REMEDIES, growth_of
from radioprint.studies.incremental.pseudo_noise import MESSAGE_BYTES
from radioprint.studies.incremental.settings import Settings

HIDDEN, FLAWS, PER_STAGE, STAGES = 200, 12, 6, 4


def bursts(stage, count=40):
    """Like a real network's hidden units, they share a large mean, and a few axes of flaws."""
    axes = torch.randn(FLAWS, HIDDEN, generator=torch.Generator().manual_seed(100)) / FLAWS**0.5
    centres = torch.randn(PER_STAGE, FLAWS, generator=torch.Generator().manual_seed(stage)) @ axes
    labels = torch.arange(PER_STAGE).repeat(count)
    return 1 + centres[labels] + torch.randn(len(labels), HIDDEN), labels + stage * PER_STAGE


def grown(growth, count=40):
    with seeded(0):
        stages = [bursts(stage, count) for stage in range(STAGES)]
        empty = Heads.of(torch.zeros(1, 0, HIDDEN), torch.zeros(1, 0), torch.zeros(1, 0, 0))
        first = grow(empty, stages[0][0][None], stages[0][1], GrowthRecipe(), torch.Generator())
        *_, last = growth.stages(first, iter(stages))
        hidden, labels = map(torch.cat, zip(*map(bursts, range(STAGES)), strict=True))
    return (last.scores(hidden).argmax(dim=1) == labels).float().mean().item(), last.stored_bytes


@pytest.mark.parametrize("remedy", REMEDIES)
def test_each_remedy_halves_csils_error(remedy):
    (plain, _), (mended, _) = (grown(growth_of(name, Settings())) for name in ("csil", remedy))
    assert 1 - mended < (1 - plain) / 2


def test_only_replay_stores_more_when_there_are_more_bursts():
    def added(memory):
        growth = Growth(GrowthRecipe(epochs=1), memory, "exponential")
        return grown(growth, 300)[1] - grown(growth, 200)[1]

    assert added("means") == added("statistics") == 0
    assert added("bursts") == (REPLAYED - 200 * PER_STAGE * STAGES) * MESSAGE_BYTES
