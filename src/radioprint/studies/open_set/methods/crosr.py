"""CROSR: OpenMax on the logits and on latents that must also reconstruct the input."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from radioprint.studies.open_set.method import Setup
from radioprint.studies.open_set.methods.openmax import OpenMax

_LATENT_WIDTH = 32
_RUNGS = 3


class Crosr(OpenMax):
    name = "CROSR"

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        widths = self.backbone.stage_widths[:_RUNGS]
        below = (setup.shape[0], *widths[:-1])
        self.bottlenecks = nn.ModuleList(_conv(width, _LATENT_WIDTH) for width in widths)
        self.rungs = nn.ModuleList(_conv(_LATENT_WIDTH, width) for width in widths)
        self.descents = nn.ModuleList(_conv(*pair) for pair in zip(widths, below, strict=True))

    def encode(self, x: Tensor) -> tuple[Tensor, list[Tensor]]:
        """The logits, and the latent map of each of the first three stages."""
        maps = self.backbone.maps(x)
        latents = [
            narrow(each).relu() for narrow, each in zip(self.bottlenecks, maps, strict=False)
        ]
        return self.head(maps[-1].mean(dim=-1)), latents

    def decode(self, latents: list[Tensor]) -> Tensor:
        """Climb down the ladder, adding each latent and stretching to the length below."""
        lengths = [self.setup.shape[1], *(latent.shape[-1] for latent in latents)]
        maps = latents[0].new_zeros(())
        for rung in reversed(range(_RUNGS)):
            merged = (maps + self.rungs[rung](latents[rung])).relu()
            maps = self.descents[rung](functional.interpolate(merged, lengths[rung]))
        return maps

    def loss(self, x: Tensor, y: Tensor) -> Tensor:
        logits, latents = self.encode(x)
        return functional.cross_entropy(logits, y) + functional.mse_loss(self.decode(latents), x)

    def activations(self, x: Tensor) -> Tensor:
        logits, latents = self.encode(x)
        return torch.cat([logits, *(latent.mean(dim=-1) for latent in latents)], dim=1)


def _conv(incoming: int, outgoing: int) -> nn.Module:
    return nn.Conv1d(incoming, outgoing, 3, padding=1)
