"""OpenMatch: one-against-all heads, kept consistent between views of unlabelled bursts."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from radioprint.studies.open_set.method import Decision, Method, Setup, descend

_INLIER = 0.5
_LARGEST_SHIFT = 4
_WEAK_NOISE, _STRONG_NOISE = 0.03, 0.2


class OpenMatch(Method):
    """The original also learns from unlabelled strangers, which the study shows to no method."""

    name = "OpenMatch (no outliers)"
    slowness = 3

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.backbone = setup.new_backbone()
        self.closed = nn.Linear(self.backbone.width, setup.classes)
        self.open = nn.Linear(self.backbone.width, 2 * setup.classes, bias=False)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The logits, and the log chances of outlier and inlier, (bursts, 2, classes)."""
        features = self.backbone(x)
        return self.closed(features), self.open(features).unflatten(1, (2, -1)).log_softmax(dim=1)

    def loss(self, x: Tensor, y: Tensor, fixmatch: bool = False) -> Tensor:
        """The batch also serves, without its labels, as the unlabelled data."""
        views = [x, self._weak(x), self._weak(x)]
        if fixmatch:
            views.append(self._weak(x) + _STRONG_NOISE * torch.randn_like(x))
        logits, pairs = (output.chunk(len(views)) for output in self(torch.cat(views)))
        loss = labelled_loss(logits[0], pairs[0], y) + unlabelled_loss(pairs[1], pairs[2])
        return loss + fixmatch_loss(logits[1], pairs[1], logits[3]) if fixmatch else loss

    def learn(self, x: Tensor, y: Tensor) -> None:
        optimiser = self.optimiser()
        for epoch in self.recipe.schedule(optimiser):
            for batch in self.batches(x, y):
                descend(optimiser, self.loss, *batch, 2 * epoch >= self.recipe.epochs)

    def decide(self, x: Tensor) -> Decision:
        return inlier_decision(*self(x))

    def _weak(self, x: Tensor) -> Tensor:
        if not self.setup.is_waveform:
            return x + _WEAK_NOISE * torch.randn_like(x)
        return x.roll(int(torch.randint(-_LARGEST_SHIFT, _LARGEST_SHIFT + 1, ())), dims=-1)


def inlier_decision(logits: Tensor, pairs: Tensor) -> Decision:
    """The closed head names a class, and that class's own head says whether to believe it."""
    label = logits.argmax(dim=1)
    score = pairs.double().softmax(dim=1)[:, 1].gather(1, label[:, None])[:, 0]
    return Decision(label, score, accepted=score > _INLIER)


def labelled_loss(logits: Tensor, pairs: Tensor, y: Tensor) -> Tensor:
    """Be an inlier of the true class, and an outlier of the hardest other one."""
    hardest = (-pairs[:, 0]).scatter(1, y[:, None], 0).amax(dim=1).mean()
    return functional.cross_entropy(logits, y) + functional.nll_loss(pairs[:, 1], y) + hardest


def unlabelled_loss(first: Tensor, second: Tensor) -> Tensor:
    """Be decisive, and say the same of both views."""
    both = torch.cat([first, second])
    entropy = -(both.exp() * both).sum(dim=1).mean()
    return 0.1 * entropy + 0.5 * (first.exp() - second.exp()).square().sum(dim=(1, 2)).mean()


def fixmatch_loss(weak_logits: Tensor, weak_pairs: Tensor, strong_logits: Tensor) -> Tensor:
    """Give an inlier's strong view the label of its weak view."""
    label, score, _ = inlier_decision(weak_logits.detach(), weak_pairs.detach())
    inlier = score > _INLIER
    return (functional.cross_entropy(strong_logits, label, reduction="none") * inlier).mean()
