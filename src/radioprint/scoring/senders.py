"""Grouping bursts by sender as they come, without being told how many senders there are."""

import numpy as np

from radioprint.dsp.compiled import compiled
from radioprint.scoring.evidence import Evidence
from radioprint.scoring.priors import CHECK, FEATURE_DEGREES, LEARNED, VISIT_S
from radioprint.scoring.scorer import Scorer

_KEY, _SERIAL, _COUNT, _TURN, _TIME = range(5)


class Senders:
    """A bounded set of senders. Each follows its own features, which move as time passes."""

    def __init__(self, capacity: int = 512, *, reluctance: float) -> None:
        """`reluctance` is the log odds against a burst being the first of a new sender."""
        self._reluctance = reluctance
        self._notes = np.zeros((capacity, 5))
        self._places = np.zeros((capacity, 2, 0))
        self._modes: dict[str | None, int] = {}

    def assign(
        self, scorer: Scorer, evidence: Evidence, time: np.ndarray, keys: np.ndarray | None = None
    ) -> np.ndarray:
        """Each row's sender, as a number that is never used again. Other `keys` never share one."""
        kind, spreads = scorer.priors.kind, scorer.spreads(evidence)
        used = (kind != CHECK) & ((kind != LEARNED) | (scorer.priors.features == 0))
        if self._places.shape[2] != used.sum():
            self._places = np.zeros((len(self._notes), 2, used.sum()))
        keys = np.zeros(len(evidence)) if keys is None else keys.astype(float)
        if scorer.priors.mixed_models:
            keys += [self._modes.setdefault(m, len(self._modes)) / 1024 for m in evidence.mode]
        values = evidence.vectors.astype(float)
        if scorer.priors.has_carrier:
            values[:, 0] = scorer.carrier(evidence)
        noise = np.isfinite(values) * (spreads.noise + spreads.visit / 400)
        values = np.nan_to_num(values)
        # Among radios of many models, a random one is of the sender's own.
        centre = values if scorer.priors.mixed_models else spreads.centre
        columns = np.array([values, noise, spreads.visit, spreads.between, centre])
        return _assign(
            self._notes,
            self._places,
            np.ascontiguousarray(columns[..., used]),
            np.column_stack([keys, time]),
            float(np.median(scorer.oscillators.least_step_s)),
            self._reluctance,
        )


@compiled
def _assign(
    notes: np.ndarray,
    places: np.ndarray,
    columns: np.ndarray,
    keys_and_times: np.ndarray,
    least_step_s: float,
    reluctance: float,
) -> np.ndarray:
    values, noise, visit, between, centre = columns
    serials, degrees = np.empty(len(values), np.int64), FEATURE_DEGREES
    turn, serial = notes[:, _TURN].max(), notes[:, _SERIAL].max()
    for row in range(len(values)):
        key, time = keys_and_times[row, 0], keys_and_times[row, 1]
        anyone = between[row] + visit[row] + noise[row] + 1e-30
        their_tails = degrees + (values[row] - centre[row]) ** 2 / anyone
        best, best_odds, best_moved, spare, least_worth = -1, -reluctance, 0.0, 0, 1e30
        for sender in range(len(notes)):
            # One-off bursts cannot crowd out a sender that has been heard many times.
            worth = notes[sender, _TURN] + len(notes) * min(notes[sender, _COUNT], 8)
            if worth < least_worth:
                spare, least_worth = sender, worth
            if notes[sender, _COUNT] == 0:
                break
            if notes[sender, _KEY] != key:
                continue
            lag_s = max(abs(time - notes[sender, _TIME]), least_step_s)
            moved, tails, scales = 2 * lag_s / (lag_s + VISIT_S), 1.0, 1.0
            for axis in range(values.shape[1]):
                if noise[row, axis] > 0 and places[sender, 1, axis] > 0:
                    variance = places[sender, 1, axis] + moved * visit[row, axis] + noise[row, axis]
                    square = (values[row, axis] - places[sender, 0, axis]) ** 2 / variance
                    tails = min(tails * (degrees + square) / their_tails[axis], 1e200)
                    scales *= variance / anyone[axis]
            odds = -(np.log(scales) + (degrees + 1) * np.log(tails)) / 2
            odds += np.log(min(notes[sender, _COUNT], 16) / 16)
            if odds > best_odds:
                best, best_odds, best_moved = sender, odds, moved
        if best < 0:
            best, serial = spare, serial + 1
            notes[best, _KEY], notes[best, _SERIAL], notes[best, _COUNT] = key, serial, 0
            for axis in range(values.shape[1]):
                places[best, 0, axis] = places[best, 1, axis] = 0.0
        for axis in range(values.shape[1]):
            doubt, error = places[best, 1, axis], noise[row, axis]
            if error > 0:
                doubt = doubt + best_moved * visit[row, axis] if doubt > 0 else 1e9 * error
                miss = values[row, axis] - places[best, 0, axis]
                places[best, 0, axis] += doubt / (doubt + error) * miss
                places[best, 1, axis] = doubt * error / (doubt + error)
        turn += 1
        notes[best, _COUNT] += 1
        notes[best, _TURN], notes[best, _TIME] = turn, time
        serials[row] = notes[best, _SERIAL]
    return serials
