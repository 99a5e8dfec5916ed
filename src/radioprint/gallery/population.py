"""The model behind every score: a burst's vector is device + capture + noise."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from radioprint.experts.ensemble import Experts
from radioprint.experts.variation import PRIOR_DEVICES
from radioprint.gallery.records import Device, Summary
from radioprint.gallery.scatter import Scatter
from radioprint.moments import (
    discriminant_axes,
    second_moment,
    shrunk_covariance,
)
from radioprint.signals import CARRIER_OFFSET, Feature

CARRIER, MEASURED, LEARNED = range(3)
"""The parts of the evidence: carrier offset, the other features, and the experts' traits."""

PRIOR_REPEATS = 4
_MOST_TRAIT_AXES = 24
_MOST_TRAITS = 256
# With one capture a device, what differs between devices may be their rooms. This share of the
# difference is put down to the capture until repeated captures say otherwise. Front ends measure
# through the channel; experts may have learned it.
_SHARE_DUE_TO_CAPTURE = {CARRIER: 0.0, MEASURED: 0.02, LEARNED: 0.25}
# Undated captures may be minutes apart, so even many cannot argue the floor away altogether.
_LEAST_SHARE_OF_FLOOR = 0.3
_LEAST_SPREAD_OVER_FLOOR = 12.0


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
        scatter = Scatter.of(devices, features, experts)
        parts = [_variances(scatter, *part, bool(features)) for part in _axes(scatter, features)]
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


def _axes(scatter: Scatter, features: Sequence[Feature]) -> Iterator[tuple[int, np.ndarray]]:
    """Each part that this signal has, with its axes as columns."""
    size, count = len(scatter.centre), len(features)
    first = int(count > 0 and features[0].name == CARRIER_OFFSET)
    if first:
        # Where a feature's error reveals the offset's, as settling does, it can take that out.
        within, axis = _within(scatter, np.eye(size, count)), np.eye(size, 1)
        axis[1:count, 0] = -np.linalg.solve(within[1:, 1:], within[1:, 0])
        yield CARRIER, axis
    if count > first:
        yield MEASURED, _diagonalised(scatter, np.eye(size, count - first, -first))
    if size > count:
        yield LEARNED, _diagonalised(scatter, _telling_traits(scatter, count))


def _telling_traits(scatter: Scatter, feature_count: int) -> np.ndarray:
    """The few mixtures of all the experts' traits in which the devices differ most.

    Repeated sittings have no say here: among so many directions, some would fit them by luck.
    """
    size = len(scatter.centre)
    basis = np.eye(size, min(size - feature_count, _MOST_TRAITS), -feature_count)
    if size - feature_count > _MOST_TRAITS:
        basis[feature_count:] = np.random.default_rng(0).standard_normal(
            basis[feature_count:].shape
        )
    between = len(scatter.devices) * second_moment(scatter.devices @ basis)
    between += PRIOR_DEVICES * second_moment(scatter.virtual @ basis)
    noise = shrunk_covariance(scatter.bursts @ basis) + shrunk_covariance(scatter.echoes @ basis)
    count = np.clip(len(scatter.devices) - 1, 4, _MOST_TRAIT_AXES)
    return basis @ discriminant_axes(between, noise)[0][:, :count]


def _diagonalised(scatter: Scatter, basis: np.ndarray) -> np.ndarray:
    between = len(scatter.devices) * shrunk_covariance(scatter.devices @ basis)
    between += PRIOR_DEVICES * second_moment(scatter.virtual @ basis)
    return basis @ discriminant_axes(between, _within(scatter, basis))[0]


def _within(scatter: Scatter, basis: np.ndarray) -> np.ndarray:
    """A first estimate of one device's covariance, good enough to choose axes by."""
    floor = scatter.floor[:, None] * basis
    causes = scatter.bursts, scatter.repeats, scatter.echoes
    return sum(shrunk_covariance(rows @ basis) for rows in causes) + floor.T @ floor


