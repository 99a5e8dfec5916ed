"""Probabilistic linear discriminant analysis of all but the carrier: device + visit + noise."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from radioprint.moments import (
    Decomposition,
    decompose,
    deviations,
    discriminant_axes,
    mean_row,
    second_moment,
    shrunk_covariance,
)
from radioprint.scoring import priors as prior
from radioprint.scoring.evidence import Evidence, Summary
from radioprint.scoring.priors import (
    CHECK,
    LEARNED,
    MEASURED,
    SELF_ASSESSED,
    Priors,
    noise_share,
    variance_given,
)

_MOST_LEARNED_AXES, _MOST_LEARNED = 24, 256
_PANEL = 512
"""A larger fleet's covariances come from so many of its devices."""
_LATEST = 4
"""Each device shows the fleet this many of its visits, so that none outweighs the rest."""


@dataclass(frozen=True)
class Space:
    """Axes on which the three causes are uncorrelated, for bursts that hold certain columns."""

    centre: np.ndarray
    axes: np.ndarray
    """(columns, axes)."""
    kind: np.ndarray
    between: np.ndarray
    visit: np.ndarray
    steady_noise: np.ndarray
    noise_slope: np.ndarray
    centres: np.ndarray
    """(devices, axes)."""
    widths: np.ndarray
    """(devices, axes): the variance of a new visit about `centres`."""

    def place(self, evidence: Evidence) -> tuple[np.ndarray, np.ndarray]:
        """Each row's point, NaN where not measured, and the variance that noise gives it."""
        points = _on(evidence.vectors - self.centre, self.axes)
        noise = self.steady_noise + evidence.noise[:, None] * self.noise_slope
        stated = evidence.variance @ self.axes[: evidence.variance.shape[1]] ** 2
        return points, noise / evidence.bursts[:, None] + stated


