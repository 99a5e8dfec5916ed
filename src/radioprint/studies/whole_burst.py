"""The strong network baseline: it sees whole bursts, and trains under ever new channels."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from radioprint.experts.backbones import normed_conv
from radioprint.experts.hardware import seeded
from radioprint.experts.recipe import Recipe, train_experts
from radioprint.signals import FrontEnd
from radioprint.studies.tensors import in_batches

_LAGS = 9
_WIDTH = 48
_EMBEDDING = 64
_LAST_POSITIONS = 8
_ECHOES = 3
_ADDED_SNR_DB = (20, 40)


@dataclass(frozen=True)
class AdamRecipe(Recipe):
    """AdamW, at a rate that falls to nothing so that training ends converged."""

    batch_size: int = 64
    learning_rate: float = 3e-3
    weight_decay: float = 0.05
    annealed: bool = True

    def optimiser(self, parameters: Iterable[Tensor]) -> torch.optim.Optimizer:
        return torch.optim.AdamW(parameters, self.learning_rate, weight_decay=self.weight_decay)


class WholeBurst(nn.Module):
    """From IQ (batch, 2, samples) to logits. `echo_delay` is a usual delay spread in samples."""

    def __init__(self, samples: int, classes: int, echo_delay: float) -> None:
        super().__init__()
        self.echo_delay = echo_delay
        self.lags = [1 << power for power in range(_LAGS) if 1 << power < samples]
        layers = [*normed_conv(3 + 2 * len(self.lags), _WIDTH // 2, 5, stride=4), nn.ReLU()]
        width, positions = _WIDTH // 2, math.ceil(samples / 4)
        while positions > _LAST_POSITIONS:
            layers += [*normed_conv(width, _WIDTH, 3, stride=2), nn.ReLU()]
            width, positions = _WIDTH, math.ceil(positions / 2)
        self.layers = nn.Sequential(*layers, nn.Flatten(), nn.Linear(width * positions, _EMBEDDING))
        self.head = nn.Linear(_EMBEDDING, classes)

    def forward(self, iq: Tensor) -> Tensor:
        return self.head(self.embed(iq))

    def embed(self, iq: Tensor) -> Tensor:
        """Beside IQ and power, it gets each sample times the conjugates of earlier ones.

        Those products show the carrier offset whatever the phase, which is slow to learn.
        """
        burst = torch.complex(*iq.unbind(dim=1))
        if self.training:
            burst = through_channel(burst, self.echo_delay)
        products = [burst * burst.roll(lag, dims=1).conj() for lag in self.lags]
        planes = [part for each in (burst, *products) for part in (each.real, each.imag)]
        return self.layers(torch.stack([burst.abs().square(), *planes], dim=1))


def through_channel(bursts: Tensor, echo_delay: float) -> Tensor:
    """Complex (batch, samples) with a new phase, echoes and noise, at unit RMS."""
    like = bursts.real.new_empty(len(bursts), _ECHOES, 1)
    delays = echo_delay * like.exponential_()
    turns = 2 * math.pi * delays * torch.fft.fftfreq(bursts.shape[1], device=bursts.device)
    turns += torch.rand_like(like) * 2 * math.pi
    gains = 0.3 * torch.randn_like(like)
    echoes = torch.complex((gains * turns.cos()).sum(dim=1), (gains * -turns.sin()).sum(dim=1))
    phase = torch.exp(2j * math.pi * torch.rand_like(like[:, 0]))
    heard = _at_unit_rms(torch.fft.ifft(torch.fft.fft(bursts) * (1 + echoes)) * phase)
    snr_db = torch.empty_like(like[:, 0]).uniform_(*_ADDED_SNR_DB)
    return heard + torch.randn_like(heard) * 10 ** (-snr_db / 20)


def training_for(front_end: FrontEnd, epochs: int, seed: int, hardware: str) -> dict[str, Any]:
    """The arguments of `train_whole_burst`; augmentation needs twice the others' `epochs`."""
    echo_delay = front_end.echo_delay_s * front_end.sample_rate_hz
    return {"echo_delay": echo_delay, "epochs": 2 * epochs, "seed": seed, "hardware": hardware}


def train_whole_burst(
    iq: np.ndarray, labels: np.ndarray, echo_delay: float, epochs: int, seed: int, hardware: str
) -> WholeBurst:
    """The trained network, on `hardware`."""
    with seeded(seed):
        (network,) = train_experts(
            lambda: WholeBurst(iq.shape[2], int(labels.max()) + 1, echo_delay),
            np.array(iq),
            np.array(labels),
            [seed],
            recipe=AdamRecipe(epochs),
            hardware=hardware,
        )
    assert isinstance(network, WholeBurst)
    return network.to(hardware)


def embedded(network: WholeBurst, iq: np.ndarray, hardware: str) -> np.ndarray:
    """(bursts, values)."""
    return in_batches(network.embed, torch.tensor(iq, device=hardware)).double().cpu().numpy()


def _at_unit_rms(bursts: Tensor) -> Tensor:
    power = bursts.real.square() + bursts.imag.square()
    return bursts * (power.mean(dim=1, keepdim=True) + 1e-12).rsqrt()
