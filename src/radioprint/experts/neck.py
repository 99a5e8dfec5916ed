"""Embeddings by random Fourier features (Rahimi and Recht, 2007).

The cosine of two embeddings falls like a Gaussian of the distance between their vectors, wherever
they lie, so devices enrolled later get fingerprints of their own. Further out it is noise, which
differs from expert to expert, so that votes on a stranger have nothing in common.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from radioprint.experts.variation import Variation
from radioprint.moments import discriminant_axes

_WAVES = 16
"""Each gives a sine and a cosine channel."""
_SETS = 4
"""Of such waves. The first makes the channels; ``--growth csil`` builds on all."""
_REACH = 1.5
"""The Gaussian's width, in standard deviations of one device's bursts."""


def neck_tensors(
    variation: Variation, missing: np.ndarray, feature_count: int, seeds: Sequence[int]
) -> dict[str, np.ndarray]:
    """The weights of all necks; `missing` is the share of bursts that lack each column."""
    size, experts = len(variation.centre), len(seeds)
    learned = np.arange(feature_count, size).reshape(experts, (size - feature_count) // experts)
    columns = np.hstack([np.tile(np.arange(feature_count), (experts, 1)), learned])
    # A gap is filled with the mean, which misses the device by as much as devices differ.
    within = variation.within + np.diag(missing * np.diag(variation.between))
    scale = np.where(missing < 1, np.diag(within) ** -0.5, 0.0)
    between, within = (each * np.outer(scale, scale) for each in (variation.between, within))
    frequencies = [
        _frequencies(between[np.ix_(own, own)], within[np.ix_(own, own)], seed)
        for own, seed in zip(columns, seeds, strict=True)
    ]
    weights = {
        "centre": variation.centre,
        "scale": scale,
        "frequencies": np.repeat(frequencies, 2, axis=2),
        "phases": np.tile([0, np.pi / 2], (experts, 1, _SETS * _WAVES)),
        # CSIL's learning rate suits channels of this size.
        "channels": np.tile(np.eye(2 * _SETS * _WAVES, 2 * _WAVES), (experts, 1, 1)),
        "channel_bias": np.zeros((experts, 1, 2 * _WAVES)),
    }
    return {"columns": columns} | {name: each.astype(np.float32) for name, each in weights.items()}


def hidden_units(tensors: Mapping[str, np.ndarray], vectors: np.ndarray) -> np.ndarray:
    """What the zero-bias layer reads: float32 (experts, vectors, units)."""
    own = ((vectors - tensors["centre"]) * tensors["scale"])[:, tensors["columns"]]
    angles = own.swapaxes(0, 1).astype(np.float32) @ tensors["frequencies"]
    return np.sin(angles + tensors["phases"])


def _frequencies(between: np.ndarray, within: np.ndarray, seed: int) -> np.ndarray:
    """(columns, waves), on axes that count by how much of their variance is the device's."""
    axes, ratios = discriminant_axes(between, within)
    share = (ratios + 1e-6) / (ratios + 1)
    # Orthogonal waves keep short distances exact (Yu et al., 2016).
    drawn = np.random.default_rng([seed, 1]).standard_normal((_SETS, len(ratios), _WAVES))
    left, _, right = np.linalg.svd(drawn, full_matrices=False)
    waves = np.hstack(left @ right) * np.sqrt(max(_WAVES, len(ratios)))
    return axes * np.sqrt(share / share.sum()) @ waves / _REACH
