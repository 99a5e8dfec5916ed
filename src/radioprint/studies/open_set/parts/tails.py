"""Extreme-value fits to the largest distances seen in training."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from scipy import stats
from torch import Tensor

_LEAST_SPREAD = 1e-6
_STEEP = 1e3


@dataclass(frozen=True)
class Weibulls:
    """One Weibull distribution a class, with its location at 0."""

    shape: Tensor
    scale: Tensor

    @classmethod
    def fit(cls, distances: list[Tensor], tail: int) -> Self:
        """Fit the `tail` largest of each class's distances."""
        fits = [_weibull(np.sort(each.double().cpu().numpy())[-tail:]) for each in distances]
        return cls(*torch.tensor(fits, dtype=torch.float64, device=distances[0].device).T)

    def cdf(self, distances: Tensor) -> Tensor:
        """`distances` is (bursts, classes)."""
        return -torch.expm1(-((distances.clamp_min(0) / self.scale) ** self.shape))


def pareto_median(values: Tensor, share: float, least: int = 5) -> float:
    """Where a generalised Pareto fit to the top `share` of `values` survives with chance 1/2."""
    top = np.sort(values.double().cpu().numpy())[-max(least, round(share * len(values))) - 1 :]
    start, reach = top[0], top[-1] - top[0]
    if not reach >= _LEAST_SPREAD:
        return float(top[-1])
    fit = stats.genpareto.fit((top[1:] - start) / reach, floc=0)
    return float(start + reach * stats.genpareto.median(*fit))


def _weibull(tail: np.ndarray) -> tuple[float, float]:
    tail = tail.clip(min=_LEAST_SPREAD)
    if not np.ptp(tail) >= _LEAST_SPREAD:
        return _STEEP, tail[-1]
    shape, _, scale = stats.weibull_min.fit(tail / tail[-1], floc=0)
    return shape, scale * tail[-1]
