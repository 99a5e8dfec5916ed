"""Teaching the compact experts on an endless supply of virtual devices."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from radioprint import progress
from radioprint.experts.hardware import one_thread
from radioprint.experts.variation import Variation, gaussian_rows

_POOL = 4096
_DEVICES_PER_STEP = 96
_TWIN_DISTANCE = 5.0  # standard deviations of one device's bursts


class VirtualDevices:
    """Perturbed copies of the real devices, each heard twice.

    Once as an enrollment shows it, and once as a later burst: with new drift and channel, the
    noise of a real burst, and more noise on top. Every expert draws its own.
    """

    def __init__(
        self, variation: Variation, seeds: Sequence[int], columns: np.ndarray, device: str
    ) -> None:
        """`variation` is whitened; `columns` (experts, inputs) says which each expert reads."""
        pools = [
            _pools(variation, own, np.random.default_rng(seed))
            for seed, own in zip(seeds, columns, strict=True)
        ]
        self._pools = torch.as_tensor(np.array(pools), dtype=torch.float32, device=device)
        self._rngs = [np.random.default_rng([seed, 1]) for seed in seeds]

    def draw(self) -> tuple[Tensor, Tensor]:
        """Enrollments and later bursts, both (experts, devices, inputs), in matching order."""
        shape = (5, _DEVICES_PER_STEP)
        rows = torch.as_tensor(np.array([rng.integers(_POOL, size=shape) for rng in self._rngs]))
        experts, pools = torch.arange(len(rows))[:, None, None], torch.tensor([0, 1, 2, 2, 3])
        centre, twin, drift, later_drift, noise = self._pools[experts, pools[:, None], rows].unbind(
            1
        )
        # Close pairs keep the lesson hard however well the fleet separates.
        pairs = _DEVICES_PER_STEP // 4
        centre[:, :pairs] = centre[:, pairs : 2 * pairs] + twin[:, :pairs]
        return centre + 0.7 * drift, centre + later_drift + noise


@one_thread()
def teach(
    network: nn.Module,
    logits_of: Callable[[Tensor, Tensor], Tensor],
    lessons: VirtualDevices,
    steps: int,
) -> None:
    """Train until each later burst picks its own enrollment; experts share no gradient."""
    optimiser = torch.optim.Adam(network.parameters(), 3e-3, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1.0, 0.05, steps)
    for _ in progress.track(range(steps), "Training the experts", steps):
        own = logits_of(*lessons.draw()).log_softmax(dim=2).diagonal(dim1=1, dim2=2)
        optimiser.zero_grad()
        (-own.mean(dim=1).sum()).backward()
        optimiser.step()
        schedule.step()


def _pools(variation: Variation, columns: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    def gaussian(covariance: np.ndarray) -> np.ndarray:
        return gaussian_rows(covariance[np.ix_(columns, columns)], _POOL, rng)

    def real(rows: np.ndarray) -> np.ndarray:
        return rows[np.ix_(rng.integers(len(rows), size=_POOL), columns)]

    centres = 0.7 * real(variation.centres) + 0.7 * gaussian(variation.between)
    twins = gaussian(variation.between)
    twins *= np.minimum(_TWIN_DISTANCE / (np.linalg.norm(twins, axis=1, keepdims=True) + 1e-9), 1)
    noise = 0.9 * real(variation.noise_rows) + rng.random((_POOL, 1)) * gaussian(variation.noise)
    return [centres, twins, gaussian(variation.drift), noise]