@dataclass(frozen=True)
class Plda:
    """One mode's model. Its variables are features, then a few mixtures of learned features."""

    centre: np.ndarray
    basis: np.ndarray
    """(columns, variables)."""
    loadings: np.ndarray
    """(variables, columns): the way back."""
    kind: np.ndarray
    covariances: np.ndarray
    """Between devices, between visits, of steady noise and for each unit of `Bursts.noise`."""
    usual_noise: float
    vectors: np.ndarray
    """Each device's mean; NaN where a device was never measured."""
    errors: np.ndarray
    """(devices, 3): how much of each of the last three covariances is left in its mean."""
    own: np.ndarray
    """(2, devices, variables): for a self-assessed one, the variance of a visit and of the mean."""
    present: np.ndarray
    """Which devices were enrolled in this mode."""
    shrinks: bool
    """Whether the devices are drawn from one population, toward whose centre they are pulled."""

    @classmethod
    def fit(cls, devices: Sequence[Sequence[Summary]], priors: Priors) -> Self:
        """Estimate everything from each device's summaries in this mode, oldest first."""
        present = np.array([bool(own) for own in devices])
        heard = [own for own in devices if own]
        visits = [visits_of(own) for own in heard]
        means = np.full((len(devices), len(priors.kind)), np.nan)
        means[present] = [mean_row(each.vectors) for each in visits]
        errors = np.zeros((len(devices), 3))
        errors[present] = [_errors(each) for each in visits]

        seen = _Seen.of(heard[:_PANEL], visits[:_PANEL], errors[present][:_PANEL], priors)
        measured = np.isfinite(means).any(axis=0)
        columns = np.eye(len(measured))
        singles = np.flatnonzero(measured & np.isin(priors.kind, (SELF_ASSESSED, CHECK)))
        blocks = [
            seen.block(MEASURED, columns[:, measured & (priors.kind == MEASURED)]),
            seen.block(LEARNED, seen.telling(columns[:, measured & (priors.kind == LEARNED)])),
        ]
        basis = np.hstack([block[0] for block in blocks] + [columns[:, singles]])
        sizes = [block[0].shape[1] for block in blocks]
        covariances = np.zeros((4, basis.shape[1], basis.shape[1]))
        for first, size, (_, block) in zip((0, sizes[0]), sizes, blocks, strict=True):
            covariances[:, first : first + size, first : first + size] = block
        own = np.zeros((2, len(devices), basis.shape[1]))
        if len(singles):
            last = np.arange(sum(sizes), basis.shape[1])
            own[:, present, sum(sizes) :], fleet = _singly(heard, visits, singles, seen)
            covariances[:3, last, last] = fleet
        kind = np.append(np.repeat([MEASURED, LEARNED], sizes), priors.kind[singles])
        loadings = basis.T.copy()
        loadings[kind == LEARNED] = seen.loadings(blocks[1][0])
        return cls(
            *(seen.parts.centre, basis, loadings, kind, covariances, float(seen.noise.mean())),
            *(means, errors, own, present, not priors.mixed_models),
        )

    @cached_property
    def joint(self) -> np.ndarray:
        """A mask of the columns whose absence changes the axes."""
        return np.abs(self.basis) @ np.isin(self.kind, (MEASURED, LEARNED)) > 0

    def space(self, missing: np.ndarray) -> Space:
        """The axes for bursts that lack the `joint` columns in this mask."""
        key = missing.tobytes()
        if key not in self._spaces:
            if len(self._spaces) >= 64:
                self._spaces.clear()
            self._spaces[key] = self._space(~(missing @ (self.basis != 0)))
        return self._spaces[key]

    def in_columns(self, cause: int) -> np.ndarray:
        """One of `covariances`, among the columns of a vector."""
        return self.loadings.T @ self.covariances[cause] @ self.loadings

    @cached_property
    def by_column(self) -> np.ndarray:
        """(5, columns): the centre, and the four variances of each column on its own."""
        return np.array([self.centre, *(np.diag(self.in_columns(cause)) for cause in range(4))])

    @cached_property
    def _means(self) -> np.ndarray:
        return _on(self.vectors - self.centre, self.basis)

    @cached_property
    def _spaces(self) -> dict[bytes, Space]:
        return {}

    def _space(self, held: np.ndarray) -> Space:
        identity, between = np.eye(len(held)), self.covariances[0]
        within = np.tensordot([1, 1, self.usual_noise], self.covariances[1:], 1)
        blocks = [identity[:, held & (self.kind == kind)] for kind in (MEASURED, LEARNED)]
        blocks = [b @ discriminant_axes(b.T @ between @ b, b.T @ within @ b)[0] for b in blocks]
        single = np.isin(self.kind, (SELF_ASSESSED, CHECK))
        axes = np.hstack([*blocks, identity[:, single] / np.sqrt(np.diag(within)[single])])
        kind = np.repeat([MEASURED, LEARNED], [block.shape[1] for block in blocks])
        variances = np.einsum("va,cvw,wa->ca", axes, self.covariances, axes, optimize=True)
        apart = variances[0] + 1e-9

        # What a device was never measured in could lie anywhere in the population.
        unknown = np.isnan(self._means) @ (axes**2 * np.diag(between + within)[:, None])
        own_visit, own_error = self.own @ axes**2
        error = np.where(own_visit > 0, own_error, self.errors @ variances[1:]) + unknown
        pull = apart / (apart + error) if self.shrinks else np.ones_like(error)
        doubt = np.where(self.present[:, None], error * pull, apart)
        return Space(
            self.centre,
            self.basis @ axes,
            np.append(kind, self.kind[single]),
            between=variances[0],
            visit=variances[1],
            steady_noise=variances[2],
            noise_slope=variances[3],
            centres=np.nan_to_num(self._means) @ axes * pull,
            widths=np.where(own_visit > 0, own_visit, variances[1]) + doubt,
        )


def visits_of(summaries: Sequence[Summary]) -> Evidence:
    """One row a visit: the captures, joined where they are too close to show what a day does."""
    groups, first = [[0]], summaries[0]
    for number, each in enumerate(summaries[1:], 1):
        dated = first.time is not None and each.time is not None
        since_s = (each.time or 0) - (first.time or 0)
        if not (dated and each.receiver == first.receiver and 0 < since_s < prior.VISIT_S):
            groups.append([])
            first = each
        groups[-1].append(number)
    means = Evidence.join([each.mean for each in summaries])
    return means if len(groups) == len(means) else means.pooled_by(list(map(np.array, groups)))


