"""Where each device's carrier lies and how it wanders, from the enrolled series.

A carrier offset is the device's own offset and wander, plus the receiver's wander, a fixed bias of
the receiver and the mode, and noise. The wander's variances are fitted to something like an Allan
variance: the differences between the means of ever longer stretches.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from radioprint.moments import winsorised
from radioprint.scoring import priors as prior
from radioprint.scoring.evidence import Summary
from radioprint.scoring.priors import Priors, noise_share, variance_given
from radioprint.table import Table

_LEVELS = 28  # stretches of one second, doubling up to years
_TELLING_S = 128.0  # over less, a radio that is warming up looks like any kind of oscillator
_MOST_DEGREES = 30  # at any one interval; beyond that the model's shape is what errs


@dataclass(frozen=True)
class Oscillators:
    """In hertz, one row a device. Variances of wander have a column for each process."""

    offset: np.ndarray
    wander: np.ndarray
    """Its ageing column includes the uncertainty of `offset`."""
    steady_noise: np.ndarray
    noise_slope: np.ndarray
    """Variance added by each unit of `Evidence.carrier_noise`."""
    usual_noise: np.ndarray
    least_step_s: np.ndarray
    """The least time that is taken to pass between two of its bursts."""
    enrolled_at: np.ndarray
    """UTC seconds, or 0."""
    receiver_wander: np.ndarray
    biases: dict[str, float]
    """By `condition`."""
    centre: float
    between: float
    """The variance of a random radio's offset about `centre`."""

    @classmethod
    def fit(cls, devices: Sequence[Sequence[Summary]], priors: Priors) -> Self:
        """Estimate everything from the summaries, leaning on priors where they are few."""
        count = len(devices)
        if not priors.has_carrier or not any(len(each.series) for own in devices for each in own):
            zeros, ones = np.zeros(count), np.ones(count)
            return cls(
                zeros, np.ones((count, 4)), ones, zeros, ones, ones, zeros, np.ones(4), {}, 0.0, 1.0
            )
        usual = priors.drift[0] ** 2
        points, conditions = _Points.of(devices)
        biases = _biases(points, len(conditions), priors)
        points = replace(points, value=points.value - biases[points.conditions].sum(axis=1))
        shared, points = _without_receiver(points, count, usual)
        usual_noise = _mean_by(points.device, points.noise, count)
        steady, slope = _noise(points, count, usual, pooled=not priors.mixed_models)
        points = replace(points, noise=steady[points.device] + slope[points.device] * points.noise)

        receiver = _wander(_Stretches.of(shared, 1), _classes(priors, prior.RECEIVER_SHARE))[0]
        # A device that was enrolled alone still has the receiver's wander in its series.
        left = _mean_by(points.device, points.alone, count)[:, None] * receiver
        stretches = _Stretches.of(points, count)
        known = stretches.from_noise + np.einsum("dlp,dp->dl", stretches.from_wander, left)
        classes = _classes(priors, 1 - prior.RECEIVER_SHARE)
        wander = _wander(replace(stretches, from_noise=known), classes, priors.mixed_models)
        doubt = ((wander + left) * stretches.share).sum(axis=1) + stretches.noise
        centre, between = _population(stretches.mean, doubt, priors)
        measured = np.isfinite(stretches.mean)
        wander[:, prior.AGEING] += np.where(measured, doubt, between)
        return cls(
            offset=np.where(measured, stretches.mean, centre),
            wander=wander,
            steady_noise=steady,
            noise_slope=slope,
            usual_noise=usual_noise,
            least_step_s=np.maximum(_mean_by(points.device, points.step_s, count), 1.0),
            enrolled_at=np.array([max(each.time or 0.0 for each in own) for own in devices]),
            receiver_wander=receiver,
            biases={name: float(bias) for name, bias in zip(conditions, biases, strict=True)},
            centre=centre,
            between=between,
        )

    @property
    def spread(self) -> np.ndarray:
        """The variance of each device's carrier about `offset` at an unknown time, less noise."""
        return self.wander.sum(axis=1) + self.receiver_wander.sum()

    def noise(self, stated: np.ndarray, devices: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The variance that noise gives a carrier of these devices, at this `carrier_noise`."""
        return self.steady_noise[devices] + self.noise_slope[devices] * stated

    def log_ratios(self, carrier: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """(bursts, devices): roughly what the carrier adds to a score at an unknown time."""
        variance = self.spread + self.noise(noise[:, None])
        degrees = prior.CARRIER_DEGREES
        tail = np.log1p((carrier[:, None] - self.offset) ** 2 / variance / (degrees - 2))
        return np.nan_to_num(np.log1p(self.between / variance) - (degrees + 1) * tail) / 2

    def bias(self, modes: np.ndarray, receiver: str | None) -> np.ndarray:
        """What a receiver adds to the carrier offset of bursts of these modes."""
        by_mode = {each: self.biases.get(condition("mode", each), 0.0) for each in set(modes)}
        own = self.biases.get(condition("receiver", receiver), 0.0)
        return own + np.fromiter(map(by_mode.__getitem__, modes), float, len(modes))


def condition(kind: str, name: str | None) -> str:
    """The key of a mode or a receiver."""
    return f"{kind} {name or ''}"


def correlation(lag_s: np.ndarray) -> np.ndarray:
    """(..., processes): of each process with itself so much later."""
    scaled = np.abs(lag_s)[..., None] / prior.TIME_SCALES_S
    return (1 + prior.SMOOTH * scaled) * np.exp(-scaled)


@dataclass(frozen=True, eq=False)
class _Points(Table):
    """Enrolled carrier offsets, by device and then by time."""

    device: np.ndarray
    time: np.ndarray
    value: np.ndarray
    noise: np.ndarray
    conditions: np.ndarray
    """(points, 2): the numbers of its mode and its receiver."""
    step_s: np.ndarray
    """The interval that was assumed for it, or 0 if it was timed."""
    dated: np.ndarray
    """Whether its time is true, so that it can be set beside other devices'."""
    alone: np.ndarray

    @classmethod
    def of(cls, devices: Sequence[Sequence[Summary]]) -> tuple[Self, list[str]]:
        numbers: dict[str, int] = {}
        facts = [
            (
                device,
                -(place + 1) * prior.UNDATED_GAP_S if each.time is None else each.time,
                each.time is not None,
                numbers.setdefault(condition("mode", each.mode), len(numbers)),
                numbers.setdefault(condition("receiver", each.receiver), len(numbers)),
                _assumed_step_s(each.series[:, 0]),
                len(each.series),
            )
            for device, own in enumerate(devices)
            for place, each in enumerate(own)
        ]
        sizes = np.array([fact[-1] for fact in facts])
        device, start, dated, mode, receiver, step_s, size = np.repeat(facts, sizes, axis=0).T
        seconds, value, noise = np.vstack([each.series for own in devices for each in own]).T
        place = np.arange(len(size)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
        time = start + np.where(step_s > 0, step_s * place, np.nan_to_num(seconds))
        conditions = np.column_stack([mode, receiver]).astype(int)
        dated = (dated > 0) & (step_s == 0)
        points = cls(device.astype(int), time, value, noise, conditions, step_s, dated, size > 0)
        return points[np.lexsort([time, device])], list(numbers)


@dataclass(frozen=True)
class _Stretches:
    """Each device's series, merged pairwise into one mean, and what the merging showed."""

    mean: np.ndarray
    noise: np.ndarray
    """The variance that noise gives `mean`."""
    share: np.ndarray
    """(devices, processes): the share of each process's variance that stays in `mean`."""
    interval_s: np.ndarray
    degrees: np.ndarray
    """(devices, intervals): how many pairs of stretches lay so far apart."""
    seen: np.ndarray
    """Half their mean squared difference."""
    from_noise: np.ndarray
    from_wander: np.ndarray
    """(devices, intervals, processes): what unit variance of each would add to `seen`."""

    @classmethod
    def of(cls, points: _Points, count: int) -> Self:
        device, value, noise = points.device, points.value.copy(), points.noise.copy()
        time = points.time - points.time[np.searchsorted(device, device)]
        weight, share = np.ones(len(time)), np.ones((len(time), 4))
        sums = np.zeros((count, _LEVELS, 7))
        for level in range(_LEVELS + 1):
            if 2**level > prior.VISIT_S >= 2 ** (level - 1):
                weight = np.minimum(weight, 8)  # a long visit is still one visit
            while len(a := _pairs(device, time // 2**level if level < _LEVELS else 0 * time)):
                b, lag_s = a + 1, time[a + 1] - time[a]
                both = np.minimum(correlation(lag_s), np.sqrt(share[a] * share[b]))
                shown = (value[b] - value[a]) ** 2 / 2, (noise[a] + noise[b]) / 2
                rows = np.column_stack([np.ones(len(a)), *shown, (share[a] + share[b]) / 2 - both])
                interval = np.log2(lag_s.clip(1, 2 ** (_LEVELS - 1))).astype(int)
                np.add.at(sums, (device[a], interval), rows)
                w = weight[b] / (weight[a] + weight[b])
                time[a], value[a] = time[a] + w * lag_s, value[a] + w * (value[b] - value[a])
                noise[a], weight[a] = (1 - w) ** 2 * noise[a] + w**2 * noise[b], weight[b] / w
                w = w[:, None]
                share[a] = (1 - w) ** 2 * share[a] + w**2 * share[b] + 2 * w * (1 - w) * both
                kept = np.delete(np.arange(len(time)), b)
                device, time, value = device[kept], time[kept], value[kept]
                noise, weight, share = noise[kept], weight[kept], share[kept]
        mean, error, left = np.full(count, np.nan), np.zeros(count), np.ones((count, 4))
        mean[device], error[device], left[device] = value, noise, share
        intervals = np.flatnonzero(sums[..., 0].any(axis=0))
        sums = sums[:, intervals]
        means = sums / np.maximum(sums[..., :1], 1)
        degrees = np.minimum(sums[..., 0], _MOST_DEGREES)
        return cls(
            mean,
            error,
            left,
            2.0**intervals,
            degrees,
            means[..., 1],
            means[..., 2] + 1e-12,
            means[..., 3:],
        )

    def fitted(self, priors: np.ndarray, together: np.ndarray | None = None) -> np.ndarray:
        """The likeliest variances under some priors, one set a device or a class.

        `together` (classes, devices) says how much each device counts in each class.
        """
        wander, worth = priors.copy(), prior.PRIOR_WORTH
        for _ in range(20):
            own = wander if together is None else wander[together.argmax(axis=0)]
            parts = self.from_wander * own[:, None]
            expected = self.from_noise + parts.sum(axis=2)
            degrees = self.degrees / expected
            pull = np.einsum("dl,dlp->dp", degrees * self.seen / expected, parts)
            count = np.einsum("dl,dlp->dp", degrees, parts)
            if together is not None:
                # No device outweighs the rest, however often it was enrolled.
                voice = np.minimum(2 * (np.median(count, axis=0) + 1) / (count + 1e-12), 1)
                pull, count = together @ (voice * pull), together @ (voice * count)
            # More than was expected is believed at once. Less is averaged by its logarithm, so
            # that a prior far too wide fades fast too.
            seen, trust = wander * (pull + 1e-12) / (count + 1e-12), count / (count + worth)
            blend = np.where(
                seen > priors,
                trust * seen + (1 - trust) * priors,
                seen**trust * priors ** (1 - trust),
            )
            wander = wander**0.2 * blend**0.8
        return wander

    def unexplained(self, wander: np.ndarray, together: np.ndarray) -> np.ndarray:
        """How much further each class moves between visits than its wander within them implies."""
        expected = self.from_noise + np.einsum("dlp,dp->dl", self.from_wander, wander)
        degrees = self.degrees * (self.interval_s > prior.TIME_SCALES_S[prior.WEATHER])
        total = degrees.sum(axis=1) + 1e-12
        voice = together * np.minimum(total, prior.PRIOR_WORTH) / total
        excess = np.minimum(self.seen - expected, 8 * expected)
        mean = (voice @ (degrees * excess).sum(axis=1)) / (voice @ total + prior.PRIOR_WORTH)
        return np.maximum(mean, 0) @ together

    def log_likelihood(self, wander: np.ndarray) -> np.ndarray:
        """(classes, devices), for (classes, processes) variances, over the longer intervals."""
        expected = self.from_noise + np.einsum("dlp,cp->cdl", self.from_wander, wander)
        degrees = self.degrees * (self.interval_s >= _TELLING_S)
        return -(degrees * (np.log(expected) + self.seen / expected)).sum(axis=2) / 2


def _assumed_step_s(seconds: np.ndarray) -> float:
    """0 for a timed series. A very short one may well be bursts that were cut out and joined."""
    if len(seconds) < 4 or seconds[-1] - seconds[0] > prior.UNTIMED_CAPTURE_S / 2:
        return 0.0
    return prior.UNTIMED_CAPTURE_S / len(seconds)


def _pairs(device: np.ndarray, cell: np.ndarray) -> np.ndarray:
    """The first rows of disjoint pairs of neighbours that share a device and a cell."""
    joins = (device[1:] == device[:-1]) & (cell[1:] == cell[:-1])
    rows = np.arange(len(joins))
    run_start = np.maximum.accumulate(np.where(joins, 0, rows + 1))
    return rows[joins & ((rows - run_start) % 2 == 0)]


def _classes(priors: Priors, share: float) -> np.ndarray:
    """(classes, processes): the usual oscillator, a crystal, a SAW resonator, and between them."""
    usual = share * priors.drift[0] ** 2 * prior.USUAL_SHARES
    crystal, saw = (
        np.maximum((ppm * priors.hertz_per_ppm) ** 2, usual)
        for ppm in (prior.CRYSTAL_PPM, prior.SAW_PPM)
    )
    return np.array([usual, np.sqrt(usual * crystal), crystal, np.sqrt(crystal * saw), saw])


def _wander(stretches: _Stretches, classes: np.ndarray, mixed: bool = False) -> np.ndarray:
    """Choose each device's class, fit the class to its members, and then each member."""
    # A class stands for a range of radios, so it is tried at several scales.
    scales = np.array([0.25, 1, 4])
    fits = np.logaddexp.reduce([stretches.log_likelihood(each * classes) for each in scales])
    belief = np.array([1, 0.02, 0.02, 0.02, 0.02])
    chosen = (fits + np.log(belief)[:, None]).argmax(axis=0)
    if mixed:
        wander = stretches.fitted(classes[chosen])
    else:  # a device that shows little is taken to be like its fleet
        belief = belief + np.bincount(chosen, minlength=len(classes))
        chance = belief[:, None] * np.exp(fits - fits.max(axis=0))
        # In doubt it is the more restless class, since too narrow a one cries wolf.
        chosen = (np.cumsum(chance, axis=0) < 0.9 * chance.sum(axis=0)).sum(axis=0)
        together = np.eye(len(classes))[:, chosen]
        fleet = stretches.fitted(classes, together)[chosen]
        # However many bursts show one slow swing, it is one draw.
        swings = np.maximum(1 / stretches.share - 1, 0)
        wander = fleet * (stretches.fitted(fleet) / fleet) ** (
            swings / (swings + 2 * prior.PRIOR_WORTH)
        )
        wander[:, prior.WEATHER] += stretches.unexplained(wander, together)
    # No enrollment is long enough to show that a radio does not age, and one day's cannot show
    # that the next will be alike.
    unseen = classes[0].sum() * stretches.share[:, prior.WALK] ** 2 - wander[:, 1:].sum(axis=1)
    least = np.maximum(unseen, classes[0, prior.AGEING])
    wander[:, prior.AGEING] = np.maximum(wander[:, prior.AGEING], least)
    return wander


def _biases(points: _Points, count: int, priors: Priors) -> np.ndarray:
    """Of each mode and receiver, from how a device's offset steps where either changes."""
    steps = np.flatnonzero(
        (np.diff(points.device) == 0) & np.diff(points.conditions, axis=0).any(axis=1)
    )
    steps = steps[:: len(steps) // 20_000 + 1]
    if not len(steps):
        return np.zeros(count)
    design = np.zeros((len(steps), count))
    for sign, rows in ((1, steps + 1), (-1, steps)):
        np.add.at(design, (np.arange(len(steps))[:, None], points.conditions[rows]), sign)
    change, usual = points.value[steps + 1] - points.value[steps], priors.drift[0] ** 2
    precision = np.full(count, 1 / usual)
    precision[points.conditions[:, 1]] = priors.hertz_per_ppm**-2  # clocks differ by a ppm
    biases, weight = np.zeros(count), np.full(len(steps), 1 / usual)
    for _ in range(5):
        weighted = design.T * weight
        biases = np.linalg.solve(weighted @ design + np.diag(precision), weighted @ change)
        squares = (change - design @ biases) ** 2
        typical = (2 * len(steps) * np.median(squares) + 2 * usual) / (len(steps) + 1)
        weight = 5 / (4 * typical + squares)  # Student's t
    return biases


def _without_receiver(points: _Points, count: int, usual: float) -> tuple[_Points, _Points]:
    """The movement that devices heard together share, and the points with it taken out.

    This is factor analysis with unit loadings, on slots of time that hold most devices.
    """
    rows = np.flatnonzero(points.dated)
    dated = points[rows]
    gaps = np.diff(dated.time)[np.diff(dated.device) == 0]
    if len(gaps) < 16:
        return points[:0], points
    tick = (dated.time - dated.time.min()) // max(2 * np.median(gaps), 1.0)
    receiver = dated.conditions[:, 1]
    _, first, slot = np.unique(
        tick + receiver * (tick.max() + 1), return_index=True, return_inverse=True
    )
    cells, cell = np.unique(slot * count + dated.device, return_inverse=True)
    (where, who), seen = np.divmod(cells, count), _mean_by(cell, dated.value)
    company = np.bincount(where) > 1
    if company.sum() < 8:
        return points[:0], points

    offset = _mean_by(who, seen, count)
    own = _mean_by(who, (seen - offset[who]) ** 2, count) + usual / 100
    common = own[who].min()
    for _ in range(30):
        doubt = 1 / (1 / common + np.bincount(where, 1 / own[who]))
        shared = doubt * np.bincount(where, (seen - offset[who]) / own[who])
        offset = _mean_by(who, seen - shared[where], count)
        squares = (seen - offset[who] - shared[where]) ** 2 + doubt[where]
        own = _mean_by(who, squares, count) + usual / 1000
        common = np.mean((shared**2 + doubt)[company])

    series = replace(dated[first], time=_mean_by(slot, dated.time), value=shared, noise=doubt)
    value, alone = points.value.copy(), points.alone.copy()
    for each in np.unique(receiver):
        heard, known = receiver == each, series[receiver[first] == each]
        value[rows[heard]] -= np.interp(dated.time[heard], known.time, known.value)
    alone[rows] = ~company[slot]
    busiest = receiver[first] == np.bincount(receiver).argmax()
    series = replace(series, device=np.zeros(len(series), int))[busiest & company]
    return series, replace(points, value=value, alone=alone)


def _noise(
    points: _Points, count: int, usual: float, *, pooled: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Each device's noise, from how far a point lies off the line through its two neighbours."""
    time, value, device = points.time, points.value, points.device
    rows = 1 + np.flatnonzero((device[2:] == device[:-2]) & (time[2:] - time[:-2] < prior.VISIT_S))
    span_s = time[rows + 1] - time[rows - 1]
    late = np.where(span_s > 0, (time[rows] - time[rows - 1]) / np.maximum(span_s, 1e-9), 0.5)
    line = (1 - late) * value[rows - 1] + late * value[rows + 1]
    squares = (value[rows] - line) ** 2 / (1 + late**2 + (1 - late) ** 2)
    who, counts = device[rows], np.bincount(device[rows], minlength=count)
    squares = np.minimum(squares, 10 * _mean_by(who, squares, count)[who])
    scatter = _mean_by(who, squares, count) + 1e-4 * usual
    level = _mean_by(device, points.noise, count)
    level[level == 0] = level.max()
    share = noise_share((squares / scatter[who])[:, None], points.noise[rows] / level[who])[0]
    expected = np.full(count, usual / 4)
    if pooled and len(rows):
        fleet = 1 - share + share * level / np.median(level[counts > 0])
        expected = fleet * np.median((scatter / fleet)[counts > 0])
    noise = variance_given(scatter, np.minimum(counts / 2, _MOST_DEGREES), expected)
    return noise * (1 - share), noise * share / level


def _population(offsets: np.ndarray, doubt: np.ndarray, priors: Priors) -> tuple[float, float]:
    known = offsets[np.isfinite(offsets)]
    if priors.mixed_models or len(known) < 2:
        return float(known.mean()) if len(known) else 0.0, float(priors.spread[0] ** 2)
    known = winsorised(known[:, None], 8 + 60 / len(known))[:, 0]
    between = variance_given(
        known.var(ddof=1), np.array(len(known) - 1), priors.spread[0] ** 2, np.median(doubt)
    )
    return float(known.mean()), float(between) * (1 + prior.PRIOR_WORTH / len(known))


def _mean_by(group: np.ndarray, values: np.ndarray, count: int = 0) -> np.ndarray:
    return np.bincount(group, values, count) / np.maximum(np.bincount(group, minlength=count), 1)
