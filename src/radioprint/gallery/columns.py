"""Matching what a front end measures today with what a gallery stored, by the features' names."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from radioprint import scoring
from radioprint.experts import Experts
from radioprint.gallery.records import Capture
from radioprint.scoring import Evidence, Priors, Summary, Voters
from radioprint.signals import CARRIER_OFFSET, CLOCK_MISMATCH, Bursts, Feature, FrontEnd


@dataclass(frozen=True)
class Ensemble:
    """Experts, and what they were trained on."""

    experts: Experts
    features: tuple[str, ...]
    residual_version: int


@dataclass(frozen=True)
class Columns:
    """A vector's columns: the carrier offset, the other features by name, then learned ones."""

    front_end: FrontEnd
    ensemble: Ensemble | None

    @cached_property
    def features(self) -> list[Feature]:
        """In the vector's order, which does not depend on the front end's."""
        return sorted(self.front_end.features, key=lambda f: (f.name != CARRIER_OFFSET, f.name))

    @cached_property
    def names(self) -> tuple[str, ...]:
        """Of `features`."""
        return tuple(each.name for each in self.features)

    @cached_property
    def experts(self) -> Experts | None:
        """The experts, unless the residual is no longer the one that they learned."""
        if self.ensemble and self.ensemble.residual_version == self.front_end.residual_version:
            return self.ensemble.experts
        return None

    @cached_property
    def voters(self) -> Voters | None:
        """The experts, if all that they vote on is still measured."""
        if self.ensemble is None or self.experts is None:
            return None
        places = self._places(self.ensemble.features)
        if not set(places) >= set(range(len(self.ensemble.features))):
            return None
        columns = [places.index(number) for number in range(len(self.ensemble.features))]
        learned = len(self.names) + np.arange(self._learned)
        return Voters(self.experts, np.append(columns, learned).astype(int), len(columns))

    @cached_property
    def priors(self) -> Priors:
        """What the front end and the experts expect of each column."""
        kind = [_kind(each) for each in self.features] + [scoring.LEARNED] * self._learned
        drift, spread = np.zeros((2, len(kind)))
        drift[: len(self.names)] = [each.drift for each in self.features]
        spread[: len(self.names)] = [each.spread for each in self.features]
        echoes = virtual = np.zeros((0, len(kind)))
        if self.ensemble:
            experts, names = self.ensemble.experts, self.ensemble.features
            echoes, virtual = (
                np.nan_to_num(self._aligned(rows, names))
                for rows in (experts.echo_shifts, experts.virtual_shifts)
            )
        ppm_hz, mixed = self.front_end.hertz_per_ppm, self.front_end.one_mode_a_device
        return Priors(np.array(kind), drift, spread, echoes, virtual, ppm_hz, mixed)

    def evidence(self, bursts: Bursts) -> Evidence:
        """One row a burst. Whatever is not finite counts as not measured."""
        count, own = len(bursts), [each.name for each in self.front_end.features]
        learned = np.empty((count, 0))
        if self.experts:
            learned = (
                self.experts.learned(bursts.residual) if bursts.learned is None else bursts.learned
            )
        features = bursts.features[:, [own.index(name) for name in self.names]]
        variance = np.zeros(features.shape, np.float32)
        for name in bursts.variance.keys() & set(self.names):
            variance[:, self.names.index(name)] = bursts.variance[name]
        features[~np.isfinite(variance)] = np.nan
        if CARRIER_OFFSET in self.names:
            features[:, 0] *= self.front_end.carrier_scale(bursts)
        vectors = np.hstack([features, learned], dtype=np.float32)
        vectors[np.isinf(vectors)] = np.nan
        noise = np.nan_to_num(bursts.noise, nan=1e6).clip(1e-12, 1e6)
        variance = np.nan_to_num(variance, posinf=0)
        return Evidence(vectors, variance, noise, np.ones(count, np.int64), bursts.modes)

    def summaries(self, capture: Capture) -> Sequence[Summary]:
        """A capture's summaries in today's columns."""
        if capture.features == self.names and all(
            each.mean.vectors.shape[1] == len(self.priors.kind) for each in capture.summaries
        ):
            return capture.summaries

        def aligned(evidence: Evidence) -> Evidence:
            variance = np.nan_to_num(self._picked(evidence.variance, capture.features))
            vectors = self._aligned(evidence.vectors, capture.features)
            return replace(evidence, vectors=vectors, variance=variance)

        points = None if capture.features[:1] == self.names[:1] else 0
        return [
            replace(s, mean=aligned(s.mean), kept=aligned(s.kept), series=s.series[:points])
            for s in capture.summaries
        ]

    @cached_property
    def _learned(self) -> int:
        if self.ensemble is None or self.experts is None:
            return 0
        return self.experts.virtual_shifts.shape[1] - len(self.ensemble.features)

    def _places(self, stored: Sequence[str]) -> list[int]:
        """Where each of today's features lies among some stored ones, or -1."""
        numbers: dict[str | None, int] = {name: number for number, name in enumerate(stored)}
        return [numbers.get(f.name, numbers.get(f.formerly, -1)) for f in self.features]

    def _picked(self, rows: np.ndarray, stored: Sequence[str]) -> np.ndarray:
        missing = np.full((len(rows), 1), np.nan, rows.dtype)
        return np.hstack([rows[:, : len(stored)], missing])[:, self._places(stored)]

    def _aligned(self, rows: np.ndarray, stored: Sequence[str]) -> np.ndarray:
        learned = rows[:, len(stored) :]
        if learned.shape[1] != self._learned:
            learned = np.full((len(rows), self._learned), np.nan, rows.dtype)
        return np.hstack([self._picked(rows, stored), learned])


def _kind(feature: Feature) -> int:
    named = {CARRIER_OFFSET: scoring.CARRIER, CLOCK_MISMATCH: scoring.CHECK}
    return named.get(
        feature.name, scoring.SELF_ASSESSED if feature.self_assessed else scoring.MEASURED
    )
