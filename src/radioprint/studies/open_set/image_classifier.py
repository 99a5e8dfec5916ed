"""The image classifier whose confidence on unknown classes the paper sets beside RF."""

from itertools import pairwise

import numpy as np
import torch
from torch import nn

from radioprint.experts.recipe import Recipe, train_experts
from radioprint.studies.job import Result
from radioprint.studies.open_set.images import Images
from radioprint.studies.tensors import in_batches

_KNOWN_SHARE = 0.6


def run_images(images: Images, recipe: Recipe, seed: int, hardware: str) -> Result:
    """Train on the first classes; the result is the confidence on known and unknown images."""
    pixels = images.pixels.astype(np.float32)
    pixels = (pixels - pixels.mean()) / (pixels.std() or 1)
    classes = round(_KNOWN_SHARE * (images.labels.max() + 1))
    known = images.labels < classes
    train = known & (np.cumsum(known) <= 0.8 * known.sum())
    (network,) = train_experts(
        lambda: _network(pixels.shape[1], classes),
        pixels[train],
        images.labels[train],
        [seed],
        recipe=recipe,
        hardware=hardware,
    )
    logits = in_batches(network, torch.from_numpy(pixels[~train]))
    confidence = logits.double().softmax(dim=1).amax(dim=1).numpy()
    tested = known[~train]
    return {"name": images.name, "known": confidence[tested], "unknown": confidence[~tested]}


def _network(channels: int, classes: int) -> nn.Module:
    layers: list[nn.Module] = []
    for (incoming, outgoing), stride in zip(
        pairwise((channels, 16, 32, 64)), (1, 2, 2), strict=True
    ):
        layers += [nn.Conv2d(incoming, outgoing, 3, stride, 1), nn.BatchNorm2d(outgoing), nn.ReLU()]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(2), nn.Flatten(), nn.Linear(256, classes))
