"""Small operations on tensors that the studies share."""

from collections.abc import Callable

import torch
from torch import Tensor

TEST_BATCH = 512


@torch.no_grad()
def in_batches(network: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    """``network(x)`` for more inputs than fit in memory at once."""
    return torch.cat([network(batch) for batch in x.split(TEST_BATCH)])


def class_means(values: Tensor, y: Tensor, classes: int) -> Tensor:
    """The mean row of `values` for each class."""
    sums = values.new_zeros(classes, values.shape[1]).index_add(0, y, values)
    return sums / y.bincount(minlength=classes)[:, None]
