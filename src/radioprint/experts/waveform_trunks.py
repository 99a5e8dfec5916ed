"""Convolutional trunks, for plain IQ and for the paper's ResNeXt-50. Imports PyTorch."""

import logging
import warnings
from collections.abc import Sequence

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from radioprint.dsp import mix_down
from radioprint.experts.backbones import CosineHead, build_backbone, linear_classifier
from radioprint.experts.hardware import choose_hardware, one_thread
from radioprint.experts.recipe import Recipe, train_experts
from radioprint.experts.training_set import TrainingSet, with_echo

_LEARNED = 16
_LEAST_CLASSES = 16
_LEAST_EXAMPLES = 4096
_EXAMPLES_SEEN = 40_000
_VIRTUAL_EXAMPLES = 32


def train_paper(
    data: TrainingSet, seeds: Sequence[int], hardware: str, rng: np.random.Generator
) -> tuple[tuple[bytes, ...], np.ndarray]:
    """The paper's experts, which give their class probabilities, and some residuals."""
    residual, classes = data.bursts.residual, int(data.device.max()) + 1

    def build() -> nn.Module:
        return nn.Sequential(_AsChannels(), linear_classifier(build_backbone("resnext50"), classes))

    experts = train_experts(build, residual, data.device, seeds, hardware=choose_hardware(hardware))
    graphs = _exported([nn.Sequential(each, nn.Softmax(1)) for each in experts], residual)
    return graphs, residual[rng.integers(len(residual), size=_VIRTUAL_EXAMPLES)]


@one_thread()
def train_compact(
    data: TrainingSet, seeds: Sequence[int], hardware: str, rng: np.random.Generator
) -> tuple[tuple[bytes, ...], np.ndarray]:
    """Compact experts with cosine heads, and the residuals of some virtual devices."""
    examples, labels = _augmented(data.bursts.residual, data.device, rng)

    def build() -> nn.Module:
        backbone = build_backbone("compact")
        head = CosineHead(_LEARNED, int(labels.max()) + 1, scale=10.0)
        return nn.Sequential(backbone, nn.Linear(backbone.width, _LEARNED), head)

    recipe = Recipe(max(_EXAMPLES_SEEN // len(examples), 3), batch_size=128, learning_rate=0.03)
    experts = train_experts(
        build, examples, labels, seeds, recipe=recipe, hardware=choose_hardware(hardware)
    )
    trunks = [nn.Sequential(*list(expert.children())[:-1]) for expert in experts]
    graphs = _exported(trunks, examples)
    return graphs, examples[rng.integers(len(examples), size=8 * _VIRTUAL_EXAMPLES)]


def _exported(networks: Sequence[nn.Module], examples: np.ndarray) -> tuple[bytes, ...]:
    """Networks of one shape in ONNX. An export takes seconds, so all share the first's graph."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            networks[0].eval(),
            (torch.zeros(2, *examples.shape[1:]),),
            input_names=["input"],
            output_names=["output"],
            dynamic_shapes=({0: torch.export.Dim.DYNAMIC},),
            optimize=False,  # which would fold the weights into others
            verbose=False,
        )
    assert program is not None
    model, graphs = program.model_proto, []
    for node in model.graph.node:
        del node.metadata_props[:]  # stack traces, with the user's paths
    for network in networks:
        weights = network.state_dict()
        for tensor in model.graph.initializer:
            tensor.CopyFrom(onnx.numpy_helper.from_array(weights[tensor.name].numpy(), tensor.name))
        graphs.append(model.SerializeToString())
    return tuple(graphs)


def _augmented(
    residual: np.ndarray, device: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Real and virtual devices' bursts, each with new phase, drift, channel and noise."""
    devices = int(device.max()) + 1
    variants = -(-_LEAST_CLASSES // devices)
    rows = np.resize(np.arange(len(residual)), max(len(residual), _LEAST_EXAMPLES))
    labels = device[rows] + devices * rng.integers(variants, size=len(rows))
    # Cycles a sample, and the gain of the image. The first variant is the real device.
    flaws = rng.standard_normal((devices * variants, 3)) * [5e-3, 0.05, 0.05]
    flaws[:devices] = 0
    offset, image = flaws[labels, 0], flaws[labels, 1] + 1j * flaws[labels, 2]

    iq = residual[rows, 0] + 1j * residual[rows, 1]
    iq = mix_down(iq + image[:, None] * iq.conj(), offset + rng.normal(0, 2e-5, len(rows)), 1.0)
    for group in np.array_split(rng.permutation(len(rows))[: len(rows) // 2], 64):
        iq[group] = with_echo(iq[group], rng.exponential(), rng)
    iq *= np.exp(2j * np.pi * rng.random((len(rows), 1)))
    examples = np.stack([iq.real, iq.imag], axis=1).astype(np.float32)
    examples += rng.uniform(0, 0.05, (len(rows), 1, 1)) * rng.standard_normal(examples.shape)
    examples /= np.sqrt(2 * np.mean(examples**2, axis=(1, 2), keepdims=True))
    return examples, labels


class _AsChannels(nn.Module):
    """Gives any residual the two channels that the paper's network reads."""

    def forward(self, residual: Tensor) -> Tensor:
        return residual if residual.dim() == 3 else torch.stack([residual, residual], dim=1)
