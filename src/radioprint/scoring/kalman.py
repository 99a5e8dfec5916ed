"""The Kalman filter of one oscillator's wander.

A track is one row of numbers. It holds its mean, and how far its covariance lies below the
enrolled one. Both decay to zero, so a track that is new or long silent says just what the
enrollment does.
"""

import numpy as np

from radioprint.dsp.compiled import compiled
from radioprint.scoring.priors import TIME_SCALES_S

STATES = 6
"""Ageing, walk, warm-up, weather, and the trends of the last two times their time scales."""
WEATHER_TREND = 5
GAINED = STATES
TIME, HITS, SPACING_S, NOISE_GAIN, MET, ANCHOR = range(STATES + STATES**2, STATES + STATES**2 + 6)
"""When it was last heard, how often, at what usual interval, the log of its noise's scale,
whether it has met another track, and what is left of the level at which it began."""
SIZE = ANCHOR + 1


def under(tracks: np.ndarray, wander: np.ndarray, new_wander: np.ndarray) -> np.ndarray:
    """Tracks with the same means under other variances of wander, which a new enrollment gives."""
    scale = np.sqrt(new_wander / wander)[..., [0, 1, 2, 3, 2, 3]]
    moved = tracks.copy()
    factors = scale[..., None] * scale[..., None, :]
    moved[..., GAINED:TIME] *= factors.reshape(*scale.shape[:-1], STATES**2)
    return moved


@compiled
def predict(track: np.ndarray, wander: np.ndarray, lag_s: float) -> tuple[float, float]:
    """The mean and variance of the wander so long after the track's last burst."""
    mean, variance = 0.0, wander[0] + wander[1] + wander[2] + wander[3]
    if track[HITS] == 0:
        return mean, variance
    warm, weather = lag_s / TIME_SCALES_S[2], lag_s / TIME_SCALES_S[3]
    warm_left, weather_left = np.exp(-min(warm, 50.0)), np.exp(-min(weather, 50.0))
    reach = (
        np.exp(-min(lag_s / TIME_SCALES_S[0], 50.0)),
        np.exp(-min(lag_s / TIME_SCALES_S[1], 50.0)),
        (1 + warm) * warm_left,
        (1 + weather) * weather_left,
        warm * warm_left,
        weather * weather_left,
    )
    for a in range(STATES):
        mean += reach[a] * track[a]
        for b in range(STATES):
            variance -= reach[a] * reach[b] * track[GAINED + a * STATES + b]
    return mean, max(variance, 0.0)


@compiled
def update(
    track: np.ndarray, wander: np.ndarray, lag_s: float, innovation: float, variance: float
) -> None:
    """Move on by `lag_s`, and take in a burst that lay `innovation` off with that variance."""
    for process in range(4):
        scaled = min(lag_s / TIME_SCALES_S[process], 50.0)
        left, trend = np.exp(-scaled), process + 2 if process >= 2 else -1
        _advance(track, process, trend, 1, left, scaled)
        for other in range(STATES):
            _advance(track[GAINED + other * STATES :], process, trend, 1, left, scaled)
        for other in range(STATES):
            _advance(track[GAINED + other :], process, trend, STATES, left, scaled)
    gain = np.zeros(STATES)
    gain[:4] = wander
    for a in range(STATES):
        for b in range(4):
            gain[a] -= track[GAINED + a * STATES + b]
    for a in range(STATES):
        track[a] += gain[a] * innovation / variance
        for b in range(STATES):
            track[GAINED + a * STATES + b] += gain[a] * gain[b] / variance
    track[ANCHOR] *= np.exp(-min(lag_s / TIME_SCALES_S[3], 50.0))
    if track[HITS] == 0:
        track[ANCHOR] = track[:4].sum()
    track[HITS] += 1


@compiled
def step_variance(wander: np.ndarray, lag_s: float) -> float:
    """Of the change of the wander over so long."""
    variance = 0.0
    for process in range(4):
        scaled = min(lag_s / TIME_SCALES_S[process], 50.0)
        variance += 2 * wander[process] * (1 - (1 + scaled * (process >= 2)) * np.exp(-scaled))
    return variance


@compiled
def _advance(
    values: np.ndarray, level: int, trend: int, stride: int, left: float, scaled: float
) -> None:
    if trend < 0:
        values[level * stride] *= left
        return
    a, b = values[level * stride], values[trend * stride]
    values[level * stride] = left * (a + scaled * (a + b))
    values[trend * stride] = left * (b - scaled * (a + b))
