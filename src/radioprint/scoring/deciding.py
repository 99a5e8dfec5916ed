"""Burst by burst: add the carrier to the other evidence, decide, and move the tracks.

An identity vouches for a track, and only such a track counts in naming. Bursts without one are
held to the enrolled pattern, and only help to follow the receiver: tracks that follow the nearest
burst would slip onto each other.
"""

import numpy as np

from radioprint.dsp.compiled import compiled
from radioprint.scoring.claims import (
    LEAST_SILENCE_S,
    OFF_TRACK,
    checked,
    is_in_bounds,
    second_oscillator,
)
from radioprint.scoring.following import (
    against,
    follow,
    note_unrest,
    recentre,
    set_by_reference,
)
from radioprint.scoring.kalman import NEVER_S, predict, update
from radioprint.scoring.records import (
    BLANK,
    BORNE_OUT,
    CONTRADICTED,
    DISPUTED,
    FOREIGN,
    NAMED,
    RIVAL,
    UNCLAIMED,
    UNDECIDED,
    UNKNOWN,
    VOUCHED,
    Record,
)

_FAR = 8.0
"""Devices so many standard deviations from a carrier are weighed only if they could still win."""
_MOST_ADRIFT_S = 3600.0


@compiled
def decide(
    fleet: Record,
    devices: np.ndarray,
    tracks: np.ndarray,
    shared: Record,
    receiver: Record,
    bursts: np.ndarray,
    scores: np.ndarray,
    misfits: np.ndarray,
    out: np.ndarray,
    first: int,
    patience: float,
) -> int:
    """Fill `out` from row `first` on, and return the next row; it stops early if `is_restless`.

    `scores` and `misfits` hold all the evidence but the carrier. `shared` is the receiver's track.
    """
    for row in range(first, len(bursts)):
        burst, result = bursts[row], out[row]
        lag_s = abs(burst.time - shared.time) if burst.timed else NEVER_S
        shift, doubt = predict(shared, fleet.receiver_wander, lag_s)
        if burst.timed and burst.measured and 0 <= burst.claimed == receiver.reference - 1:
            device, track = devices[burst.claimed], tracks[burst.claimed, VOUCHED]
            own = against(fleet, device, track, burst, burst.carrier - receiver.jump - shift, doubt)
            if misfits[0, row, burst.claimed] <= burst.limits[2]:
                set_by_reference(fleet, burst, own, receiver)
        doubt += _adrift(receiver, burst)
        result.receiver, result.jump = receiver.jump + shift, receiver.jump
        carrier = burst.carrier - result.receiver
        # With no identities to hold it, the receiver's track may have slipped by a device.
        slip = max(predict(shared, fleet.receiver_wander, NEVER_S)[1] / 4, receiver.gauge)
        slip = max(doubt, receiver.unvouched * slip)
        others = _rank(fleet, devices, tracks, burst, scores[row], carrier, slip, result)
        subject = result.nearest
        own = against(fleet, devices[subject], tracks[subject, VOUCHED], burst, carrier, slip)
        _name(burst, _misfit(misfits, row, subject, burst, result) + own.square, result)
        if burst.new and result.status == NAMED and _stayed(tracks[subject, VOUCHED], burst):
            result.status = UNDECIDED

        subject = burst.claimed if burst.claimed >= 0 else subject
        device, misfit = devices[subject], _misfit(misfits, row, subject, burst, result)
        still = against(fleet, device, tracks[subject, BLANK], burst, carrier, doubt)
        if burst.claimed >= 0:
            own = against(fleet, device, tracks[subject, VOUCHED], burst, carrier, doubt)
        bounded = is_in_bounds(fleet, device, burst, still, own)
        if burst.claimed >= 0:
            ratio = scores[row, subject] + own.ratio
            result.odds = ratio - max(others, 0.0)
            result.claim = (
                checked(fleet, burst, own, misfit, ratio, result.odds) if bounded else CONTRADICTED
            )
            if burst.timed and burst.measured and bounded and misfit <= burst.limits[3]:
                other = against(fleet, device, tracks[subject, RIVAL], burst, carrier, doubt)
                afresh = scores[row, subject] + still.ratio
                may_be = checked(fleet, burst, still, misfit, afresh, afresh - max(others, 0.0))
                result.claim = second_oscillator(
                    device, tracks[subject], burst, own, other, still, result.claim, may_be
                )
            _name_by_claim(burst, result)
        result.misfit = misfit + still.square
        result.expected, result.variance = burst.carrier - own.miss, own.variance

        if not burst.measured or burst.claimed == FOREIGN:
            continue
        if burst.timed and bounded and (burst.claimed >= 0 or result.status != UNKNOWN):
            _learn(fleet, devices, tracks, shared, receiver, burst, result, subject)
        if burst.claimed >= 0:
            receiver.claims_missed = 0.75 * receiver.claims_missed + (result.claim == CONTRADICTED)
        else:
            receiver.misses = max(receiver.misses + (-1 if result.status == NAMED else 1), 0.0)
        if is_restless(receiver, patience):
            return row + 1
    return len(bursts)


