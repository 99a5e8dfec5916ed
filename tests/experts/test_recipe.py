import numpy as np
import pytest
import torch

from radioprint.errors import InputError
from radioprint.experts import recipe as recipe_module
from radioprint.experts.backbones import CosineHead, compact, linear_classifier, resnext50
from radioprint.experts.hardware import choose_hardware
from radioprint.experts.recipe import Recipe, train_experts

LABELS = np.arange(48) % 3
_PHASE = np.outer(0.3 + 0.5 * LABELS, np.arange(64)) + np.arange(48)[:, None]
TONES = np.stack([np.cos(_PHASE), np.sin(_PHASE)], axis=1).astype(np.float32)


def logits_of(seeds, epochs=2, **options):
    recipe = Recipe(epochs, batch_size=16)
    experts = train_experts(
        lambda: linear_classifier(compact(), 3), TONES, LABELS, seeds, recipe=recipe, **options
    )
    return np.stack([expert(torch.tensor(TONES)).detach().numpy() for expert in experts])


def test_resnext50_has_the_papers_size():
    with torch.device("meta"):
        network = resnext50()
        maps = network.maps(torch.zeros(2, 2, 256))
    assert sum(parameter.numel() for parameter in network.parameters()) == 22_028_288
    assert [each.shape[1:] for each in maps] == [(256, 64), (512, 32), (1024, 16), (2048, 8)]


def test_cosine_head_ignores_length():
    head = CosineHead(2, 2, scale=5)
    head.weight.data = torch.tensor([[2.0, 0.0], [0.0, -7.0]])
    assert head(torch.tensor([[30.0, 40.0]]))[0].tolist() == pytest.approx([3, -4])


def test_experts_learn_and_differ():
    logits = logits_of([0, 1], epochs=5)
    assert (logits.argmax(axis=-1) == LABELS).all()
    assert np.abs(logits[0] - logits[1]).max() > 0.1


def test_experts_trained_at_once_equal_those_trained_alone():
    np.testing.assert_allclose(logits_of([3, 4, 5], at_once=3), logits_of([3, 4, 5]), atol=1e-3)


def test_mixed_precision_keeps_experts_independent(monkeypatch):
    monkeypatch.setattr(recipe_module, "mixed_precision", lambda _: torch.autocast("cpu"))
    first, second = logits_of([3, 4], 5, at_once=2), logits_of([3, 9], 5, at_once=2)
    np.testing.assert_array_equal(first[0], second[0])
    assert (first.argmax(axis=-1) == LABELS).all()


def test_a_missing_gpu_is_an_error_only_when_asked_for(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert choose_hardware("auto") == "cpu"
    with pytest.raises(InputError, match="--device cpu"):
        choose_hardware("cuda")
