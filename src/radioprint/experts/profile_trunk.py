"""Learned features from a residual in which every position has a fixed meaning."""

from collections.abc import Sequence

import numpy as np

from radioprint.experts.graphs import trunk_graph
from radioprint.experts.training_set import TrainingSet
from radioprint.experts.variation import Variation
from radioprint.moments import discriminant_axes, gaussian_rows, second_moment

LEARNED = 8
"""Learned features of each expert."""
_VIRTUAL_FLEET = 24
_VIRTUAL_EXAMPLES = 256


def train_profile(
    data: TrainingSet, seeds: Sequence[int], rng: np.random.Generator
) -> tuple[tuple[bytes, ...], np.ndarray]:
    """One graph for all experts, and the residuals of some virtual devices.

    Each expert is a linear discriminant analysis of a virtual fleet that it draws for itself, so
    the experts share the strongest axes and divide the weaker ones among them.
    """
    residual = data.bursts.residual
    spread = _smooth_differences(residual.std(axis=0))
    echoes = second_moment(data.echoed.residual - data.plain.residual)
    variation = Variation.of(residual, data, drift=echoes, spread=spread)
    axes, ratios = discriminant_axes(variation.between, variation.within)
    weights = np.hstack([axes @ _own_axes(ratios, np.random.default_rng(seed)) for seed in seeds])
    virtual = variation.centre + gaussian_rows(spread, _VIRTUAL_EXAMPLES, rng)
    return (trunk_graph(variation.centre, weights),), virtual


def _own_axes(ratios: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The principal axes of a fleet drawn with these variances, as columns."""
    fleet = rng.standard_normal((_VIRTUAL_FLEET, len(ratios))) * np.sqrt(ratios)
    return np.linalg.svd(fleet, full_matrices=False).Vh[:LEARNED].T


def _smooth_differences(scale: np.ndarray) -> np.ndarray:
    """A prior on how radios' residuals differ: gently from one position to the next."""
    position = np.arange(len(scale))
    return 0.05 * np.outer(scale, scale) * np.exp(-np.abs(position - position[:, None]) / 4)
