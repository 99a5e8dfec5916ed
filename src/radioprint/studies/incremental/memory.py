"""What a growing network can keep of old devices in place of their bursts."""

import torch
from torch import Tensor, nn

from radioprint.studies.tensors import class_means

_RANK = 256
_LEAST_VARIANCE = 0.1
"""As a share of the mean one, so that a unit that is nearly always off gets no great weight."""


class ClassMeans:
    """Each class's mean on the locked hidden units, which tells its mean on any later channel."""

    def __init__(self, like: Tensor) -> None:
        """With no class yet, for rows as wide as those of `like`."""
        self.means = like[:0]

    def add(self, hidden: Tensor, labels: Tensor) -> Tensor:
        """Take in a stage's classes, and return its bursts' deviations from their means."""
        own = labels - len(self.means)
        self.means = torch.cat([self.means, class_means(hidden, own, int(own.max()) + 1)])
        return hidden - self.means[labels]

    def pseudo_bursts(self, deviations: Tensor, classes: int, count: int) -> tuple[Tensor, Tensor]:
        """Bursts of the first `classes`, made of their means and of newer bursts' deviations."""
        labels = torch.arange(count, device=deviations.device) % classes
        return deviations[torch.randint(len(deviations), (count,))] + self.means[labels], labels


class Scatter:
    """The covariance within classes: its strongest axes, and an even floor under the rest.

    The whole of it would take a gigabyte. Each unit is scaled by its spread in the first stage.
    """

    def __init__(self, deviations: Tensor) -> None:
        variance = deviations.square().mean(dim=0)
        self.scale = (variance + _LEAST_VARIANCE * variance.mean()).sqrt()
        self.lengths, self.axes = variance[:0], deviations[:0].clone()

    def add(self, deviations: Tensor) -> None:
        """Merge a stage's deviations into the axes."""
        rows = torch.cat([self.lengths[:, None] * self.axes, deviations / self.scale])
        rank = min(_RANK, max(len(self.lengths), len(deviations) // 4))
        _, self.lengths, columns = torch.svd_lowrank(rows, rank, niter=1)
        self.axes = columns.T

    def discriminant(self, means: Tensor, channels: Tensor | None = None) -> nn.Linear:
        """LDA between the class `means`, on the hidden units or on their `channels` alone."""
        centre, variances = means.mean(dim=0), self.lengths.square()
        offsets, floor = (means - centre) / self.scale, variances[-1]
        if channels is None:
            weight = offsets - (offsets @ self.axes.T * (1 - floor / variances)) @ self.axes
        else:
            basis = torch.linalg.qr((channels * self.scale).T).Q
            spread = (variances - floor).sqrt()[:, None] * (self.axes @ basis)
            covariance = spread.T @ spread / floor + torch.eye(basis.shape[1], device=basis.device)
            weight = torch.linalg.solve(covariance, (offsets @ basis).T).T @ basis.T
        layer = nn.Linear(len(centre), len(means), device=weight.device).requires_grad_(False)
        layer.weight.copy_(weight / self.scale)
        layer.bias.copy_(-(weight * offsets).sum(dim=1) / 2 - layer.weight @ centre)
        return layer
