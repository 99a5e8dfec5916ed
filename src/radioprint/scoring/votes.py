"""The experts' vote, with somewhere else to go than the enrolled devices."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from radioprint.experts import Experts, Tally, tally

VIRTUAL_DEVICES = 30
"""Each expert's own further candidates. Experts that prefer theirs cannot agree."""


@dataclass(frozen=True)
class Voters:
    """Experts, and where their inputs lie in a vector."""

    experts: Experts
    columns: np.ndarray
    features: int
    """How many of those columns are measured features."""

    def embed(self, vectors: np.ndarray) -> np.ndarray:
        """(experts, vectors, channels)."""
        return self.experts.embed(vectors[:, self.columns].astype(np.float32), self.features)


@dataclass(frozen=True)
class Ballot:
    """Each expert's candidates: the enrolled devices, then virtual ones."""

    fingerprints: np.ndarray
    """(experts, candidates, channels), of unit length."""
    devices: int

    @classmethod
    def of(
        cls,
        voters: Voters,
        means: np.ndarray,
        tensors: Sequence[Mapping[str, np.ndarray]],
        virtual: np.ndarray,
    ) -> Self:
        """`virtual` holds `VIRTUAL_DEVICES` vectors for each expert."""
        experts, inputs = voters.experts, means[:, voters.columns].astype(np.float32)
        fingerprints = experts.fingerprints(inputs, tensors, voters.features)
        if experts.neck:  # without one, the experts are the paper's, with their own heads
            drawn = voters.embed(virtual).reshape(experts.count, experts.count, VIRTUAL_DEVICES, -1)
            fingerprints = np.hstack([fingerprints, np.einsum("eevc->evc", drawn)])
        return cls(fingerprints, len(means))

    def vote(self, embeddings: np.ndarray) -> tuple[Tally, np.ndarray]:
        """The tally, whose winner is always enrolled, and (rows, experts) of whom each chose."""
        cosines = embeddings @ self._columns
        choice = cosines.argmax(axis=2)
        strength = np.take_along_axis(cosines, choice[..., None], axis=2)[..., 0]
        virtual = self.fingerprints[:, self.devices :] @ embeddings.transpose(0, 2, 1)
        elsewhere = virtual.max(axis=1, initial=-2) > strength
        votes = np.where(elsewhere, self.devices + np.arange(len(choice))[:, None], choice).T
        counted = tally(votes, strength.T)
        winner = counted.label
        if (lost := winner >= self.devices).any():
            winner[lost] = tally(choice.T[lost], strength.T[lost]).label
        return counted, votes

    @cached_property
    def _columns(self) -> np.ndarray:
        return np.ascontiguousarray(self.fingerprints[:, : self.devices].transpose(0, 2, 1))