def _variances(
    scatter: Scatter, part: int, axes: np.ndarray, has_features: bool
) -> tuple[np.ndarray, ...]:
    """The columns of `Population` for one part."""
    noise, scaling, usual_noise = _noise(scatter.bursts @ axes, scatter.burst_noise)
    degrees = max(len(scatter.devices) - 1, 0)
    # The best few of many directions look quieter and more telling than they are.
    rivals = min(len(scatter.centre), _MOST_TRAITS) - axes.shape[1] if part == LEARNED else 0
    noise *= 1 + (3 + rivals) / len(scatter.bursts)
    sitting_noise = noise * scatter.per_sitting
    apart = _mean_square(scatter.devices @ axes)
    drift = _drift(scatter, part, axes, sitting_noise, apart)

    chance = (drift + sitting_noise) * scatter.per_device
    luck = 1 + max(rivals, 0) / max(degrees, 1)
    seen = np.maximum(apart - luck * chance, np.minimum(apart, chance) / (degrees + 4) + 1e-9)
    between = _blend(seen, degrees, _mean_square(scatter.virtual @ axes) + chance, PRIOR_DEVICES)
    if part == CARRIER:
        # A handful of devices says little about where the next stranger's offset will lie.
        between *= 1 + 10 / (degrees + 1) * (degrees > 0)
    elif part == LEARNED and has_features:
        # No physics vouches for a trait, so it counts only as far as real devices differ in it.
        between = seen + 1e-4 * noise

    unit = noise + drift
    steady, slope = noise * (1 - scaling), noise * scaling / usual_noise
    variances = (each / unit for each in (between, drift, steady, slope))
    return axes / np.sqrt(unit), np.full(len(unit), part), *variances


def _noise(bursts: np.ndarray, noise: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Each axis's variance from burst to burst, the share that scales with noise, and at what."""
    variance = np.maximum(_mean_square(bursts), 1e-6)
    usual = float(noise.mean())
    excess = noise / usual - 1
    # Unless the enrollment spans a range of SNRs, assume that most of the variance is noise.
    prior_share, prior_weight = 0.8, 20.0
    evidence = excess @ (bursts**2 / variance - 1) + prior_share * prior_weight
    return variance, np.clip(evidence / (excess @ excess + prior_weight), 0.1, 0.95), usual


def _drift(
    scatter: Scatter, part: int, axes: np.ndarray, sitting_noise: np.ndarray, apart: np.ndarray
) -> np.ndarray:
    """Each axis's variance between sittings: from repeats, else from trends and physics."""
    floor = scatter.floor**2 @ axes**2
    # A trend compares two quarters of a sitting, so it holds eight times a sitting's noise.
    trend_noise = 8 * sitting_noise * (1 + np.sqrt(2 / len(scatter.trends)))
    # Two sittings are taken to differ as much as the two ends of one do.
    by_trend = np.maximum(_mean_square(scatter.trends @ axes) - trend_noise, 0) / 2
    if part == CARRIER and len(scatter.devices) >= 5:
        # A floor that would make a whole fleet look alike, and so let any stranger in, gives way
        # to a trend that has been clearly measured.
        crowded = np.clip(apart / _LEAST_SPREAD_OVER_FLOOR**2, floor / 100, floor)
        floor = np.where(by_trend > trend_noise, crowded, floor)
    expected = np.maximum(floor, by_trend) + _mean_square(scatter.echoes @ axes)
    expected += _SHARE_DUE_TO_CAPTURE[part] * apart + 1e-4
    count = scatter.repeat_count
    if not count:
        return expected
    repeated = _mean_square(scatter.repeats @ axes) - sitting_noise
    seen = np.maximum(repeated, sitting_noise / np.sqrt(count + 1) + 1e-6)
    # More drift than expected is believed at once, and of the part's other axes too; less, only
    # by degrees.
    expected *= max(float(np.median(repeated / expected)), 1.0)
    blended = np.maximum(_blend(seen, count, expected, PRIOR_REPEATS), repeated * (1 + 5 / count))
    return np.maximum(blended, np.maximum(_LEAST_SHARE_OF_FLOOR**2 * floor, by_trend))


def _blend(seen: np.ndarray, count: float, prior: np.ndarray, prior_count: float) -> np.ndarray:
    """Average two variances by their logarithms, so that a prior far off the mark fades fast."""
    trust = count / (count + prior_count)
    return seen**trust * prior ** (1 - trust)


def _mean_square(rows: np.ndarray) -> np.ndarray:
    return np.sum(np.square(rows, dtype=np.float64), axis=0) / max(len(rows), 1)
