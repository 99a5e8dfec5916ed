"""The flaws of a modulator, read from fitted pulse responses."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from radioprint.signals.adsb.pulse_model import USUAL_EDGE_NS, PulseModel
from radioprint.signals.front_end import Feature

_NEPER_DB = 20 / math.log(10)
_IMAGINARY = -1j
_LATEST_ECHO_CHIPS = 1.5


@dataclass(frozen=True)
class _Reading:
    """A feature that is `usual` plus the real part of `scale` times a term's coefficient."""

    feature: Feature
    term: str
    scale: complex = 1.0
    usual: float = 0.0


_AT_ANY_RATE = (
    _Reading(Feature("width_ns", 1.0, 16.0), "width"),
    _Reading(Feature("tilt_db", 0.015, 0.2), "slope", _NEPER_DB),
    _Reading(Feature("chirp_rad", 0.005, 0.1), "slope", _IMAGINARY),
    _Reading(Feature("edge_phase_ns", 0.4, 8.0), "width", _IMAGINARY),
)
_OF_EDGES = (
    _Reading(Feature("edge_gap_ns", 1.5, 25.0), "gap"),
    _Reading(Feature("edge_ns", 1.5, 15.0), "edge", usual=USUAL_EDGE_NS),
    _Reading(Feature("edge_skew_ns", 1.0, 5.0), "skew"),
    _Reading(Feature("edge_turn_ns", 0.4, 3.0), "delay", _IMAGINARY),
)


@dataclass(frozen=True)
class PulseFlaws:
    """Fixed weights from responses of unit gain to features, and to what those leave unsaid."""

    features: tuple[Feature, ...]
    weights: np.ndarray
    usual: np.ndarray
    leftover: np.ndarray

    @property
    def residual_size(self) -> int:
        return 2 * self.leftover.shape[1]

    def read(self, responses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Features and residual of responses (frames, lags, points)."""
        flat = responses.reshape(len(responses), len(self.weights))
        return (flat @ self.weights).real + self.usual, (flat @ self.leftover).view(np.float64)


@cache
def pulse_flaws(model: PulseModel) -> PulseFlaws:
    """Work out the weights for a model."""
    readings: tuple[_Reading, ...]
    if model.resolves_edges:
        readings, whitening = _AT_ANY_RATE + _OF_EDGES, model.whitening
        own, like_a_filter = ("width", "slope", "gap"), ("gain", "delay", "edge", "skew")
        weights, leftover = _regress(model, whitening, own + like_a_filter)
        # No filter or echo can mimic the terms that tell a rise from a fall, so let none try.
        weights |= _regress(model, whitening, own, _echoes(model))[0]
    else:
        # These rows see the merge response alone, which any filter leaves at 0.
        readings, whitening = _AT_ANY_RATE, model.whitening[model.single_size :]
        weights, leftover = _regress(model, whitening, ("width", "slope"))
    return PulseFlaws(
        features=tuple(each.feature for each in readings),
        weights=np.column_stack([weights[each.term] * each.scale for each in readings]),
        usual=np.array([each.usual for each in readings]),
        leftover=leftover.T.astype(complex),
    )


def _regress(
    model: PulseModel, whitening: np.ndarray, names: tuple[str, ...], *nuisance: np.ndarray
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """The least-squares weights of each named term, and the map to the whitened residual."""
    terms = whitening @ np.hstack([model.terms(*names), *nuisance])
    weights = np.linalg.pinv(terms) @ whitening
    return dict(zip(names, weights, strict=False)), whitening - terms @ weights


def _echoes(model: PulseModel) -> np.ndarray:
    """The usual pulse at each delay of the grid, a column each."""
    pulse = model.terms("gain")[:, 0]
    delays = range(-model.points // 2, int(_LATEST_ECHO_CHIPS * model.points) + 1)
    echoes = np.column_stack([np.roll(pulse, delay) for delay in delays])
    echoes[model.single_size :] = 0
    return echoes
