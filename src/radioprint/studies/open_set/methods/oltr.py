"""OLTR: a feature enriched from a memory of class centroids, and shrunk when far from them."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from radioprint.experts.backbones import CosineHead
from radioprint.studies.open_set.method import Decision, Method, Setup, descend
from radioprint.studies.open_set.parts.distance import squared_distances
from radioprint.studies.tensors import class_means, in_batches

_REACH = 10
_MARGIN = 10
_THRESHOLD = 0.1


class Oltr(Method):
    name = "OLTR"

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.backbone = setup.new_backbone().eval()
        _, width, positions = self.backbone.maps(torch.zeros(1, *setup.shape))[-1].shape
        self.attention = ModulatedAttention(width, positions)
        self.recall = nn.Linear(width, setup.classes)
        self.selector = nn.Linear(width, width)
        self.centroids = nn.Parameter(torch.zeros(setup.classes, width))
        self.head = CosineHead(width, setup.classes, scale=16)

    def embed(self, x: Tensor) -> Tensor:
        """The direct feature."""
        return self.attention(self.backbone.maps(x)[-1]).mean(dim=-1)

    def logits(self, direct: Tensor) -> Tensor:
        """Cosine logits of the meta-embedding, squashed by its length."""
        memory = self.recall(direct).softmax(dim=1) @ self.centroids
        nearest = torch.cdist(direct.float(), self.centroids).amin(dim=1, keepdim=True)
        meta = (direct + self.selector(direct).tanh() * memory) * _REACH / nearest.clamp_min(1e-6)
        length = meta.norm(dim=1, keepdim=True)
        return self.head(meta) * length / (1 + length)

    def forward(self, x: Tensor) -> Tensor:
        return self.logits(self.embed(x))

    def loss(self, x: Tensor, y: Tensor) -> Tensor:
        direct = self.embed(x)
        entropy = functional.cross_entropy(self.logits(direct), y)
        return entropy + 0.01 * centroid_loss(direct, self.centroids, y)

    def learn(self, x: Tensor, y: Tensor) -> None:
        self._learn_plain_classifier(x, y)
        self.settle(x)
        self.centroids.data = class_means(in_batches(self.backbone, x), y, self.setup.classes)
        self.train()
        optimiser, rarity = self.optimiser(), 1 / y.bincount()[y]
        for _ in self.recipe.schedule(optimiser):
            balanced = torch.multinomial(rarity, len(y), replacement=True)
            self.plain_pass(x[balanced], y[balanced], optimiser)

    def decide(self, x: Tensor) -> Decision:
        label, score, _ = super().decide(x)
        return Decision(label, score, accepted=score >= _THRESHOLD)

    def _learn_plain_classifier(self, x: Tensor, y: Tensor) -> None:
        """Stage one; its head goes on to recall the centroids."""
        plain = nn.Sequential(self.backbone, self.recall)
        optimiser = self.recipe.optimiser(plain.parameters())
        for _ in self.recipe.schedule(optimiser):
            for batch in self.batches(x, y):
                descend(optimiser, lambda x, y: functional.cross_entropy(plain(x), y), *batch)


def centroid_loss(direct: Tensor, centroids: Tensor, y: Tensor) -> Tensor:
    """Pull features to their own centroid, and push them from the others."""
    squared = squared_distances(direct, centroids)
    own = squared.gather(1, y[:, None])[:, 0]
    others = (squared.sum(dim=1) - own) / (len(centroids) - 1)
    return own.mean() / 2 + 0.01 * (_MARGIN - others.mean()).relu()


class ModulatedAttention(nn.Module):
    """Adds self-attention to a map, weighted by position. It starts as the identity."""

    def __init__(self, width: int, positions: int) -> None:
        super().__init__()
        self.project = nn.Linear(width, 3 * (width // 2))
        self.restore = nn.Linear(width // 2, width, bias=False)
        self.locate = nn.Linear(width * positions, positions)
        nn.init.zeros_(self.restore.weight)

    def forward(self, maps: Tensor) -> Tensor:
        query, key, value = self.project(maps.mT).chunk(3, dim=-1)
        context = functional.scaled_dot_product_attention(query, key, value, scale=1)
        weights = self.locate(maps.flatten(1)).softmax(dim=1)
        return maps + weights[:, None] * self.restore(context).mT
