"""Convolutional networks for plain IQ, (batch, 2, samples), and the cosine head."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from radioprint.errors import InputError


class Backbone(nn.Module):
    """A chain of stages. Calling it gives the last map's mean over time, (batch, width)."""

    def __init__(self, stages: Sequence[nn.Module], stage_widths: Sequence[int]) -> None:
        super().__init__()
        self.stages = nn.ModuleList(stages)
        self.stage_widths = tuple(stage_widths)
        self.width = self.stage_widths[-1]

    def maps(self, iq: Tensor) -> list[Tensor]:
        """The output of every stage, each (batch, stage width, positions)."""
        maps = [iq]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        return maps[1:]

    def forward(self, iq: Tensor) -> Tensor:
        return self.maps(iq)[-1].mean(dim=-1)


def resnext50(channels: int = 2) -> Backbone:
    """The IncOS-RFFI paper's network: ResNeXt-50 (32x4d) in one dimension."""
    stem = [*normed_conv(channels, 64, 7, stride=2), nn.ReLU(), nn.MaxPool1d(3, 2, padding=1)]
    stages: list[nn.Module] = []
    widths, incoming = (256, 512, 1024, 2048), 64
    for width, blocks, stride in zip(widths, (3, 4, 6, 3), (1, 2, 2, 2), strict=True):
        first = _Bottleneck(incoming, width, stride)
        rest = [_Bottleneck(width, width, 1) for _ in range(blocks - 1)]
        stages.append(nn.Sequential(*([] if stages else stem), first, *rest))
        incoming = width
    return Backbone(stages, widths)


def compact(channels: int = 2) -> Backbone:
    """Four strided convolutions that end, like `resnext50`, on a map 32 times shorter."""
    widths = (16, 32, 48, 64)
    layers = zip((channels, *widths), widths, (9, 5, 5, 3), (4, 2, 2, 2), strict=False)
    return Backbone([nn.Sequential(*normed_conv(*layer), nn.ReLU()) for layer in layers], widths)


BACKBONES: dict[str, Callable[[int], Backbone]] = {"compact": compact, "resnext50": resnext50}


def build_backbone(name: str, channels: int = 2) -> Backbone:
    """A newly initialised backbone."""
    if name not in BACKBONES:
        raise InputError(f"unknown backbone {name!r}; choose one of {', '.join(BACKBONES)}")
    return BACKBONES[name](channels)


def linear_classifier(backbone: Backbone, classes: int) -> nn.Sequential:
    """One of the paper's experts: item 0 is the backbone and item 1 its linear head."""
    return nn.Sequential(backbone, nn.Linear(backbone.width, classes))


class CosineHead(nn.Module):
    """Logits that are `scale` times the cosine between a feature and each row of `weight`."""

    def __init__(self, width: int, classes: int, scale: float = 1.0) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(classes, width) / width**0.5)
        self.scale = scale

    def forward(self, features: Tensor) -> Tensor:
        return self.scale * cosines(features, self.weight)


def cosines(features: Tensor, directions: Tensor) -> Tensor:
    """The cosine between every row of `features` and every row of `directions`."""
    return functional.normalize(features, dim=-1) @ functional.normalize(directions, dim=-1).mT


def normed_conv(
    incoming: int, outgoing: int, kernel: int, stride: int = 1, groups: int = 1
) -> list[nn.Module]:
    """A padded convolution without bias, then batch normalisation."""
    conv = nn.Conv1d(incoming, outgoing, kernel, stride, kernel // 2, groups=groups, bias=False)
    return [conv, nn.BatchNorm1d(outgoing)]


class _Bottleneck(nn.Module):
    def __init__(self, incoming: int, outgoing: int, stride: int) -> None:
        super().__init__()
        inner = outgoing // 2
        self.branch = nn.Sequential(
            *normed_conv(incoming, inner, 1),
            nn.ReLU(),
            *normed_conv(inner, inner, 3, stride, groups=32),
            nn.ReLU(),
            *normed_conv(inner, outgoing, 1),
        )
        projection = normed_conv(incoming, outgoing, 1, stride) if incoming != outgoing else []
        self.shortcut = nn.Sequential(*projection)

    def forward(self, maps: Tensor) -> Tensor:
        return functional.relu(self.branch(maps) + self.shortcut(maps))
