"""NS-RFF: networks take out the carrier's frequency and phase, and a third makes the feature."""

import math
from dataclasses import replace
from itertools import pairwise

import torch
from torch import Tensor, nn

from radioprint.experts.backbones import normed_conv
from radioprint.studies.open_set.method import Setup
from radioprint.studies.open_set.parts.hypersphere import (
    DIMENSIONS,
    HypersphereMethod,
    projected_backbone,
)

_STRIDES = (1, 1, 2, 1, 2, 2)


class NsRff(HypersphereMethod):
    name = "NS-RFF"
    slowness = 3

    def __init__(self, setup: Setup) -> None:
        if setup.is_waveform:
            small, large = (1, 3) if setup.is_compact else (8, 24)
            synchroniser = Synchroniser(_network(setup, small, 1), _network(setup, small, 1))
            for network in (synchroniser.frequency, synchroniser.phase):
                *_, last = network.children()
                for parameter in last.parameters():  # Random turns at first would only add noise.
                    nn.init.zeros_(parameter)
            embed: nn.Module = nn.Sequential(synchroniser, _network(setup, large, DIMENSIONS))
        else:  # A front end has synchronised already.
            embed = projected_backbone(setup)
        super().__init__(setup, embed, scale=10)
        self.recipe = replace(self.recipe, batch_size=64)

    def optimiser(self) -> torch.optim.Optimizer:
        rate = self.own_rate(3e-4 if self.setup.is_compact else 1e-4)
        return torch.optim.Adam(self.parameters(), rate)


class Synchroniser(nn.Module):
    """Turns IQ by a learned frequency, in cycles a burst, then back by a learned phase."""

    def __init__(self, frequency: nn.Module, phase: nn.Module) -> None:
        super().__init__()
        self.frequency, self.phase = frequency, phase

    def forward(self, iq: Tensor) -> Tensor:
        elapsed = torch.arange(iq.shape[-1], device=iq.device) / iq.shape[-1]
        iq = _turned(iq, 2 * math.pi * self.frequency(iq) * elapsed)
        return _turned(iq, -self.phase(iq))


def _turned(iq: Tensor, angle: Tensor) -> Tensor:
    (i, q), cos, sin = iq.unbind(dim=1), angle.cos(), angle.sin()
    return torch.stack([i * cos - q * sin, i * sin + q * cos], dim=1)


def _network(setup: Setup, first_width: int, outputs: int) -> nn.Module:
    widths = [setup.shape[0], *(first_width << layer for layer in range(len(_STRIDES)))]
    layers: list[nn.Module] = []
    for pair, stride in zip(pairwise(widths), _STRIDES, strict=True):
        layers += [*normed_conv(*pair, 3, stride), nn.LeakyReLU(0.2)]
    positions = math.ceil(setup.shape[1] / math.prod(_STRIDES))
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(widths[-1] * positions, outputs))
