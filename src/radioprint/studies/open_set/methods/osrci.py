"""OSRCI: counterfactuals, close to real bursts yet of no class, are learned as an extra class."""

import torch
from torch import Tensor
from torch.nn import functional

from radioprint.experts.backbones import linear_classifier
from radioprint.experts.recipe import settle_batch_norm
from radioprint.studies.open_set.method import Decision, Method, Setup, descend
from radioprint.studies.open_set.parts.generative import (
    LATENT,
    Generator,
    dcgan_optimiser,
    downsampler,
)

_SEARCH_STEPS = 100
_SEARCH_RATE = 0.1
_GRADIENT_PENALTY = 10


class Osrci(Method):
    name = "OSRCI"

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.network = linear_classifier(setup.new_backbone(), setup.classes)
        self.encoder, self.decoder = downsampler(setup, LATENT), Generator(setup)
        self.critic = downsampler(setup, 1, normed=False)

    def forward(self, x: Tensor) -> Tensor:
        return self.network(x)

    def encode(self, x: Tensor) -> Tensor:
        """A latent of unit length."""
        return functional.normalize(self.encoder(x))

    def learn(self, x: Tensor, y: Tensor) -> None:
        super().learn(x, y)
        self._learn_autoencoder(x, y)
        settle_batch_norm(self.network, x, self.recipe)
        self.eval()
        seeds = x[torch.randperm(len(x))[: len(x) // self.setup.classes]]
        fakes = torch.cat([self.counterfactuals(batch) for batch in seeds.split(256)])
        self.train()
        x = torch.cat([x, fakes])
        y = torch.cat([y, y.new_full((len(fakes),), self.setup.classes)])
        optimiser = self.optimiser()
        for _ in self.recipe.schedule(optimiser):
            for batch in self.batches(x, y):
                descend(optimiser, self.open_loss, *batch)
        settle_batch_norm(self.network, x, self.recipe)

    def settle(self, x: Tensor) -> None:
        """`learn` has measured the statistics, on the counterfactuals too."""
        self.eval()

    def counterfactuals(self, x: Tensor) -> Tensor:
        """Move each burst's latent a little, towards where no class claims it."""
        latent = start = self.encode(x).detach()
        for _ in range(_SEARCH_STEPS):
            latent = latent.detach().requires_grad_()
            claimed = _with_unknown(self(self.decoder(latent))).logsumexp(dim=1)
            (slope,) = torch.autograd.grad((latent - start).square().sum() + claimed.sum(), latent)
            latent = functional.normalize(latent - _SEARCH_RATE * slope)
        return self.decoder(latent).detach()

    def open_loss(self, x: Tensor, y: Tensor) -> Tensor:
        """Cross-entropy with one more class, whose logit is 0."""
        return functional.cross_entropy(_with_unknown(self(x)), y)

    def decide(self, x: Tensor) -> Decision:
        """The score is the log-odds of being known, which ranks as that chance does."""
        logits = self(x)
        score = logits.logsumexp(dim=1)
        return Decision(logits.argmax(dim=1), score, accepted=score > 0)

    def _learn_autoencoder(self, x: Tensor, y: Tensor) -> None:
        coding = dcgan_optimiser([*self.encoder.parameters(), *self.decoder.parameters()])
        judging = dcgan_optimiser(self.critic.parameters())
        for _ in range(self.recipe.epochs):
            for real, _labels in self.batches(x, y):
                rebuilt = self.decoder(self.encode(real))
                descend(judging, self._critic_loss, real, rebuilt.detach())
                descend(coding, self._coding_loss, real, rebuilt)

    def _coding_loss(self, real: Tensor, rebuilt: Tensor) -> Tensor:
        return functional.l1_loss(rebuilt, real) - 0.01 * self.critic(rebuilt).mean()

    def _critic_loss(self, real: Tensor, rebuilt: Tensor) -> Tensor:
        between = torch.lerp(real, rebuilt, torch.rand_like(real[:, :1, :1])).requires_grad_()
        (slope,) = torch.autograd.grad(self.critic(between).sum(), between, create_graph=True)
        penalty = (slope.flatten(1).norm(dim=1) - 1).square().mean()
        return (self.critic(rebuilt) - self.critic(real)).mean() + _GRADIENT_PENALTY * penalty


def _with_unknown(logits: Tensor) -> Tensor:
    return functional.pad(logits, (0, 1))
