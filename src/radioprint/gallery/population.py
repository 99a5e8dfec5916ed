"""The model behind every score: a burst's vector is device + capture + noise."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from radioprint.fingerprints.experts import Experts
from radioprint.fingerprints.moments import (
    deviations,
    discriminant_axes,
    second_moment,
    shrunk_covariance,
    winsorised,
)
from radioprint.fingerprints.variation import PRIOR_DEVICES, PRIOR_REPEATS
from radioprint.gallery.records import Device, Summary
from radioprint.signals import CARRIER_OFFSET, Feature

CARRIER, MEASURED, LEARNED = range(3)
"""The parts of the evidence: carrier offset, the other features, and the experts' traits."""

_MOST_TRAIT_AXES = 24
_MOST_TRAITS = 256
# With one capture a device, what differs between devices may be their rooms. This share of the
# difference is put down to the capture until repeated captures say otherwise. Front ends measure
# through the channel; experts may have learned it.
_SHARE_DUE_TO_CAPTURE = {CARRIER: 0.0, MEASURED: 0.02, LEARNED: 0.25}
# Undated captures may be minutes apart, so even many cannot argue the floor away altogether.
_LEAST_SHARE_OF_FLOOR = 0.3


@dataclass(frozen=True)
class Population:
    """Axes on which the three causes are uncorrelated, and their variances along each."""

    centre: np.ndarray
    axes: np.ndarray
    """(vector, axes). One device's bursts spread by about 1 along each."""
    part: np.ndarray
    """Which part of the evidence each axis belongs to."""
    between: np.ndarray
    drift: np.ndarray
    steady_noise: np.ndarray
    noise_slope: np.ndarray
    """Variance added by each unit of `Bursts.noise`."""

    @classmethod
    def fit(cls, devices: Sequence[Device], features: Sequence[Feature], experts: Experts) -> Self:
        """Estimate everything from the records, leaning on priors where they are few."""
        scatter = _Scatter.of(devices, features, experts)
        parts = [_fit_part(scatter, part, basis) for part, basis in _bases(scatter, features)]
        return cls(scatter.centre, *(np.hstack(column) for column in zip(*parts, strict=True)))

    def project(self, vectors: np.ndarray) -> np.ndarray:
        """The points of `vectors` on the axes."""
        return (vectors - self.centre) @ self.axes

    def noise_variance(self, noise: np.ndarray, bursts: np.ndarray) -> np.ndarray:
        """(rows, axes): the variance of a mean of so many bursts; drift is not averaged out."""
        return (self.steady_noise + noise[:, None] * self.noise_slope) / bursts[:, None]

    def locate(self, histories: Sequence[Sequence[Summary]]) -> tuple[np.ndarray, np.ndarray]:
        """Each device's most likely point given its sittings, and that point's variance."""
        sittings = [sitting for history in histories for sitting in history]
        firsts = np.cumsum([0, *(len(history) for history in histories[:-1])])
        noise, bursts = np.array([(each.noise, each.bursts) for each in sittings]).T
        weight = 1 / (self.drift + self.noise_variance(noise, bursts))
        points = self.project(np.array([each.mean for each in sittings]))
        variance = 1 / (np.add.reduceat(weight, firsts) + 1 / self.between)
        return np.add.reduceat(weight * points, firsts) * variance, variance

    def only(self, parts: Sequence[int]) -> Self:
        """This model without the other parts' axes."""
        keep = np.isin(self.part, parts)
        return type(self)(
            self.centre, *(getattr(self, f.name)[..., keep] for f in fields(self)[1:])
        )


@dataclass(frozen=True)
class _Scatter:
    """Zero-mean rows that show each cause, and how much noise their variance includes."""

    centre: np.ndarray
    devices: np.ndarray
    repeats: np.ndarray
    repeat_count: int
    trends: np.ndarray
    bursts: np.ndarray
    burst_noise: np.ndarray
    per_sitting: float
    """The mean of 1 / bursts of a sitting."""
    per_device: float
    """The mean of 1 / sittings of a device."""
    echoes: np.ndarray
    floor: np.ndarray
    virtual: np.ndarray

    @classmethod
    def of(cls, devices: Sequence[Device], features: Sequence[Feature], experts: Experts) -> Self:
        histories = [device.sittings() for device in devices]
        sittings = [sitting for history in histories for sitting in history]
        means = [np.array([each.mean for each in history], np.float64) for history in histories]
        centres = np.array([each.mean(axis=0) for each in means])
        kept = [capture.kept for device in devices for capture in device.captures[-4:]]
        if all(len(each) < 2 for each in kept):
            kept = [np.vstack([capture.kept for capture in each.captures]) for each in devices]
        floor = np.zeros(centres.shape[1])
        floor[: len(features)] = [feature.drift for feature in features]
        return cls(
            centre=centres.mean(axis=0),
            devices=deviations(centres),
            repeats=np.vstack([deviations(each) for each in means]),
            repeat_count=len(sittings) - len(devices),
            trends=np.array([sitting.trend for sitting in sittings]),
            bursts=np.vstack([deviations(each[:, :-1].astype(np.float64)) for each in kept]),
            burst_noise=np.hstack([each[:, -1] if len(each) > 1 else [] for each in kept]),
            per_sitting=float(np.mean([1 / sitting.bursts for sitting in sittings])),
            per_device=float(np.mean([1 / len(history) for history in histories])),
            echoes=experts.echo_shifts,
            floor=floor,
            virtual=experts.virtual_shifts,
        )

    def within(self, basis: np.ndarray) -> np.ndarray:
        """A first estimate of one device's covariance, good enough to choose axes by."""
        seen = [shrunk_covariance(_tamed(rows @ basis)) for rows in (self.bursts, self.repeats)]
        floor = self.floor[:, None] * basis
        return seen[0] + seen[1] + second_moment(self.echoes @ basis) + floor.T @ floor


