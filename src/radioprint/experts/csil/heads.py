"""The zero-bias layers of several experts, stacked so that one product serves them all."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

from radioprint.experts.backbones import cosines


@dataclass(frozen=True)
class Heads:
    """Each expert maps its hidden units to channels, and compares those with its fingerprints.

    A fingerprint is exactly zero on the channels of every stage but its own.
    """

    weight: Tensor
    """W0: (experts, channels, hidden)."""
    bias: Tensor
    """b: (experts, channels)."""
    fingerprints: Tensor
    """W1: (experts, classes, channels)."""
    importance: Tensor
    """How firmly consolidation holds each entry of `fingerprints`."""

    @classmethod
    def of(cls, weight: Tensor, bias: Tensor, fingerprints: Tensor) -> Self:
        """Heads that have not been consolidated yet."""
        return cls(weight, bias, fingerprints, torch.zeros_like(fingerprints))

    @property
    def classes(self) -> int:
        """The number of fingerprints of each expert."""
        return self.fingerprints.shape[1]

    def channels(self, hidden: Tensor) -> Tensor:
        """(experts, bursts, hidden) to (experts, bursts, channels)."""
        return project(hidden, self.weight, self.bias)

    def cosines(self, hidden: Tensor) -> Tensor:
        """(experts, bursts, hidden) to (experts, bursts, classes), taken over all channels."""
        return cosines(self.channels(hidden), self.fingerprints)

    def widened(self, weight: Tensor, bias: Tensor) -> Self:
        """Append channels, on which every present fingerprint is zero."""
        added = (0, weight.shape[1])
        return type(self)(
            torch.cat([self.weight, weight], dim=1),
            torch.cat([self.bias, bias], dim=1),
            pad(self.fingerprints, added),
            pad(self.importance, added),
        )

    def joined_by(self, fingerprints: Tensor) -> Self:
        """Append fingerprints that span the last channels and are zero on the earlier ones."""
        rows = pad(fingerprints, (self.weight.shape[1] - fingerprints.shape[2], 0))
        return type(self)(
            self.weight,
            self.bias,
            torch.cat([self.fingerprints, rows], dim=1),
            torch.cat([self.importance, torch.zeros_like(rows)], dim=1),
        )


def project(hidden: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """W0 h + b for every expert and burst."""
    return torch.baddbmm(bias[:, None], hidden, weight.mT)


def block_cosines(channels: Tensor, fingerprints: Tensor) -> Tensor:
    """The cosine to each fingerprint, over only the channels on which that one is not zero."""
    lengths = channels.square() @ (fingerprints != 0).to(channels.dtype).mT
    return channels @ normalize(fingerprints, dim=-1).mT * lengths.clamp_min(1e-24).rsqrt()


def class_directions(channels: Tensor, labels: Tensor, classes: range) -> Tensor:
    """The unit mean of each class's channels, (experts, classes, channels)."""
    members = labels == torch.tensor(classes, device=labels.device)[:, None]
    return normalize(members.to(channels.dtype) @ channels, dim=-1)
