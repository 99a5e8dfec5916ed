"""Elastic weight consolidation: how much each fingerprint entry matters to the stage that ends."""

from dataclasses import replace
from typing import Literal

import torch
from torch import Tensor
from torch.nn.functional import normalize, one_hot

from radioprint.experts.backbones import cosines
from radioprint.experts.csil.heads import Heads

Fisher = Literal["exponential", "per-sample"]


def consolidated(
    heads: Heads, hidden: Tensor, labels: Tensor, *, scale: float, fisher: Fisher = "exponential"
) -> Heads:
    """Record importances now, so that the stage's bursts need not be kept.

    ``exponential`` is the authors' exp(g^2), where g is the gradient of the mean log output over
    all classes. It is close to 1 everywhere, so it pulls evenly towards the old fingerprints.
    ``per-sample`` is the usual empirical Fisher information. An entry keeps the highest importance
    that any stage gave it.
    """
    measure = _exponential if fisher == "exponential" else _per_sample
    importance = measure(heads.channels(hidden), heads.fingerprints, labels, scale)
    return replace(heads, importance=torch.maximum(heads.importance, importance))


def consolidation_loss(fingerprints: Tensor, anchor: Heads) -> Tensor:
    """Half the importance-weighted squared distance from `anchor`, summed over the experts."""
    return (anchor.importance * (fingerprints - anchor.fingerprints).square()).sum() / 2


def _exponential(channels: Tensor, fingerprints: Tensor, labels: Tensor, scale: float) -> Tensor:
    def mean_log_output(rows: Tensor) -> Tensor:
        # The authors first subtract the least output, which can make exp(g^2) overflow.
        return (scale * cosines(channels, rows)).log_softmax(dim=-1).mean(dim=(1, 2)).sum()

    return torch.func.grad(mean_log_output)(fingerprints).square().exp()


def _per_sample(channels: Tensor, fingerprints: Tensor, labels: Tensor, scale: float) -> Tensor:
    """A burst's gradient at row w is scale * error * (y - cos * u) / |w|, for unit y and u."""
    y, u = normalize(channels, dim=-1), normalize(fingerprints, dim=-1)
    cos = y @ u.mT
    error = one_hot(labels, u.shape[1]) - (scale * cos).softmax(dim=-1)
    weight, cos = error.square().mT / len(labels), cos.mT
    squares = (
        weight @ y.square()
        - 2 * u * ((weight * cos) @ y)
        + u.square() * (weight * cos.square()).sum(dim=-1, keepdim=True)
    )
    return scale**2 * squares / fingerprints.square().sum(dim=-1, keepdim=True)
