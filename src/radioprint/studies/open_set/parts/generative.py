"""One-dimensional DCGAN parts, and a classifier's separate normalisation of fakes."""

import copy
import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from radioprint.studies.open_set.method import Setup, descend

LATENT = 100
_HALVINGS = 4


class Generator(nn.Module):
    """From `LATENT` values to an input with the power of a real one."""

    def __init__(self, setup: Setup) -> None:
        super().__init__()
        channels, self.length = setup.shape
        widths, geometry, positions = _plan(setup)
        layers: list[nn.Module] = [nn.ConvTranspose1d(LATENT, widths[-1], positions, bias=False)]
        for incoming, outgoing in pairwise([*reversed(widths), channels]):
            layers += [nn.BatchNorm1d(incoming), nn.ReLU()]
            layers.append(nn.ConvTranspose1d(incoming, outgoing, *geometry, bias=False))
        self.layers = nn.Sequential(*layers)

    def forward(self, latent: Tensor) -> Tensor:
        made = self.layers(latent[..., None])[..., : self.length].float()
        return made * (2 * made.square().mean(dim=(1, 2), keepdim=True) + 1e-12).rsqrt()

    def sample(self, like: Tensor) -> Tensor:
        """As many fakes as `like` has rows."""
        return self(torch.randn(len(like), LATENT, device=like.device))


def downsampler(setup: Setup, outputs: int, *, normed: bool = True) -> nn.Module:
    """The mirror of `Generator`: a discriminator with one output, an encoder with `LATENT`."""
    widths, geometry, positions = _plan(setup)
    layers: list[nn.Module] = []
    for incoming, outgoing in pairwise([setup.shape[0], *widths]):
        norm = [nn.BatchNorm1d(outgoing)] if normed and layers else []
        layers += [nn.Conv1d(incoming, outgoing, *geometry), *norm, nn.LeakyReLU(0.2)]
    head = [nn.AdaptiveAvgPool1d(positions), nn.Flatten()]
    return nn.Sequential(*layers, *head, nn.Linear(widths[-1] * positions, outputs))


def dcgan_optimiser(parameters: Iterable[Tensor]) -> torch.optim.Optimizer:
    """Adam as DCGAN sets it."""
    return torch.optim.Adam(parameters, 2e-4, betas=(0.5, 0.999))


class Gan(nn.Module):
    """A generator and a discriminator with their optimisers."""

    def __init__(self, setup: Setup) -> None:
        super().__init__()
        self.generator, self.discriminator = Generator(setup), downsampler(setup, 1)
        self._generating = dcgan_optimiser(self.generator.parameters())
        self._discriminating = dcgan_optimiser(self.discriminator.parameters())

    def step(self, real: Tensor, also: Callable[[Tensor], Tensor]) -> Tensor:
        """Update the discriminator, then the generator, whose loss gains ``also(fakes)``.

        Returns fresh fakes for the classifier.
        """
        fakes = self.generator.sample(real)
        descend(self._discriminating, lambda: self._miss(real, 1) + self._miss(fakes.detach(), 0))
        descend(self._generating, lambda: self._miss(fakes, 1) + also(fakes))
        with torch.no_grad():
            return self.generator.sample(real)

    def _miss(self, x: Tensor, target: int) -> Tensor:
        logits = self.discriminator(x)
        return functional.binary_cross_entropy_with_logits(logits, torch.full_like(logits, target))


def add_fake_norms(network: nn.Module) -> None:
    """Give every batch normalisation a twin that `as_fakes` switches to."""
    for name, child in network.named_children():
        if isinstance(child, nn.BatchNorm1d):
            network.add_module(name, _TwinNorm(child))
        else:
            add_fake_norms(child)


@contextmanager
def as_fakes(network: nn.Module) -> Iterator[None]:
    """Inside the block, inputs leave the statistics of real bursts alone."""
    twins = [module for module in network.modules() if isinstance(module, _TwinNorm)]
    for twin in twins:
        twin.faking = True
    try:
        yield
    finally:
        for twin in twins:
            twin.faking = False


class _TwinNorm(nn.Module):
    def __init__(self, norm: nn.Module) -> None:
        super().__init__()
        self.real, self.fake, self.faking = norm, copy.deepcopy(norm), False

    def forward(self, maps: Tensor) -> Tensor:
        return self.fake(maps) if self.faking else self.real(maps)


def _plan(setup: Setup) -> tuple[list[int], tuple[int, int, int], int]:
    """Widths from the input inwards; kernel, stride and padding; the innermost length."""
    if not setup.is_waveform:
        return [128, 128], (1, 1, 0), 1
    first = 8 if setup.is_compact else 64
    widths = [first << layer for layer in range(_HALVINGS)]
    return widths, (4, 2, 1), math.ceil(setup.shape[1] / 2**_HALVINGS)
