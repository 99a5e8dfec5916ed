"""HyperRSI: a complex-valued network, a CosFace hypersphere and a threshold from the tail."""

from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional

from radioprint.studies.open_set.method import Decision, Setup
from radioprint.studies.open_set.parts.hypersphere import (
    DIMENSIONS,
    HypersphereMethod,
    projected_backbone,
)
from radioprint.studies.open_set.parts.tails import pareto_median
from radioprint.studies.tensors import in_batches

_SCALE = 8
_MARGIN = 0.2
_TAIL_SHARE = 0.01
_LAYERS = 9
_LAST_POSITIONS = 8


class HyperRsi(HypersphereMethod):
    name = "HyperRSI"

    threshold: float

    def __init__(self, setup: Setup) -> None:
        embed = _complex_network(setup) if setup.is_waveform else projected_backbone(setup)
        super().__init__(setup, embed, _SCALE)
        self.recipe = replace(self.recipe, batch_size=32)

    def optimiser(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), self.own_rate(1e-3))

    def loss(self, x: Tensor, y: Tensor) -> Tensor:
        handicap = _SCALE * _MARGIN * functional.one_hot(y, self.setup.classes)
        return functional.cross_entropy(self(x) - handicap, y)

    def calibrate(self, x: Tensor, y: Tensor) -> None:
        super().calibrate(x, y)
        own = in_batches(self.similarities, x).gather(1, y[:, None])[:, 0]
        self.threshold = -pareto_median(-own, _TAIL_SHARE)

    def decide(self, x: Tensor) -> Decision:
        label, score, _ = super().decide(x)
        return Decision(label, score, accepted=score >= self.threshold)


class ComplexConv(nn.Module):
    """A convolution with complex weights. Maps hold all the real parts, then the imaginary ones."""

    def __init__(self, incoming: int, outgoing: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(2, outgoing, incoming, 3) / (6 * incoming) ** 0.5)

    def forward(self, maps: Tensor) -> Tensor:
        real, imaginary = self.weight
        rows = torch.cat([real, -imaginary], dim=1), torch.cat([imaginary, real], dim=1)
        return functional.conv1d(maps, torch.cat(rows), padding=1)


def _complex_network(setup: Setup) -> nn.Module:
    """The original halves 6,000 samples in each layer; here halving stops at 8 positions."""
    width, count = (12, _LAYERS // 2 + 1) if setup.is_compact else (64, _LAYERS)
    layers: list[nn.Module] = []
    positions = setup.shape[1]
    for incoming in [1, *[width] * (count - 1)]:
        layers += [ComplexConv(incoming, width), nn.ReLU(), nn.BatchNorm1d(2 * width)]
        if positions > _LAST_POSITIONS:
            layers.append(nn.MaxPool1d(2))
            positions //= 2
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(2 * width * positions, DIMENSIONS))
