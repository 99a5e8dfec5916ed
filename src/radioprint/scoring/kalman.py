"""The Kalman filter of one oscillator's wander.

A track holds its mean, and how far its covariance lies below the enrolled one. Both decay to zero,
so a track that is new or long silent says just what the enrollment does.
"""

import numpy as np

from radioprint.dsp.compiled import compiled
from radioprint.scoring.priors import TIME_SCALES_S, WARM_UP, WEATHER
from radioprint.scoring.records import STATES, Record

NEVER_S = 1e12


def under(tracks: np.ndarray, wander: np.ndarray, new_wander: np.ndarray) -> np.ndarray:
    """Tracks with the same means under other variances of wander, which a new enrollment gives."""
    scale = np.sqrt(new_wander / wander)[..., [0, 1, 2, 3, WARM_UP, WEATHER]]
    moved = tracks.copy()
    moved["gained"] *= scale[..., None] * scale[..., None, :]
    return moved


@compiled
def predict(track: Record, wander: np.ndarray, lag_s: float) -> tuple[float, float]:
    """The mean and variance of the wander so long after the track's last burst."""
    mean, variance = 0.0, wander[0] + wander[1] + wander[2] + wander[3]
    if track.hits == 0 or lag_s >= NEVER_S:
        return mean, variance
    warm, warm_left = _decay(WARM_UP, lag_s)
    weather, weather_left = _decay(WEATHER, lag_s)
    reach = (
        _decay(0, lag_s)[1],
        _decay(1, lag_s)[1],
        (1 + warm) * warm_left,
        (1 + weather) * weather_left,
        warm * warm_left,
        weather * weather_left,
    )
    means, gained = track.mean, track.gained
    for a in range(STATES):
        mean += reach[a] * means[a]
        for b in range(STATES):
            variance -= reach[a] * reach[b] * gained[a, b]
    return mean, max(variance, 0.0)


@compiled
def update(track: Record, wander: np.ndarray, lag_s: float, miss: float, variance: float) -> None:
    """Move on by `lag_s`, and take in a burst that lay `miss` off with that variance."""
    means, gained = track.mean, track.gained
    for process in range(4):
        scaled, left = _decay(process, lag_s)
        _advance(means, process, scaled, left)
        for state in range(STATES):
            _advance(gained[state], process, scaled, left)
        for state in range(STATES):
            _advance(gained[:, state], process, scaled, left)
    # Huber's weight, so that one odd burst moves a track little.
    variance *= max(abs(miss) / np.sqrt(variance) / 2, 1.0)
    gain = np.empty(STATES)
    for a in range(STATES):
        gain[a] = (
            (wander[a] if a < 4 else 0.0)
            - gained[a, 0]
            - gained[a, 1]
            - gained[a, 2]
            - gained[a, 3]
        )
    for a in range(STATES):
        means[a] += gain[a] * miss / variance
        for b in range(STATES):
            gained[a, b] += gain[a] * gain[b] / variance
    if track.hits:
        track.anchor *= _decay(WEATHER, lag_s)[1]
        track.spacing_s += (min(lag_s, 86400.0) - track.spacing_s) / min(track.hits, 16.0)
    else:
        track.anchor = means[0] + means[1] + means[2] + means[3]
    track.hits += 1


@compiled
def step_variance(wander: np.ndarray, lag_s: float) -> float:
    """Of the change of the wander over so long."""
    variance = 0.0
    for process in range(4):
        scaled, left = _decay(process, lag_s)
        variance += 2 * wander[process] * (1 - (1 + scaled * (process >= WARM_UP)) * left)
    return variance


@compiled
def _decay(process: int, lag_s: float) -> tuple[float, float]:
    scaled = min(lag_s / TIME_SCALES_S[process], 50.0)
    return scaled, np.exp(-scaled)


@compiled
def _advance(values: np.ndarray, process: int, scaled: float, left: float) -> None:
    if process < WARM_UP:
        values[process] *= left
        return
    level, trend = values[process], values[process + 2]
    values[process] = left * (level + scaled * (level + trend))
    values[process + 2] = left * (trend - scaled * (level + trend))
