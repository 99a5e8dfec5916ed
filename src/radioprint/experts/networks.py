"""The compact experts' layers. All experts of an ensemble run as one batch of matrices."""

import io
import warnings
from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

TRAITS = 8
"""Traits that each compact expert learns."""
_TRUNK_WIDTH = 32
_NECK_WIDTH = 128
_CHANNELS = 32


class ProfileTrunk(nn.Module):
    """Traits from a residual in which every position has a fixed meaning."""

    centre: Tensor
    axes: Tensor
    scale: Tensor

    def __init__(
        self, centre: np.ndarray, axes: np.ndarray, ratios: np.ndarray, seeds: Sequence[int]
    ) -> None:
        """`axes` whiten the residual; `ratios` say how much devices differ along each."""
        super().__init__()
        self.register_buffer("centre", _tensor(centre))
        self.register_buffer("axes", _tensor(axes))
        self.register_buffer("scale", _tensor((1 + ratios) ** -0.5))
        draw, width = _Draw(seeds), len(ratios)
        self.direct = nn.Parameter(draw.normal(width, TRAITS) * _tensor(_emphasis(ratios))[:, None])
        self.inner = nn.Parameter(draw.normal(width, _TRUNK_WIDTH) / width**0.5)
        self.inner_bias = nn.Parameter(draw.normal(1, _TRUNK_WIDTH) * 0.5)
        self.outer = nn.Parameter(draw.normal(_TRUNK_WIDTH, TRAITS) * 0.01)

    def traits(self, whitened: Tensor) -> Tensor:
        """(experts or 1, bursts, axes) to (experts, bursts, traits)."""
        hidden = torch.relu((whitened * self.scale) @ self.inner + self.inner_bias)
        return whitened @ self.direct + hidden @ self.outer

    def forward(self, residual: Tensor) -> Tensor:
        whitened = (residual - self.centre) @ self.axes
        return self.traits(whitened[None]).transpose(0, 1).flatten(1)


class Neck(nn.Module):
    """Embeddings from vectors: sinusoidal units, then the zero-bias layer's channels.

    The cosine of two embeddings then falls with the distance of their vectors wherever they lie,
    so devices far from those trained on still get their own fingerprints, and strangers get
    votes that have nothing in common.
    """

    centre: Tensor
    scale: Tensor
    columns: Tensor

    def __init__(self, tensors: Mapping[str, np.ndarray | Tensor]) -> None:
        super().__init__()
        for name in ("centre", "scale", "columns"):
            self.register_buffer(name, torch.as_tensor(tensors[name]).clone())
        self.frequencies = nn.Parameter(_tensor(tensors["frequencies"]))
        self.phases = nn.Parameter(_tensor(tensors["phases"]))
        self.channels = nn.Parameter(_tensor(tensors["channels"]))
        self.channel_bias = nn.Parameter(_tensor(tensors["channel_bias"]))

    @classmethod
    def untrained(
        cls,
        centre: np.ndarray,
        within: np.ndarray,
        between: np.ndarray,
        feature_count: int,
        seeds: Sequence[int],
    ) -> Self:
        """A neck for vectors whose columns have these variances within and between devices."""
        traits = np.arange(feature_count, len(centre)).reshape(len(seeds), -1)
        columns = np.hstack([np.tile(np.arange(feature_count), (len(seeds), 1)), traits])
        emphasis = np.array([_emphasis(between[own] / within[own]) for own in columns])
        draw = _Draw(seeds)
        frequencies = draw.normal(columns.shape[1], _NECK_WIDTH) * _tensor(emphasis)[..., None]
        return cls(
            {
                "centre": _tensor(centre),
                "scale": _tensor(within**-0.5),
                "columns": columns,
                "frequencies": 0.5 * frequencies,
                "phases": draw.normal(1, _NECK_WIDTH) * torch.pi,
                "channels": draw.normal(_NECK_WIDTH, _CHANNELS) / _NECK_WIDTH**0.5,
                "channel_bias": torch.zeros(len(seeds), 1, _CHANNELS),
            }
        )

    def inputs(self, vectors: Tensor) -> Tensor:
        """Each expert's own whitened columns: (experts, vectors, features + traits of one)."""
        return ((vectors - self.centre) * self.scale)[:, self.columns].transpose(0, 1)

    def hidden(self, inputs: Tensor) -> Tensor:
        """What the zero-bias layer reads: (experts, vectors, units)."""
        return torch.sin(inputs @ self.frequencies + self.phases)

    def embed(self, inputs: Tensor) -> Tensor:
        """Unit embeddings: (experts, vectors, channels)."""
        channels = self.hidden(inputs) @ self.channels + self.channel_bias
        return nn.functional.normalize(channels, dim=-1)

    def forward(self, vectors: Tensor) -> Tensor:
        return self.embed(self.inputs(vectors))

    def tensors(self) -> dict[str, np.ndarray]:
        """What the constructor takes to make this neck again."""
        return {name: tensor.cpu().numpy() for name, tensor in self.state_dict().items()}

    def graph(self) -> bytes:
        """This neck in ONNX."""
        return to_onnx(self, (len(self.centre),))


def to_onnx(network: nn.Module, row_shape: tuple[int, ...]) -> bytes:
    """Export a network of one float32 input, for batches of any size."""
    graph = io.BytesIO()
    with warnings.catch_warnings():
        # The tracing exporter takes a fraction of a second where its successor takes several.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network.cpu().eval(),
            (torch.zeros(2, *row_shape),),
            graph,  # type: ignore[arg-type]
            input_names=["input"],
            output_names=["output"],
            dynamic_axes={"input": {0: "bursts"}},
            dynamo=False,
        )
    return graph.getvalue()


class _Draw:
    """Initial weights, each expert's from its own seed."""

    def __init__(self, seeds: Sequence[int]) -> None:
        self._generators = [torch.Generator().manual_seed(seed) for seed in seeds]

    def normal(self, *shape: int) -> Tensor:
        return torch.stack([torch.randn(shape, generator=each) for each in self._generators])


def _emphasis(ratios: np.ndarray) -> np.ndarray:
    """Unit-length weights that favour the inputs on which devices differ more than they vary."""
    share = (ratios + 1e-6) / (ratios + 1)
    return np.sqrt(share / share.sum())


def _tensor(values: np.ndarray | Tensor) -> Tensor:
    return torch.as_tensor(values, dtype=torch.float32).clone()