def _bases(scatter: _Scatter, features: Sequence[Feature]) -> list[tuple[int, np.ndarray]]:
    """For each part, the matrix that picks its columns out of a vector."""
    size, count = len(scatter.centre), len(features)
    carrier = int(bool(features) and features[0].name == CARRIER_OFFSET)
    if size - count <= _MOST_TRAITS:
        traits = np.eye(size, size - count, -count)
    else:
        traits = np.random.default_rng(0).standard_normal((size, _MOST_TRAITS))
        traits[:count] = 0
    measured = np.eye(size, count - carrier, -carrier)
    offset = np.eye(size, carrier)
    if carrier:
        # Where a feature's error reveals the offset's, as settling does, it can take that out.
        within = scatter.within(np.eye(size, count))
        offset[1:count, 0] = -np.linalg.solve(within[1:, 1:], within[1:, 0])
    bases = [(CARRIER, offset), (MEASURED, measured), (LEARNED, traits)]
    return [(part, basis) for part, basis in bases if basis.shape[1]]


def _fit_part(scatter: _Scatter, part: int, basis: np.ndarray) -> tuple[np.ndarray, ...]:
    axes = basis @ _part_axes(scatter, part, basis)
    noise, scaling, usual_noise = _noise(scatter.bursts @ axes, scatter.burst_noise)
    sitting_noise = noise * scatter.per_sitting
    apart = _mean_square(scatter.devices @ axes)
    drift = _drift(scatter, axes, sitting_noise, _SHARE_DUE_TO_CAPTURE[part] * apart)

    chance = (drift + sitting_noise) * scatter.per_device
    degrees = max(len(scatter.devices) - 1, 0)
    # The best few of many directions look telling by luck alone.
    luck = 1 + (basis.shape[1] - axes.shape[1]) / max(degrees, 1)
    seen = np.maximum(apart - luck * chance, np.minimum(apart, chance) / (degrees + 4) + 1e-9)
    between = _blend(seen, degrees, _mean_square(scatter.virtual @ axes) + chance, PRIOR_DEVICES)

    unit = noise + drift
    return (
        axes / np.sqrt(unit),
        np.full(len(unit), part),
        between / unit,
        drift / unit,
        noise * (1 - scaling) / unit,
        noise * scaling / usual_noise / unit,
    )


def _part_axes(scatter: _Scatter, part: int, basis: np.ndarray) -> np.ndarray:
    devices, virtual = scatter.devices @ basis, second_moment(scatter.virtual @ basis)
    # Shrinking would spread the traits' few true directions over all the others.
    apart = second_moment(devices) if part == LEARNED else shrunk_covariance(devices)
    between = len(devices) * apart + PRIOR_DEVICES * virtual
    axes, _ = discriminant_axes(between, scatter.within(basis))
    return axes[:, : np.clip(len(devices) - 1, 4, _MOST_TRAIT_AXES)] if part == LEARNED else axes


def _noise(bursts: np.ndarray, noise: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Each axis's variance from burst to burst, the share that scales with noise, and at what."""
    squares = _tamed(bursts) ** 2
    variance = np.maximum(squares.mean(axis=0), 1e-6)
    usual = float(noise.mean())
    excess = noise / usual - 1
    # Unless the enrollment spans a range of SNRs, assume that most of the variance is noise.
    prior_share, prior_weight = 0.8, 20.0
    evidence = excess @ (squares / variance - 1) + prior_share * prior_weight
    share = np.clip(evidence / (excess @ excess + prior_weight), 0.1, 0.95)
    return variance * (1 + 3 / len(bursts)), share, usual


def _drift(
    scatter: _Scatter, axes: np.ndarray, sitting_noise: np.ndarray, suspected: np.ndarray
) -> np.ndarray:
    """Each axis's variance between captures: from repeats, else from trends and physics."""
    floor = scatter.floor**2 @ axes**2
    # A trend compares two quarters of a sitting, so it holds eight times a sitting's noise.
    trend_noise = 8 * sitting_noise * (1 + np.sqrt(2 / len(scatter.trends)))
    trend = np.maximum(_mean_square(scatter.trends @ axes) - trend_noise, 0)
    # Two sittings are taken to differ as much as the two ends of one do.
    expected = np.maximum(floor, trend / 2)
    expected += _mean_square(scatter.echoes @ axes) + suspected + 1e-4
    count = scatter.repeat_count
    repeated = _mean_square(_tamed(scatter.repeats @ axes)) - sitting_noise
    seen = np.maximum(repeated, sitting_noise / np.sqrt(count + 1) + 1e-6)
    # Seeing more drift than expected is believed at once; seeing less, only by degrees.
    blended = np.maximum(_blend(seen, count, expected, PRIOR_REPEATS), repeated)
    return np.maximum(blended, np.maximum(_LEAST_SHARE_OF_FLOOR**2 * floor, trend / 2))


def _blend(seen: np.ndarray, count: float, prior: np.ndarray, prior_count: float) -> np.ndarray:
    """Average two variances by their logarithms, so that a prior far off the mark fades fast."""
    trust = count / (count + prior_count)
    return seen**trust * prior ** (1 - trust)


def _tamed(rows: np.ndarray) -> np.ndarray:
    return winsorised(rows, 6.0) if len(rows) >= 20 else rows


def _mean_square(rows: np.ndarray) -> np.ndarray:
    return np.sum(np.square(rows, dtype=np.float64), axis=0) / max(len(rows), 1)
