"""OpenMax: logits far from their class's mean are moved to an extra logit for "unknown"."""

import torch
from torch import Tensor, nn

from radioprint.experts.backbones import cosines
from radioprint.studies.open_set.method import Decision, Method, Setup
from radioprint.studies.open_set.parts.tails import Weibulls
from radioprint.studies.tensors import in_batches

_TAIL = 20
_REVISED_RANKS = 10


class OpenMax(Method):
    name = "OpenMax"

    means: Tensor
    tails: Weibulls

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.backbone = setup.new_backbone()
        self.head = nn.Linear(self.backbone.width, setup.classes)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.backbone(x))

    def activations(self, x: Tensor) -> Tensor:
        """The vector in which distances are measured; it begins with the logits."""
        return self(x)

    def calibrate(self, x: Tensor, y: Tensor) -> None:
        vectors = in_batches(self.activations, x).double()
        right = vectors[:, : self.setup.classes].argmax(dim=1) == y
        members = [y == label for label in range(self.setup.classes)]
        # A class that the network never gets right still needs a mean.
        groups = [vectors[rows & right if (rows & right).any() else rows] for rows in members]
        self.means = torch.stack([group.mean(dim=0) for group in groups])
        own = [distances(*pair)[:, 0] for pair in zip(groups, self.means[:, None], strict=True)]
        self.tails = Weibulls.fit(own, _TAIL)

    def decide(self, x: Tensor) -> Decision:
        vectors = self.activations(x).double()
        logits = vectors[:, : self.setup.classes]
        chances = revised_softmax(logits, self.tails.cdf(distances(vectors, self.means)))
        score = chances[:, :-1].amax(dim=1)
        return Decision(logits.argmax(dim=1), score, accepted=score > chances[:, -1])


def distances(vectors: Tensor, means: Tensor) -> Tensor:
    """OpenMax's blend of Euclidean and cosine distance, (vectors, means)."""
    return torch.cdist(vectors, means) / 200 + 1 - cosines(vectors, means)


def revised_softmax(logits: Tensor, outlying: Tensor) -> Tensor:
    """The chance of each class, then of "unknown"; `outlying` is each class's Weibull CDF."""
    revised = min(_REVISED_RANKS, logits.shape[1])
    rank = logits.argsort(dim=1, descending=True).argsort(dim=1)
    moved = logits * outlying * (revised - rank).clamp_min(0) / revised
    return torch.cat([logits - moved, moved.sum(dim=1, keepdim=True)], dim=1).softmax(dim=1)
