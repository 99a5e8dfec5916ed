"""Setting a burst's carrier against a track, and moving the tracks of devices and receiver.

Each oscillator has a filter of its own, so a burst costs the same in a fleet of any size.
"""

from typing import NamedTuple

import numpy as np

from radioprint.dsp.compiled import compiled
from radioprint.scoring.kalman import NEVER_S, predict, step_variance, update
from radioprint.scoring.priors import CARRIER_DEGREES, TIME_SCALES_S, WEATHER
from radioprint.scoring.records import STATES, UNCLAIMED, VOUCHED, Record

TURNS = 8
"""An oscillator is off the air once it has missed so many of its turns."""
_UNREST_AT_EASE, _MOST_UNREST, _RUNNING_BURSTS = 4.0, 16.0, 1000


class Fit(NamedTuple):
    """How a carrier fits a track."""

    miss: float
    variance: float
    ratio: float
    """The log of how much likelier it is than from a random radio."""
    square: float
    """The miss as a squared standard normal deviate."""


@compiled
def against(
    fleet: Record, device: Record, track: Record, burst: Record, carrier: float, doubt: float
) -> Fit:
    """`carrier` is the burst's less the receiver's part, which has the variance `doubt`."""
    mean, variance = predict(track, device.wander, lag_of(device, track, burst))
    miss, variance = carrier - device.offset - mean, variance + doubt + _noise(device, track, burst)
    if not burst.measured:
        return Fit(miss, variance, 0.0, 0.0)
    apart, anyone = (
        carrier - (device.offset if fleet.mixed else fleet.centre),
        fleet.between + variance,
    )
    tail = np.log1p(miss * miss / variance / (CARRIER_DEGREES - 2))
    their_tail = np.log1p(apart * apart / anyone / (CARRIER_DEGREES - 2))
    ratio = (np.log(anyone / variance) + (CARRIER_DEGREES + 1) * (their_tail - tail)) / 2
    return Fit(miss, variance, ratio, (CARRIER_DEGREES - 0.5) * tail)


@compiled
def lag_of(device: Record, track: Record, burst: Record) -> float:
    """Since the track's last burst."""
    return max(abs(burst.time - track.time), device.least_step_s) if burst.timed else NEVER_S


@compiled
def follow(device: Record, track: Record, burst: Record, fit: Fit) -> None:
    """Move a device's track, and let it learn how noisy its bursts are now."""
    excess = min(fit.miss**2 / fit.variance, 9.0) - 1
    gain = track.noise_gain + 0.04 * excess * _noise(device, track, burst) / fit.variance
    update(track, device.wander, lag_of(device, track, burst), fit.miss, fit.variance)
    track.time, track.noise_gain = burst.time, min(max(gain, -1.4), 2.0)


@compiled
def set_by_reference(fleet: Record, burst: Record, fit: Fit, receiver: Record) -> None:
    """Put the reference's miss down to the receiver, if a crystal could have moved so far."""
    lag_s = max(abs(burst.time - receiver.reference_time), 1.0)
    possible = fit.variance + step_variance(fleet.crystal_wander, lag_s)
    if fit.miss**2 < 25 * (possible + receiver.diffusion * lag_s):
        moved = fit.miss * (fit.square > 4)
        receiver.jump += moved
        receiver.diffusion += (moved**2 / lag_s - receiver.diffusion) / (2 if moved else 8)
        receiver.reference_time = burst.time


@compiled
def note_unrest(
    fleet: Record,
    device: Record,
    track: Record,
    burst: Record,
    fit: Fit,
    shared: Record,
    receiver: Record,
    is_another: bool,
) -> None:
    """Loosen the receiver's track while different devices keep missing in the same direction."""
    # No filter does worse than to repeat the last burst, whatever it says of itself.
    lag_s = lag_of(device, track, burst)
    plain = step_variance(device.wander, lag_s) + step_variance(fleet.receiver_wander, lag_s)
    variance = min(fit.variance, plain + 2 * _noise(device, track, burst))
    surprise = min(max(fit.miss / np.sqrt(variance), -3.0), 3.0)
    agreement = surprise * receiver.last_surprise * is_another
    receiver.unrest = min(max(receiver.unrest + (agreement - 0.3) / 4, 0.0), _MOST_UNREST)
    receiver.running = max(receiver.running - 1, 0.0)
    if receiver.unrest > _UNREST_AT_EASE and agreement > 0:
        receiver.running += _RUNNING_BURSTS * (receiver.running < _RUNNING_BURSTS)
        added = min(fit.miss**2, receiver.last_miss**2) / 4
        turns = TIME_SCALES_S[WEATHER] / (TURNS * max(shared.spacing_s, 0.25))
        shared.gained[0, 0] -= added
        shared.gained[WEATHER + 2, WEATHER + 2] -= added * turns**2
    receiver.last_surprise, receiver.last_miss = surprise, fit.miss


@compiled
def recentre(devices: np.ndarray, tracks: np.ndarray, shared: Record) -> float:
    """While the receiver runs off, what the live tracks have done in common is the receiver's.

    Being filtered apart from it, they take up some of its movement. Returns the variance that is
    left in the receiver's offset.
    """
    common, total, count = np.zeros(STATES), 0.0, 0
    for number in range(len(devices)):
        for kind in (VOUCHED, UNCLAIMED):
            track, weight = tracks[number, kind], 1 / devices[number].spread
            if _is_live(track, shared):
                total, count = total + weight, count + 1
                common[0] -= weight * track.anchor
                for state in range(STATES):
                    common[state] += weight * track.mean[state]
    if count < 3:
        return 0.0
    for state in range(STATES):
        shared.mean[state] += common[state] / total
        for number in range(len(devices)):
            for kind in (VOUCHED, UNCLAIMED):
                if _is_live(tracks[number, kind], shared):
                    tracks[number, kind].mean[state] -= common[state] / total
    return 1 / total


@compiled
def _is_live(track: Record, shared: Record) -> bool:
    return bool(track.hits > 1 and abs(shared.time - track.time) < TURNS * track.spacing_s)


@compiled
def _noise(device: Record, track: Record, burst: Record) -> float:
    noise = (device.steady_noise + device.noise_slope * burst.noise) / burst.bursts
    return noise * np.exp(track.noise_gain) if track.hits else noise
