"""Every burst against every device, by all but the carrier offset."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from radioprint.dsp.compiled import compiled
from radioprint.scoring.evidence import Evidence
from radioprint.scoring.plda import Plda, Space
from radioprint.scoring.priors import CHECK, FEATURE_DEGREES, LEARNED
from radioprint.table import rows_by_value

IMPOSSIBLE = -1e4
"""The log-likelihood ratio of a device that does not send in a burst's mode."""


@dataclass(frozen=True)
class Comparison:
    """How well each row fits each device."""

    ratios: np.ndarray
    """(2, rows, devices): the log of how much likelier the measured features, and the learned
    ones, are from that device than from a random radio."""
    misfit: np.ndarray
    """(2, rows, devices): squared deviations, each weighted by how much its axis tells; and that
    of the symbol clock."""
    clock_error: np.ndarray
    """The standard deviation of the latter, in ppm."""
    moments: np.ndarray
    """(rows, 2): the sums of those weights and of their squares."""


def model_of(modes: Mapping[str, Plda], mode: str | None) -> Plda | None:
    """Where each device has one mode, captures that name none stand in for any."""
    stand_in = modes[""] if "" in modes and not modes[""].shrinks else None
    return modes.get(mode or "", stand_in)


def spaces(
    modes: Mapping[str, Plda], evidence: Evidence
) -> Iterator[tuple[np.ndarray, Plda, Space]]:
    """The rows that share a mode and a set of measured columns, with their axes.

    Rows of a mode that was never enrolled are left out.
    """
    for mode in set(evidence.mode):
        if (plda := model_of(modes, mode)) is None:
            continue
        rows = np.flatnonzero(evidence.mode == mode)
        missing = np.isnan(evidence.vectors[rows]) & plda.joint
        pattern = missing @ np.random.default_rng(0).random(missing.shape[1])
        for alike in rows_by_value(pattern):
            yield rows[alike], plda, plda.space(missing[alike[0]])


def compare(
    modes: Mapping[str, Plda], evidence: Evidence, trust: np.ndarray, devices: int, mixed: bool
) -> Comparison:
    """`trust` weighs the measured and the learned features in the misfit."""
    ratios = np.zeros((2, len(evidence), devices), np.float32)
    misfit, moments = np.zeros_like(ratios), np.zeros((len(evidence), 2))
    absent, clock_error = np.full(misfit.shape[1:], mixed), np.ones(len(evidence))
    for rows, plda, space in spaces(modes, evidence):
        absent[rows] = mixed & ~plda.present
        points, noise = space.place(evidence[rows])
        part = np.select([space.kind == CHECK, space.kind == LEARNED], [2, 1], 0)
        # Among radios of different models, any feature may tell.
        telling = 1.0 if mixed else space.between / (space.between + space.visit + noise)
        weights = np.where(part == 2, 1.0, (telling * np.minimum(trust, 1)[part % 2]) ** 2)
        weights = np.isfinite(points) * np.maximum(weights, 1e-6)
        moments[rows] = np.column_stack([weights.sum(axis=1), (weights**2).sum(axis=1)])
        for axis in np.flatnonzero(part == 2):
            clock_error[rows] = (
                np.sqrt(noise[:, axis] + space.visit[axis]) / space.axes[:, axis].sum()
            )
        placed = _single(np.nan_to_num(points).clip(-1e6, 1e6)), _single(noise.clip(0, 1e12))
        enrolled = _single(space.centres.T), _single(space.widths.T)
        population = _single(space.between + space.visit)
        _compare(
            rows, part, mixed, *placed, _single(weights), *enrolled, population, ratios, misfit
        )
    ratios[0][absent], misfit[0][absent] = IMPOSSIBLE, -IMPOSSIBLE
    return Comparison(ratios, misfit, clock_error, moments)


def _single(values: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(values, np.float32)


@compiled
def _compare(
    rows: np.ndarray,
    part: np.ndarray,
    mixed: bool,
    points: np.ndarray,
    noise: np.ndarray,
    weights: np.ndarray,
    centres: np.ndarray,
    widths: np.ndarray,
    population: np.ndarray,
    ratios: np.ndarray,
    misfit: np.ndarray,
) -> None:
    """Student's t on each axis. Its terms are multiplied up, to take one logarithm for many.

    Where models are `mixed`, the random radio is another of the device's own model.
    """
    devices, degrees = centres.shape[1], np.float32(FEATURE_DEGREES)
    for index, row in enumerate(rows):
        tails, scales = np.ones((3, devices)), np.ones((3, devices))
        used = [False, False, False]
        for axis in range(len(part)):
            weight, point, error = weights[index, axis], points[index, axis], noise[index, axis]
            if weight == 0:
                continue
            used[part[axis]] = True
            tail, scale, fit = tails[part[axis]], scales[part[axis]], misfit[part[axis] // 2, row]
            centre, width = centres[axis], widths[axis]
            anyone = np.float32(1) / (population[axis] + error)
            their_tail = np.float32(1) / (degrees + point * point * anyone)
            for device in range(devices):
                variance, offset = width[device] + error, point - centre[device]
                square = offset * offset / variance
                fit[device] += weight * square / np.sqrt(np.float32(1) + square / degrees)
                if mixed:
                    their_tail = np.float32(1) / (degrees + offset * offset * anyone)
                tail[device] *= min((degrees + square) * their_tail, np.float32(1e9))
                scale[device] *= variance * anyone
        for kind in range(2):
            for device in range(devices * used[kind]):
                ratios[kind, row, device] = -0.5 * (
                    np.log(scales[kind, device]) + (degrees + 1) * np.log(tails[kind, device])
                )