@compiled
def is_restless(receiver: Record, patience: float) -> bool:
    """Whether bursts have missed so often, or most claims of late, that the receiver is suspect."""
    return bool(receiver.misses >= patience or receiver.claims_missed > 2.2)


@compiled
def _adrift(receiver: Record, burst: Record) -> float:
    """The variance that the receiver has gained since the reference was heard."""
    return receiver.diffusion * min(abs(burst.time - receiver.reference_time), _MOST_ADRIFT_S)


@compiled
def _rank(
    fleet: Record,
    devices: np.ndarray,
    tracks: np.ndarray,
    burst: Record,
    scores: np.ndarray,
    carrier: float,
    doubt: float,
    result: Record,
) -> float:
    """Find the nearest device. Returns the best unclaimed one's score, less the log of how many."""
    best, second, others = -1e30, -1e30, -1e30
    for far in (False, True):
        for number in range(len(devices)):
            device, track = devices[number], tracks[number, VOUCHED]
            miss = (carrier - device.offset) * burst.measured
            variance = (
                device.spread + doubt + device.steady_noise + device.noise_slope * burst.noise
            )
            if (miss * miss > _FAR**2 * variance) != far:
                continue
            # A carrier so far off costs its device much, unless a track has followed it there.
            if (
                far
                and scores[number] < best + 1
                and (track.hits == 0 or abs(miss) > 2 * abs(track.mean[0] + track.mean[1]))
            ):
                continue
            score = scores[number] + against(fleet, device, track, burst, carrier, doubt).ratio
            if number != burst.claimed:
                others = max(others, score)
            if score > best:
                result.nearest, best, second = number, score, best
            elif score > second:
                second = score
    result.score, result.lead = best, best - second
    return others - np.log(max(len(devices) - 1, 1))


@compiled
def _misfit(misfits: np.ndarray, row: int, device: int, burst: Record, result: Record) -> float:
    """An error of the receiver's tuning moves the carrier alone, so it excuses the symbol clock."""
    clock = np.sqrt(misfits[1, row, device]) - abs(result.receiver) / burst.clock_error_hz
    return misfits[0, row, device] + max(clock, 0.0) ** 2


@compiled
def _name(burst: Record, misfit: float, result: Record) -> None:
    """By the hardware alone. A unit of score is worth two of misfit."""
    usual = result.score + (misfit - burst.limits[0]) / 2
    rare = result.score + (misfit - burst.limits[1]) / 2
    fitting = min(usual, max(rare, burst.strong_score))
    least = max(burst.least_score, burst.strong_score if burst.claimed == FOREIGN else -1e30)
    result.threshold = max(fitting, least)
    if result.score >= result.threshold and result.lead >= burst.least_lead:
        result.status = NAMED
    else:
        result.status = UNDECIDED if result.score >= fitting else UNKNOWN


@compiled
def _stayed(track: Record, burst: Record) -> bool:
    """Whether a device has used its old identity since this new one began."""
    return bool(burst.timed and track.hits and burst.new_since < track.time < burst.time + 86400)


@compiled
def _name_by_claim(burst: Record, result: Record) -> None:
    if result.claim == BORNE_OUT:
        result.status, result.threshold = NAMED, min(result.threshold, result.score)
    elif result.claim == CONTRADICTED:
        result.status = UNKNOWN if result.nearest == burst.claimed else result.status
    elif result.nearest == burst.claimed or result.status == NAMED:
        result.status = UNDECIDED


@compiled
def _learn(
    fleet: Record,
    devices: np.ndarray,
    tracks: np.ndarray,
    shared: Record,
    receiver: Record,
    burst: Record,
    result: Record,
    subject: int,
) -> None:
    """Move the subject's track and the receiver's, if the burst has passed."""
    claimed, is_another = burst.claimed >= 0, subject != receiver.last_device
    device, track = devices[subject], tracks[subject, VOUCHED if claimed else UNCLAIMED]
    carrier, lag_s = burst.carrier - result.receiver, abs(burst.time - shared.time)
    doubt = predict(shared, fleet.receiver_wander, lag_s)[1] + _adrift(receiver, burst)
    fit = against(fleet, device, track, burst, carrier, doubt)
    if is_another:
        receiver.company_time = receiver.last_time
    receiver.last_device, receiver.last_time = subject, burst.time
    if track.hits:
        note_unrest(fleet, device, track, burst, fit, shared, receiver, is_another)
        doubt = predict(shared, fleet.receiver_wander, lag_s)[1] + _adrift(receiver, burst)
        fit = against(fleet, device, track, burst, carrier, doubt)
    passed = result.claim == BORNE_OUT or result.claim == DISPUTED
    if passed or (not claimed and result.status == NAMED and fit.square < OFF_TRACK):
        follow(device, track, burst, fit)
        # A lone sender with no identity would only pull the pattern toward itself.
        if claimed or abs(burst.time - receiver.company_time) < LEAST_SILENCE_S:
            update(shared, fleet.receiver_wander, lag_s, fit.miss, fit.variance)
            shared.time = burst.time
            receiver.unvouched = not claimed and (receiver.unvouched > 0 or shared.hits == 1)
    if receiver.running > 0 and receiver.running % max(len(devices), 4) == 0:
        receiver.gauge = recentre(devices, tracks, shared)
