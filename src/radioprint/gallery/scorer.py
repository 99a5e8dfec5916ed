"""Comparing evidence with the enrolled devices."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np

from radioprint.experts.ensemble import Experts, unit
from radioprint.experts.votes import tally
from radioprint.gallery.evidence import Evidence
from radioprint.gallery.population import CARRIER, LEARNED, Population
from radioprint.gallery.records import Device, Summary

VOTES = LEARNED + 1
"""The last part of the evidence: the share of the experts that vote for a device."""

SHORTLIST = 4
# Student's t forgives one feature that has jumped. Drift has heavier tails than noise.
_CARRIER_DEGREES, _OTHER_DEGREES = 4.0, 12.0
_CELLS_PER_STEP = 1 << 21


@dataclass(frozen=True)
class Comparison:
    """Each row of evidence against its candidates: the likeliest devices, then any claimed one."""

    candidates: np.ndarray
    """(rows, candidates): device numbers; -1 where there is none."""
    parts: np.ndarray
    """(rows, candidates, 4): a log-likelihood ratio for each part, then the share of votes."""
    voted: np.ndarray
    """The device with the most votes."""
    agreement: np.ndarray
    entropy: np.ndarray

    def scores(self, weights: np.ndarray) -> np.ndarray:
        """(rows, candidates): the fused scores."""
        return np.where(self.candidates >= 0, self.parts @ weights, -np.inf)


@dataclass(frozen=True)
class Scorer:
    """The enrolled devices as the population model and the experts see them."""

    population: Population
    experts: Experts
    feature_count: int
    centres: np.ndarray
    """(devices, axes)."""
    uncertainty: np.ndarray
    """The variance of `centres`."""
    fingerprints: np.ndarray
    """(experts, devices, channels), of unit length."""

    @classmethod
    def of(
        cls,
        population: Population,
        experts: Experts,
        feature_count: int,
        devices: Sequence[Device],
        histories: Sequence[Sequence[Summary]],
    ) -> Self:
        """Place each device by the sittings in its history."""
        centres, uncertainty = population.locate(histories)
        means = np.array([sum(each.mean for each in past) / len(past) for past in histories])
        fingerprints = experts.embed(means, feature_count).copy()
        for number, device in enumerate(devices):
            if (trained := device.tensors.get("fingerprint")) is not None:
                fingerprints[:, number] = 0
                fingerprints[:, number, : trained.shape[1]] = unit(trained)
        placed = centres.astype(np.float32), uncertainty.astype(np.float32)
        return cls(population, experts, feature_count, *placed, fingerprints)

    def compare(
        self, evidence: Evidence, claimed: np.ndarray, absent: np.ndarray | None = None
    ) -> Comparison:
        """Score each row. `claimed` holds a device or -1; `absent`, one to treat as a stranger."""
        step = int(np.clip(_CELLS_PER_STEP // self.fingerprints[..., 0].size, 64, 1024))
        slices = [slice(first, first + step) for first in range(0, len(evidence) or 1, step)]
        steps = [
            self._compare(evidence[rows], claimed[rows], None if absent is None else absent[rows])
            for rows in slices
        ]
        columns = ([getattr(each, f.name) for each in steps] for f in fields(Comparison))
        return Comparison(*map(np.concatenate, columns))

    def place(self, evidence: Evidence) -> tuple[np.ndarray, np.ndarray]:
        """Each row's point on the axes, and the variance that drift and noise give it."""
        model = self.population
        variance = model.drift + model.noise_variance(evidence.noise, evidence.bursts)
        return model.project(evidence.vectors).astype(np.float32), variance.astype(np.float32)

    def shortlist(
        self, points: np.ndarray, variance: np.ndarray, count: int, absent: np.ndarray | None = None
    ) -> np.ndarray:
        """(rows, count): the nearest devices by a quick Gaussian measure, in no order."""
        weight = 1 / (variance + self._usual_uncertainty)
        distance = np.hstack([weight, -2 * weight * points]) @ self._centre_powers
        if absent is not None:
            distance[np.arange(len(points)), absent] = np.inf
        if count >= len(self.centres):
            nearest = np.broadcast_to(np.arange(len(self.centres)), distance.shape)
        else:
            nearest = np.argpartition(distance, count, axis=1)[:, :count]
        return nearest if absent is None else np.where(nearest == absent[:, None], -1, nearest)

    def log_ratios(
        self, points: np.ndarray, variance: np.ndarray, candidates: np.ndarray
    ) -> np.ndarray:
        """(rows, candidates, 3): for each part, how much likelier that device is than any other."""
        offset = points[:, None] - self.centres[candidates]
        own = self._log_density(offset, variance[:, None] + self.uncertainty[candidates])
        anyone = self._log_density(points, variance + self.population.between.astype(np.float32))
        return (own - anyone[:, None]) @ self._membership

    def _compare(
        self, evidence: Evidence, claimed: np.ndarray, absent: np.ndarray | None
    ) -> Comparison:
        votes, strength = self._vote(evidence.vectors, absent)
        result = tally(votes, strength)
        points, variance = self.place(evidence)
        nearest = self.shortlist(points, variance, SHORTLIST, absent)
        # Where one feature has jumped, the quick measure can miss the device that the experts see.
        voted = np.where((nearest == result.label[:, None]).any(axis=1), -1, result.label)
        if absent is not None:
            voted[voted == absent] = -1
        candidates = np.column_stack([nearest, voted, claimed])
        share = (votes[:, None, :] == candidates[..., None]).mean(axis=2, keepdims=True)
        parts = np.concatenate([self.log_ratios(points, variance, candidates), share], axis=2)
        return Comparison(candidates, parts, result.label, result.agreement, result.entropy)

    def _vote(
        self, vectors: np.ndarray, absent: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        cosines = self.experts.embed(vectors, self.feature_count) @ self._fingerprint_columns
        if absent is not None:
            cosines[:, np.arange(len(vectors)), absent] = -2
        votes = cosines.argmax(axis=2)
        return votes.T, np.take_along_axis(cosines, votes[..., None], axis=2)[..., 0].T

    def _log_density(self, offset: np.ndarray, variance: np.ndarray) -> np.ndarray:
        degrees = self.degrees
        tail = np.log(1 + offset * offset / (variance * degrees))
        return -0.5 * (np.log(variance) + (degrees + 1) * tail)

    @cached_property
    def degrees(self) -> np.ndarray:
        """Of Student's t on each axis."""
        carrier = self.population.part == CARRIER
        return np.where(carrier, _CARRIER_DEGREES, _OTHER_DEGREES).astype(np.float32)

    @cached_property
    def _membership(self) -> np.ndarray:
        return np.eye(VOTES, dtype=np.float32)[self.population.part]

    @cached_property
    def _usual_uncertainty(self) -> np.ndarray:
        return self.uncertainty.mean(axis=0)

    @cached_property
    def _centre_powers(self) -> np.ndarray:
        return np.vstack([self.centres.T**2, self.centres.T])

    @cached_property
    def _fingerprint_columns(self) -> np.ndarray:
        return np.ascontiguousarray(self.fingerprints.transpose(0, 2, 1))
