"""What a method that trains the shared backbone must provide."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from radioprint.experts.backbones import Backbone, build_backbone, normed_conv
from radioprint.experts.hardware import mixed_precision
from radioprint.experts.recipe import Recipe, settle_batch_norm
from radioprint.studies.tensors import TEST_BATCH

_DENSE_WIDTHS = (128, 128, 64)


class Decision(NamedTuple):
    """One entry a burst. A higher score is more surely known."""

    label: Tensor
    score: Tensor
    accepted: Tensor | None = None
    """By the method's own threshold, if it has one."""


@dataclass(frozen=True)
class Setup:
    """What all the methods of a study share."""

    classes: int
    shape: tuple[int, int]
    """Of one input: (2, samples) for IQ, or (values, 1) for a front end's measurements."""
    backbone: str
    recipe: Recipe

    @property
    def is_waveform(self) -> bool:
        """Whether inputs run along time."""
        return self.shape[1] > 1

    @property
    def is_compact(self) -> bool:
        """Whether a method's further networks should be small, to match the backbone."""
        return self.backbone == "compact"

    def new_backbone(self) -> Backbone:
        """The named backbone for IQ, and three dense layers for measurements."""
        if self.is_waveform:
            return build_backbone(self.backbone, self.shape[0])
        layers = zip((self.shape[0], *_DENSE_WIDTHS), _DENSE_WIDTHS, strict=False)
        stages = [nn.Sequential(*normed_conv(*widths, 1), nn.ReLU()) for widths in layers]
        return Backbone(stages, _DENSE_WIDTHS)


class Method(nn.Module):
    """A network from inputs x to logits. Unless overridden: cross-entropy, then maximum softmax."""

    name: ClassVar[str]
    slowness: ClassVar[int] = 1
    """Multiplies the epochs of an annealed recipe, for a method that needs longer to converge."""

    def __init__(self, setup: Setup) -> None:
        super().__init__()
        self.setup, self.recipe = setup, setup.recipe
        if self.recipe.annealed:
            self.recipe = replace(self.recipe, epochs=self.slowness * self.recipe.epochs)

    def loss(self, x: Tensor, y: Tensor) -> Tensor:
        """The training loss of a batch with labels y."""
        return functional.cross_entropy(self(x), y)

    def decide(self, x: Tensor) -> Decision:
        """Label and score a batch."""
        return highest(self(x).double().softmax(dim=1))

    def calibrate(self, x: Tensor, y: Tensor) -> None:
        """Take what `decide` needs from the whole training set, once the network is trained."""

    def optimiser(self) -> torch.optim.Optimizer:
        """What `learn` descends with."""
        return self.recipe.optimiser(self.parameters())

    def own_rate(self, original: float) -> float:
        """A method's own learning rate, raised as much as the study's is over the paper's."""
        return original * self.recipe.learning_rate / Recipe.learning_rate

    def learn(self, x: Tensor, y: Tensor) -> None:
        """Train the network on the whole training set."""
        optimiser = self.optimiser()
        for _ in self.recipe.schedule(optimiser):
            self.plain_pass(x, y, optimiser)

    def plain_pass(self, x: Tensor, y: Tensor, optimiser: torch.optim.Optimizer) -> None:
        """One epoch of descending `loss`."""
        for batch in self.batches(x, y):
            descend(optimiser, self.loss, *batch)

    def batches(self, x: Tensor, y: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
        """One shuffled epoch."""
        return ((x[rows], y[rows]) for rows in self.recipe.batches(len(x)))

    def fit(self, x: Tensor, y: Tensor) -> None:
        """Learn, then calibrate."""
        self.train()
        self.learn(x, y)
        self.settle(x)
        with torch.no_grad():
            self.calibrate(x, y)

    def settle(self, x: Tensor) -> None:
        """Go from training to evaluation."""
        settle_batch_norm(self, x, self.recipe)
        self.eval()

    @torch.no_grad()
    def predict(self, x: Tensor) -> Decision:
        """`decide` on any number of inputs."""
        label, score, accepted = zip(*map(self.decide, x.split(TEST_BATCH)), strict=True)
        joined = None if accepted[0] is None else torch.cat(accepted)
        return Decision(torch.cat(label), torch.cat(score), joined)


def highest(scores: Tensor) -> Decision:
    """Name the class with the highest of `scores` (bursts, classes), and score by it."""
    score, label = scores.max(dim=1)
    return Decision(label, score)


def descend(optimiser: torch.optim.Optimizer, loss: Callable[..., Tensor], *given: Any) -> None:
    """Take one step down ``loss(*given)``, in mixed precision on a GPU."""
    with mixed_precision(optimiser.param_groups[0]["params"][0].device.type):
        value = loss(*given)
    optimiser.zero_grad()
    value.backward()
    optimiser.step()
