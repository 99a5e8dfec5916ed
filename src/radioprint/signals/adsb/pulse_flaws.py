"""The flaws of a modulator, read from fitted pulse responses."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from radioprint.signals.adsb.pulse_model import USUAL_EDGE_NS, PulseModel
from radioprint.signals.front_end import Feature

_NEPER_DB = 20 / math.log(10)
_IMAGINARY = -1j
_LATEST_ECHO_CHIPS = 1.5
_ECHO_RIDGE = 3e-4
"""A pulse has next to nothing at 2 MHz, so there the channel is taken to be clear."""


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
_LIKE_A_FILTER = ("gain", "delay", "edge", "skew")


@dataclass(frozen=True)
class _ThroughChannel:
    """Reads the terms that tell a rise from a fall, which no filter or echo can mimic.

    A channel still shapes them. So the lone pulse gives each frame's channel, and the terms are
    passed through that before they are fitted.
    """

    names: tuple[str, ...]
    to_taps: np.ndarray
    clear_taps: np.ndarray
    """A channel's taps are ``flat @ to_taps + clear_taps``: a lone 1 for the usual pulse."""
    view: np.ndarray
    """Whitens a flat response, less whatever echoes of the usual pulse could explain."""
    terms: np.ndarray
    """(taps, terms, viewed values)."""

    @classmethod
    def of(cls, model: PulseModel, names: tuple[str, ...], whitening: np.ndarray) -> Self:
        delays = np.arange(-model.points // 2, int(_LATEST_ECHO_CHIPS * model.points) + 1)
        terms = np.array(
            [model.terms("gain", *names, late_points=delay) for delay in delays.tolist()]
        )
        echoes, own = terms[:, :, 0].T, terms[delays == 0][0, :, 1:]
        to_taps = _ridge_weights(_without(model.whitening, own), echoes)
        clear_taps = (delays == 0) - to_taps @ echoes @ (delays == 0)
        view = _without(whitening, echoes) if model.resolves_edges else whitening
        return cls(names, to_taps.T, clear_taps, view.T, terms[:, :, 1:].mT @ view.T)

    def coefficients(self, flat: np.ndarray) -> dict[str, np.ndarray]:
        """How much of each term the flat responses (frames, values) hold."""
        terms = np.tensordot(flat @ self.to_taps + self.clear_taps, self.terms, axes=1)
        heard = terms.conj() @ (flat @ self.view)[..., None]
        sizes = np.linalg.solve(terms.conj() @ terms.mT, heard)[..., 0]
        return dict(zip(self.names, sizes.T, strict=True))


@dataclass(frozen=True)
class PulseFlaws:
    """Turns responses of unit gain into features, and into what those leave unsaid."""

    readings: tuple[_Reading, ...]
    own: _ThroughChannel
    weights: dict[str, np.ndarray]
    """Of the terms that a filter could also give."""
    leftover: np.ndarray

    @property
    def features(self) -> tuple[Feature, ...]:
        return tuple(each.feature for each in self.readings)

    @property
    def residual_size(self) -> int:
        return 2 * self.leftover.shape[1]

    def read(self, responses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Features and residual of responses (frames, lags, points)."""
        flat = responses.reshape(len(responses), len(self.leftover))
        found = self.own.coefficients(flat) | {term: flat @ w for term, w in self.weights.items()}
        features = [(found[each.term] * each.scale).real + each.usual for each in self.readings]
        return np.column_stack(features), (flat @ self.leftover).view(np.float64)


@cache
def pulse_flaws(model: PulseModel) -> PulseFlaws:
    """Work out the weights for a model."""
    readings: tuple[_Reading, ...]
    own: tuple[str, ...]
    filtered: tuple[str, ...]
    if model.resolves_edges:
        readings, whitening = _AT_ANY_RATE + _OF_EDGES, model.whitening
        own, filtered = ("width", "slope", "gap"), _LIKE_A_FILTER
    else:
        # These rows see the merge response alone, which any filter leaves at 0.
        readings, whitening = _AT_ANY_RATE, model.whitening[model.single_size :]
        own, filtered = ("width", "slope"), ()
    terms = model.terms(*filtered, *own)
    weights = np.linalg.pinv(whitening @ terms) @ whitening
    return PulseFlaws(
        readings,
        _ThroughChannel.of(model, own, whitening),
        dict(zip(filtered, weights, strict=False)),
        _without(whitening, terms).T.astype(complex),
    )


def _without(whitening: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """A whitening that is blind to `terms`."""
    seen = whitening @ terms
    return whitening - seen @ np.linalg.pinv(seen) @ whitening


def _ridge_weights(whitening: np.ndarray, terms: np.ndarray) -> np.ndarray:
    seen = whitening @ terms
    gram = seen.T @ seen
    ridge = _ECHO_RIDGE * np.diag(gram).mean() * np.eye(len(gram))
    return np.linalg.solve(gram + ridge, seen.T @ whitening)
