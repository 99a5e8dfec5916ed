"""The paper's network: locked convolutions, then the zero-bias layer or a regular one."""

from collections.abc import Mapping
from functools import partial
from typing import Literal, Self

import numpy as np
import torch
from torch import Tensor, nn

from radioprint.experts.backbones import CosineHead
from radioprint.experts.csil import GrowthRecipe, Heads
from radioprint.experts.recipe import train_experts
from radioprint.studies.incremental.settings import Settings

HIDDEN = 2 * 10 * 28 * 28

HeadKind = Literal["regular", "zero-bias"]


class Convolutions(nn.Module):
    """(batch, 3, 32, 32) to (batch, `HIDDEN`)."""

    mean: Tensor
    spread: Tensor

    def __init__(self, examples: np.ndarray) -> None:
        """Each plane is scaled to the spread of `examples`, whatever units they came in."""
        super().__init__()
        spread = examples.std(axis=(0, 2, 3), keepdims=True)[0]
        self.register_buffer("mean", torch.tensor(examples.mean(axis=0)))
        self.register_buffer("spread", torch.tensor(np.where(spread > 0, spread, 1)))
        self.first = nn.Sequential(nn.Conv2d(3, 10, 5), nn.BatchNorm2d(10), nn.ReLU())
        padded = partial(nn.Conv2d, 10, 10, 3, padding=1)
        self.rest = nn.Sequential(padded(), nn.ReLU(), padded(), nn.ReLU())

    def forward(self, planes: Tensor) -> Tensor:
        standard = (planes - self.mean) / self.spread
        first = self.first(standard.contiguous(memory_format=torch.channels_last))
        return torch.cat([first, self.rest(first)], dim=1).permute(0, 2, 3, 1).flatten(1)


class Network(nn.Module):
    """`body` gives the hidden units, `dense` the channels and `head` the logits."""

    def __init__(self, body: nn.Module, hidden: int, channels: int, classes: int, kind: HeadKind):
        super().__init__()
        self.body, self.dense = body, nn.Linear(hidden, channels)
        self.head = new_head(kind, channels, classes)

    @classmethod
    def restored(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        """The zero-bias network whose `arrays` these are, locked."""
        classes, channels = arrays["head.weight"].shape
        body = Convolutions(arrays["body.mean"][None])
        network = cls(body, HIDDEN, channels, classes, "zero-bias")
        network.load_state_dict({name: torch.tensor(arrays[name]) for name in network.state_dict()})
        return network.eval().requires_grad_(False)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.head(self.channels(inputs))

    def channels(self, inputs: Tensor) -> Tensor:
        """What the head reads."""
        return self.dense(self.body(inputs))

    def arrays(self) -> dict[str, np.ndarray]:
        """Every weight and statistic by name."""
        return {name: tensor.cpu().numpy() for name, tensor in self.state_dict().items()}

    def heads(self) -> Heads:
        """The zero-bias layer, as that of a single expert."""
        layer = self.dense.weight, self.dense.bias, self.head.weight
        return Heads.of(*(tensor.detach()[None] for tensor in layer))


def new_head(kind: HeadKind, channels: int, classes: int) -> nn.Linear | CosineHead:
    """The rows of its `weight` are the fingerprints."""
    if kind == "regular":
        return nn.Linear(channels, classes)
    return CosineHead(channels, classes, GrowthRecipe.scale)


def train_network(
    inputs: np.ndarray, labels: np.ndarray, kind: HeadKind, settings: Settings, hardware: str
) -> Network:
    """Train all layers on classes numbered from 0; the network comes back locked, on `hardware`."""
    classes = int(labels.max()) + 1
    channels = settings.channels_per_class * classes
    (network,) = train_experts(
        lambda: Network(Convolutions(inputs), HIDDEN, channels, classes, kind),
        np.array(inputs),
        np.array(labels),
        [settings.seed],
        recipe=settings.recipe,
        hardware=hardware,
    )
    assert isinstance(network, Network)
    return network.to(hardware).requires_grad_(False)