@dataclass(frozen=True)
class _Seen:
    """What the panel shows of each cause."""

    parts: Decomposition
    noise: np.ndarray
    """`Bursts.noise` of each of `parts.noise`."""
    per_visit: float
    """The share of a burst's noise that is left in a visit's mean."""
    per_device: float
    """The share of a visit's variance that is left in a device's mean."""
    priors: Priors

    @classmethod
    def of(
        cls,
        devices: Sequence[Sequence[Summary]],
        visits: Sequence[Evidence],
        errors: np.ndarray,
        priors: Priors,
    ) -> Self:
        kept = [each.kept for own in devices for each in own[-_LATEST:] if len(each.kept) > 1]
        kept = kept or [Evidence.join([each.kept for each in own[-32:]]) for own in devices]
        latest = [each.vectors[-_LATEST:] for each in visits]
        parts = decompose(
            np.vstack(latest),
            np.repeat(np.arange(len(latest)), [len(each) for each in latest]),
            np.vstack([deviations(each.vectors.astype(float)) for each in kept]),
        )
        noise = np.hstack([each.noise if len(each) > 1 else [] for each in kept])
        per_device = float(np.mean([1 / len(each) for each in latest]))
        per_visit = float(np.mean(errors[:, 1] / errors[:, 0]))
        return cls(parts, noise if len(noise) else np.ones(1), per_visit, per_device, priors)

    def telling(self, learned: np.ndarray) -> np.ndarray:
        """The few mixtures of the `learned` columns in which the devices differ most.

        Repeated visits have no say here: among so many directions, some would fit them by luck.
        """
        if not learned.shape[1]:
            return learned
        if learned.shape[1] > _MOST_LEARNED:
            learned = learned @ np.random.default_rng(0).normal(
                size=(len(learned.T), _MOST_LEARNED)
            )
        parts, priors = self.parts, self.priors
        between = len(parts.between) * second_moment(_on(parts.between, learned))
        between += prior.PRIOR_WORTH * second_moment(priors.virtual @ learned)
        noise = sum(shrunk_covariance(_on(rows, learned)) for rows in (parts.noise, priors.echoes))
        count = np.clip(len(parts.between) - 1, 4, _MOST_LEARNED_AXES)
        return learned @ discriminant_axes(between, np.asarray(noise))[0][:, :count]

    def loadings(self, basis: np.ndarray) -> np.ndarray:
        """The regression of the learned columns on some mixtures of them."""
        learned = self.priors.kind == LEARNED
        total = second_moment(self.parts.noise) + second_moment(self.priors.virtual)
        return np.linalg.pinv(basis.T @ total @ basis) @ basis.T @ total * learned

    def block(self, kind: int, basis: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`basis`, and the four covariances of its variables."""
        if not basis.shape[1]:
            return basis, np.zeros((4, 0, 0))
        parts, priors = self.parts, self.priors
        between, repeats, noise = (
            _on(r, basis) for r in (parts.between, parts.repeats, parts.noise)
        )
        expected_visit = np.diag(priors.drift**2 @ basis**2)
        expected_visit += shrunk_covariance(priors.echoes @ basis)
        expected_between = np.diag(priors.spread**2 @ basis**2)
        if kind == LEARNED:
            expected_between = second_moment(priors.virtual @ basis)
        # First estimates are good enough to choose the axes; each axis then gets its own posterior.
        axes = discriminant_axes(
            len(between) * shrunk_covariance(between) + prior.PRIOR_WORTH * expected_between,
            shrunk_covariance(noise) + shrunk_covariance(repeats) + expected_visit,
        )[0]

        def along(covariance: np.ndarray) -> np.ndarray:
            return np.einsum("va,vw,wa->a", axes, covariance, axes)

        def degrees(by_column: np.ndarray) -> np.ndarray:
            return np.array(np.median(by_column[basis.any(axis=1)]))

        # The best few of many directions look quieter and more telling than they are.
        rivals = (
            min(np.sum(priors.kind == kind), _MOST_LEARNED) - len(axes) if kind == LEARNED else 0
        )
        scatter = along(second_moment(noise)) * (1 + (3 + rivals) / max(len(noise), 1)) + 1e-6
        share, level = np.full(len(axes), 0.5), self.noise
        if (held := np.isfinite(noise).all(axis=1)).any():  # clipped bursts are noisy, and blank
            level = self.noise[held]
            share = noise_share((noise[held] @ axes) ** 2 / scatter, level / level.mean())
        apart, left = along(second_moment(between)), scatter * self.per_visit
        expected = along(expected_visit) + prior.ROOM_SHARE[kind] * apart + 1e-4
        visit = variance_given(
            along(second_moment(repeats)), degrees(parts.repeat_degrees), expected, left
        )
        visit = np.maximum(visit, prior.LEAST_DRIFT**2 * along(expected_visit))
        chance = (visit + left) * self.per_device * (1 + rivals / max(len(between) - 1, 1))
        expected = along(expected_between) + 1e-4
        if kind == LEARNED and priors.has_carrier:
            expected = np.minimum(expected, chance / 4)  # no physics vouches for these
        apart = variance_given(apart, degrees(parts.between_degrees), expected, chance)
        back = np.linalg.pinv(axes)
        variances = apart, visit, scatter * (1 - share), scatter * share / level.mean()
        return basis, np.array([back.T * each @ back for each in variances])


def _singly(
    devices: Sequence[Sequence[Summary]],
    visits: Sequence[Evidence],
    columns: np.ndarray,
    seen: _Seen,
) -> tuple[np.ndarray, np.ndarray]:
    """`Plda.own` of self-assessed columns, and the fleet's first three variances of each.

    Whatever scatter a device shows beyond the errors that its bursts state counts as its drift.
    """
    priors = seen.priors
    drift, spread = priors.drift[columns] ** 2, priors.spread[columns] ** 2
    moments = []
    for own, means in zip(devices, visits, strict=True):
        kept = Evidence.join([each.kept for each in own[-8:]])
        values, stated = kept.vectors[:, columns], kept.variance[:, columns]
        weights = np.isfinite(values) / (stated + drift)
        total, count = weights.sum(axis=0) + 1e-300, np.isfinite(values).sum(axis=0)
        values = np.nan_to_num(values) - (weights * np.nan_to_num(values)).sum(axis=0) / total
        scatter = (weights * values**2).sum(axis=0) / total * count / np.maximum(count - 1, 1)
        held = np.maximum(np.isfinite(means.vectors[:, columns]).sum(axis=0), 1)
        error = means.variance[:, columns].sum(axis=0) / held**2
        moments.append([scatter, count - 1, (weights * stated).sum(axis=0) / total, held, error])
    scatter, degrees, stated, held, error = np.swapaxes(moments, 0, 1)
    visit = variance_given(scatter, degrees.clip(0, 12), drift, stated)
    # Only another visit can show that a device drifts less than is expected.
    visit = np.maximum(visit, drift * np.maximum(1 / held, prior.LEAST_DRIFT**2))
    error, usual = error + visit / held, np.median(visit, axis=0)
    between = spread
    if not priors.mixed_models:
        apart = np.diag(second_moment(seen.parts.between[:, columns]))
        degrees = seen.parts.between_degrees[columns]
        between = variance_given(apart, degrees, spread, np.median(error, axis=0))
    return np.array([visit, error]), np.array([between, usual, 1e-3 * usual])


def _errors(visits: Evidence) -> tuple[float, float, float]:
    count = len(visits)
    return (
        1 / count,
        np.sum(1 / visits.bursts) / count**2,
        np.sum(visits.noise / visits.bursts) / count**2,
    )


def _on(rows: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """``rows @ basis``, with NaN only in the variables that need a missing column."""
    missing = np.isnan(rows)
    if not missing.any():
        return rows @ basis
    return np.where(missing @ np.abs(basis) > 0, np.nan, np.where(missing, 0, rows) @ basis)
