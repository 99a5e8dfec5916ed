import numpy as np
import pytest
import torch

from radioprint.errors import InputError
from radioprint.evaluation import sweep
from radioprint.experts.hardware import seeded
from radioprint.experts.recipe import Recipe
from radioprint.studies.open_set.method import Setup
from radioprint.studies.open_set.methods import choose_methods, trained_methods

METHODS = trained_methods()


def tones(seed, count=144):
    """Three devices, each a noisy tone of its own."""
    rng, labels = np.random.default_rng(seed), np.arange(count) % 3
    phase = np.outer(0.3 + 0.9 * labels, np.arange(32)) + rng.uniform(0, 0.5, (count, 1))
    iq = np.stack([np.cos(phase), np.sin(phase)], axis=1) + rng.normal(0, 0.1, (count, 2, 32))
    return torch.tensor(iq, dtype=torch.float32), torch.tensor(labels)


@pytest.mark.parametrize("shape", [(2, 32), (64, 1)], ids=["iq", "measurements"])
@pytest.mark.parametrize("name", METHODS)
def test_names_the_known_and_rejects_strangers_on_an_easy_problem(name, shape):
    (x, y), (later_x, later_y) = tones(0), tones(1)
    strangers = later_x.reshape(-1, 3, *shape).sum(dim=1) / 3**0.5  # Each sends all three tones.
    with seeded(0):
        method = METHODS[name](Setup(3, shape, "compact", Recipe(epochs=6, batch_size=24)))
        method.fit(x.reshape(-1, *shape), y)
        decision = method.predict(later_x.reshape(-1, *shape))
        doubted = method.predict(strangers)
    assert (decision.label == later_y).float().mean() >= 0.95
    # Heads on one backbone doubt only a few strangers, which this ablation exists to show.
    assert sweep(decision.score, doubted.score).auroc > (0.5 if "Multi-head" in name else 0.85)


def test_every_baseline_ablation_and_the_product_are_on_offer():
    assert len(choose_methods([])) == 4 + 17 + 2 + 2 + 1
    assert choose_methods(["mc-dropout", "ampf++"]) == ["AMPF++", "MC Dropout"]
    assert choose_methods(["openmatch"]) == ["OpenMatch (no outliers)"]
    with pytest.raises(InputError, match="OpenMax"):
        choose_methods(["OpenMin"])
