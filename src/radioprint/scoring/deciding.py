"""Burst by burst: add the carrier to the other evidence, decide, and move the tracks.

An identity vouches for a track, and only such a track counts in naming. Bursts without one are
held to the enrolled pattern, and only help to follow the receiver: tracks that follow the nearest
burst would slip onto each other.
"""

from typing import NamedTuple

import numpy as np

from radioprint.dsp.compiled import compiled
from radioprint.scoring.kalman import (
    ANCHOR,
    GAINED,
    HITS,
    MET,
    NOISE_GAIN,
    SPACING_S,
    STATES,
    TIME,
    WEATHER_TREND,
    predict,
    step_variance,
    update,
)
from radioprint.scoring.priors import ENROLLED_DEGREES, TIME_SCALES_S, TRACKED_DEGREES

NO_CLAIM, FOREIGN = -1, -2
"""In place of a claimed device: no identity, or a fixed one that no enrolled device has."""
UNKNOWN, UNDECIDED, NAMED = range(3)
UNSURE, BORNE_OUT, CONTRADICTED, DISPUTED, RIVALLING = range(5)
"""The last two: a burst of the first, or the second, of two oscillators that may be mixed up."""

VOUCHED, RIVAL, UNCLAIMED, BLANK = range(4)
"""A device's tracks: of its identity, of a second oscillator under it, of bursts with no identity,
and one that is never moved."""
BASE_HZ, UNREST, LAST_DEVICE, LAST_SURPRISE, MISSES, CLAIMS_MISSED, UNVOUCHED = range(7)
LAST_MISS, RUNNING, GAUGE, LAST_TIME, COMPANY_TIME, NOTES = range(7, 13)
"""What is kept of a receiver beside its track."""

CARRIER_LIMIT = 3.1
"""Standard normal deviates at which the carrier alone refutes a claim: one burst in 500."""
_HANDOVER = 8
"""A second oscillator succeeds one that has missed so many of its turns."""
_RUNNING_BURSTS = 1000
_LEAST_SILENCE_S = 600.0
_MEETING = 5.0
"""Two oscillators that come within so many standard deviations may have changed places."""
_UNREST_AT_EASE, _MOST_UNREST = 4.0, 16.0


class Fleet(NamedTuple):
    """`Oscillators`, and what the decisions have in common."""

    offset: np.ndarray
    wander: np.ndarray
    steady_noise: np.ndarray
    noise_slope: np.ndarray
    least_step_s: np.ndarray
    enrolled_at: np.ndarray
    receiver_wander: np.ndarray
    centre: float
    between: float
    mixed: bool
    ageing: float
    """The variance that each second since the enrollment adds to the bound of a track."""
    least_odds: float
    """The log odds below which a claim is contradicted."""


class Rows(NamedTuple):
    """The bursts. Nothing here is NaN."""

    scores: np.ndarray
    """(bursts, devices): all the evidence but the carrier."""
    misfit: np.ndarray
    limits: np.ndarray
    """(bursts, 4): the misfit that is usual, that is rare, that doubts a claim and that ends it."""
    least: np.ndarray
    """(bursts, 3): the least score that names, one so high that it makes up for a poor fit, and
    the least lead over the next device."""
    carrier: np.ndarray
    noise: np.ndarray
    time: np.ndarray
    bursts: np.ndarray
    measured: np.ndarray
    timed: np.ndarray
    claimed: np.ndarray


class Results(NamedTuple):
    """One entry a burst. Its subject is the claimed device, else the nearest."""

    nearest: np.ndarray
    status: np.ndarray
    claim: np.ndarray
    score: np.ndarray
    threshold: np.ndarray
    lead: np.ndarray
    """Over the next device."""
    odds: np.ndarray
    """The log odds of the claimed device against a random radio or another enrolled one."""
    misfit: np.ndarray
    """To the subject as it was enrolled."""
    expected: np.ndarray
    variance: np.ndarray
    """Of the subject's carrier."""
    receiver: np.ndarray
    """The receiver's part of the carrier."""
    jump: np.ndarray
    """How much of that came in sudden steps."""


class _Carrier(NamedTuple):
    miss: float
    variance: float
    ratio: float
    square: float
    """The miss as a squared standard normal deviate."""


@compiled
def decide(
    fleet: Fleet,
    rows: Rows,
    out: Results,
    tracks: np.ndarray,
    receiver: np.ndarray,
    notes: np.ndarray,
    first: int,
    patience: float,
) -> int:
    """Fill `out` from row `first` on, and return the next row; it stops early if `is_restless`."""
    enrolled = fleet.wander.sum(axis=1)
    for row in range(first, len(rows.carrier)):
        lag_s = abs(rows.time[row] - receiver[TIME]) if rows.timed[row] else 1e12
        shift, doubt = predict(receiver, fleet.receiver_wander, lag_s)
        out.receiver[row], out.jump[row] = notes[BASE_HZ] + shift, notes[BASE_HZ]
        carrier, claimed = rows.carrier[row] - out.receiver[row], rows.claimed[row]
        # With no identities to hold it, the receiver's track may have slipped by a device.
        slip = max(doubt, notes[UNVOUCHED] * fleet.receiver_wander.sum() / 4)
        slip = max(slip, notes[UNVOUCHED] * notes[GAUGE])
        nearest, best, second, others = _ranked(fleet, rows, row, tracks, enrolled, carrier, slip)
        own = _against(fleet, rows, row, tracks[nearest, VOUCHED], nearest, carrier, slip)
        misfit = rows.misfit[row, nearest] + own.square
        least, strong = rows.least[row, 0], rows.least[row, 1]
        fitting = min(
            best + (misfit - rows.limits[row, 0]) / 2,
            max(strong, best + (misfit - rows.limits[row, 1]) / 2),
        )
        threshold = max(fitting, least, strong if claimed == FOREIGN else least)
        clear = best >= threshold and best - second >= rows.least[row, 2]
        status = NAMED if clear else UNDECIDED if best >= fitting else UNKNOWN
        subject, claim = nearest, UNSURE
        if claimed >= 0:
            subject = claimed
            own = _against(fleet, rows, row, tracks[subject, VOUCHED], subject, carrier, doubt)
        still = _against(fleet, rows, row, tracks[subject, BLANK], subject, carrier, doubt)
        bounded = rows.measured[row] and _is_in_bounds(fleet, rows, row, subject, still)
        if claimed >= 0:
            out.odds[row] = rows.scores[row, subject] + own.ratio - max(others, 0.0)
            claim = _claim(rows, row, own, out.odds[row], fleet.least_odds, bounded)
            if rows.timed[row] and bounded and rows.misfit[row, subject] <= rows.limits[row, 3]:
                claim = _second_oscillator(fleet, rows, row, tracks, own, claim, carrier, doubt)
            if claim == BORNE_OUT:
                status, threshold = NAMED, min(threshold, best)
            elif nearest == claimed or (claim != CONTRADICTED and status == NAMED):
                status = UNKNOWN if claim == CONTRADICTED else UNDECIDED

        out.nearest[row], out.status[row], out.claim[row] = nearest, status, claim
        out.score[row], out.threshold[row], out.lead[row] = best, threshold, best - second
        out.misfit[row] = rows.misfit[row, subject] + still.square
        out.expected[row], out.variance[row] = rows.carrier[row] - own.miss, own.variance
        if not rows.measured[row] or claimed == FOREIGN:
            continue
        if rows.timed[row] and bounded and (claimed >= 0 or status != UNKNOWN):
            track = tracks[subject, VOUCHED if claimed >= 0 else UNCLAIMED]
            own = _against(fleet, rows, row, track, subject, carrier, doubt)
            if subject != notes[LAST_DEVICE]:
                notes[COMPANY_TIME] = notes[LAST_TIME]
            if track[HITS]:
                # No filter does worse than to repeat the last burst, whatever it says of itself.
                since_s = _lag_s(fleet, rows, row, track, subject)
                plain = step_variance(fleet.wander[subject] + fleet.receiver_wander, since_s)
                plain += 2 * _noise(fleet, rows, row, track, subject)
                _note_unrest(receiver, notes, subject, own.miss, min(own.variance, plain))
                doubt = predict(receiver, fleet.receiver_wander, lag_s)[1]
                own = _against(fleet, rows, row, track, subject, carrier, doubt)
            if claim in (BORNE_OUT, DISPUTED) or (
                claimed < 0 and status == NAMED and own.square < CARRIER_LIMIT**2
            ):
                _follow(fleet, rows, row, track, subject, own)
                # A lone sender with no identity would only pull the pattern toward itself.
                if claimed >= 0 or abs(rows.time[row] - notes[COMPANY_TIME]) < _LEAST_SILENCE_S:
                    _follow_receiver(fleet, rows, row, receiver, own, lag_s)
                    notes[UNVOUCHED] = claimed < 0 and (notes[UNVOUCHED] or receiver[HITS] == 1)
            notes[LAST_DEVICE], notes[LAST_TIME] = subject, rows.time[row]
            if notes[RUNNING] > 0 and notes[RUNNING] % max(len(tracks), 4) == 0:
                notes[GAUGE] = _recentre(fleet, tracks, receiver)
        if claimed >= 0:
            notes[CLAIMS_MISSED] = 0.75 * notes[CLAIMS_MISSED] + (claim == CONTRADICTED)
        else:
            notes[MISSES] = max(notes[MISSES] + (-1 if status == NAMED else 1), 0)
        if is_restless(notes, patience):
            return row + 1
    return len(rows.carrier)


@compiled
def is_restless(notes: np.ndarray, patience: float) -> bool:
    """Whether bursts have missed so often, or most claims of late, that the receiver is suspect."""
    return bool(notes[MISSES] >= patience or notes[CLAIMS_MISSED] > 2.2)


@compiled
def _ranked(
    fleet: Fleet,
    rows: Rows,
    row: int,
    tracks: np.ndarray,
    enrolled: np.ndarray,
    carrier: float,
    doubt: float,
) -> tuple[int, float, float, float]:
    """The best device, its score, the next score, and the log of the unclaimed devices' mean."""
    nearest, best, second, others = 0, -1e30, -1e30, -1e30
    scores, count = rows.scores[row], len(fleet.offset)
    for far in (False, True):
        for device in range(count):
            noise = fleet.steady_noise[device] + fleet.noise_slope[device] * rows.noise[row]
            miss = (carrier - fleet.offset[device]) * rows.measured[row]
            if (miss * miss > 64 * (enrolled[device] + doubt + noise)) != far:
                continue
            # So far off, a carrier that no track has followed there counts against its device.
            track = tracks[device, VOUCHED]
            if far and abs(miss) > 2 * abs(track[0] + track[1]) and scores[device] < best - 3:
                continue
            score = scores[device] + _against(fleet, rows, row, track, device, carrier, doubt).ratio
            if device != rows.claimed[row]:
                others = max(others, score)
            if score > best:
                nearest, best, second = device, score, best
            elif score > second:
                second = score
    return nearest, best, second, others - np.log(max(count - 1, 1))


@compiled
def _against(
    fleet: Fleet, rows: Rows, row: int, track: np.ndarray, device: int, carrier: float, doubt: float
) -> _Carrier:
    """A burst's carrier, less the receiver's part of variance `doubt`, against one track."""
    wander = fleet.wander[device]
    mean, variance = predict(track, wander, _lag_s(fleet, rows, row, track, device))
    noise = _noise(fleet, rows, row, track, device)
    known = 1 - min(variance / wander.sum(), 1.0)
    miss, variance = carrier - fleet.offset[device] - mean, variance + doubt + noise
    if not rows.measured[row]:
        return _Carrier(miss, variance, 0.0, 0.0)
    degrees = ENROLLED_DEGREES + known * (TRACKED_DEGREES - ENROLLED_DEGREES)
    tail = np.log1p(miss * miss / variance / (degrees - 2))
    apart = carrier - (fleet.offset[device] if fleet.mixed else fleet.centre)
    anyone = fleet.between + variance
    their_tail = np.log1p(apart * apart / anyone / (ENROLLED_DEGREES - 2))
    ratio = np.log(anyone / variance) + (ENROLLED_DEGREES + 1) * their_tail - (degrees + 1) * tail
    return _Carrier(miss, variance, ratio / 2, (degrees - 0.5) * tail)


@compiled
def _lag_s(fleet: Fleet, rows: Rows, row: int, track: np.ndarray, device: int) -> float:
    if not rows.timed[row]:
        return 1e12
    return max(abs(rows.time[row] - track[TIME]), fleet.least_step_s[device])


@compiled
def _noise(fleet: Fleet, rows: Rows, row: int, track: np.ndarray, device: int) -> float:
    noise = fleet.steady_noise[device] + fleet.noise_slope[device] * rows.noise[row]
    return noise / rows.bursts[row] * (np.exp(track[NOISE_GAIN]) if track[HITS] else 1.0)


@compiled
def _is_in_bounds(fleet: Fleet, rows: Rows, row: int, device: int, still: _Carrier) -> bool:
    """Whether the enrollment and ageing allow this carrier, however slowly it got there."""
    dated = rows.timed[row] and fleet.enrolled_at[device] > 0 and rows.time[row] > 0
    aged = fleet.ageing * abs(rows.time[row] - fleet.enrolled_at[device]) if dated else 0.0
    return still.miss**2 < 25 * (still.variance + aged)


@compiled
def _claim(
    rows: Rows, row: int, own: _Carrier, odds: float, least_odds: float, bounded: bool
) -> int:
    device = rows.claimed[row]
    misfit = rows.misfit[row, device] + own.square
    ratio = rows.scores[row, device] + own.ratio
    if (
        own.square > CARRIER_LIMIT**2
        or (rows.measured[row] and not bounded)
        or misfit > rows.limits[row, 3]
        or (misfit > rows.limits[row, 2] and odds < 0)
        or odds < least_odds
    ):
        return CONTRADICTED
    return BORNE_OUT if ratio > 0 and odds > -1 else UNSURE


@compiled
def _second_oscillator(
    fleet: Fleet,
    rows: Rows,
    row: int,
    tracks: np.ndarray,
    own: _Carrier,
    claim: int,
    carrier: float,
    doubt: float,
) -> int:
    """Keep bursts that belong to another oscillator off the device's track.

    An impostor that comes close would otherwise carry the track off with it. Once the device's own
    track has fallen silent, the other oscillator is taken to be the device after a jump.
    """
    device = rows.claimed[row]
    vouched, rival = tracks[device, VOUCHED], tracks[device, RIVAL]
    if vouched[HITS] == 0:
        return claim
    silent_s = _lag_s(fleet, rows, row, vouched, device)
    is_live = _lag_s(fleet, rows, row, rival, device) < _HANDOVER * max(
        rival[SPACING_S], vouched[SPACING_S]
    )
    other = _against(fleet, rows, row, rival, device, carrier, doubt)
    follows = rival[HITS] > 0 and other.square < CARRIER_LIMIT**2
    # The busier of two oscillators is the one that was there before. Of two that are as busy, and
    # have been at the same offset, nothing tells which is which.
    is_peer = is_live and rival[HITS] >= 4 and rival[SPACING_S] < 1.7 * vouched[SPACING_S]
    if own.square <= CARRIER_LIMIT**2 and not (is_peer and follows and other.ratio > own.ratio):
        return DISPUTED if is_peer and rival[MET] and claim == BORNE_OUT else claim
    if not follows:
        rival[:] = 0
        other = _against(fleet, rows, row, rival, device, carrier, doubt)
    rival[MET] = max(rival[MET], own.miss**2 < _MEETING**2 * own.variance)
    _follow(fleet, rows, row, rival, device, other)
    if rival[HITS] >= _HANDOVER and silent_s > max(
        _HANDOVER * vouched[SPACING_S], _LEAST_SILENCE_S
    ):
        vouched[:] = rival
        rival[:] = 0
        return UNSURE
    return RIVALLING if is_peer and rival[MET] else CONTRADICTED


@compiled
def _follow(
    fleet: Fleet, rows: Rows, row: int, track: np.ndarray, device: int, to: _Carrier
) -> None:
    lag_s, noise = _lag_s(fleet, rows, row, track, device), _noise(fleet, rows, row, track, device)
    if track[HITS]:
        track[SPACING_S] += (min(lag_s, 86400.0) - track[SPACING_S]) / min(track[HITS], 16)
    excess = noise / to.variance * (min(to.miss**2 / to.variance, 9.0) - 1)
    track[NOISE_GAIN] = min(max(track[NOISE_GAIN] + 0.04 * excess, -1.4), 2.0)
    update(track, fleet.wander[device], lag_s, to.miss, _robust(to))
    track[TIME] = rows.time[row]


@compiled
def _follow_receiver(
    fleet: Fleet, rows: Rows, row: int, receiver: np.ndarray, to: _Carrier, lag_s: float
) -> None:
    if receiver[HITS]:
        receiver[SPACING_S] += (min(lag_s, 3600.0) - receiver[SPACING_S]) / min(receiver[HITS], 8)
    update(receiver, fleet.receiver_wander, lag_s, to.miss, _robust(to))
    receiver[TIME] = rows.time[row]


@compiled
def _robust(to: _Carrier) -> float:
    """Huber's weight, so that one odd burst moves a track little."""
    return to.variance * max(abs(to.miss) / np.sqrt(to.variance) / 2, 1.0)


@compiled
def _note_unrest(
    receiver: np.ndarray, notes: np.ndarray, device: int, miss: float, variance: float
) -> None:
    """Loosen the receiver's track while different devices keep missing in the same direction."""
    surprise = min(max(miss / np.sqrt(variance), -3.0), 3.0)
    agreement = surprise * notes[LAST_SURPRISE] * (device != notes[LAST_DEVICE])
    notes[UNREST] = min(max(notes[UNREST] + (agreement - 0.3) / 4, 0.0), _MOST_UNREST)
    notes[RUNNING] = max(notes[RUNNING] - 1, 0)
    if notes[UNREST] > _UNREST_AT_EASE and agreement > 0:
        notes[RUNNING] += _RUNNING_BURSTS * (notes[RUNNING] < _RUNNING_BURSTS)
        added = min(miss**2, notes[LAST_MISS] ** 2) / 4
        turns = TIME_SCALES_S[3] / (8 * max(receiver[SPACING_S], 0.25))
        receiver[GAINED] -= added
        receiver[GAINED + WEATHER_TREND * (STATES + 1)] -= added * turns**2
    notes[LAST_SURPRISE], notes[LAST_MISS] = surprise, miss


@compiled
def _recentre(fleet: Fleet, tracks: np.ndarray, receiver: np.ndarray) -> float:
    """While the receiver runs off, what the live tracks have done in common is the receiver's.

    Each is filtered apart from the receiver's, so they take up a part of its movement. Returns
    the variance that this leaves in the receiver's offset.
    """
    weights = np.zeros(tracks.shape[:2])
    common = np.zeros(STATES)
    for device in range(len(tracks)):
        for kind in (VOUCHED, UNCLAIMED):
            track = tracks[device, kind]
            if track[HITS] > 1 and abs(receiver[TIME] - track[TIME]) < _HANDOVER * track[SPACING_S]:
                weights[device, kind] = 1 / fleet.wander[device].sum()
                common[0] -= weights[device, kind] * track[ANCHOR]
                for state in range(STATES):
                    common[state] += weights[device, kind] * track[state]
    if np.count_nonzero(weights) < 3:
        return 0.0
    for state in range(STATES):
        moved = common[state] / weights.sum()
        receiver[state] += moved
        for device in range(len(tracks)):
            for kind in (VOUCHED, UNCLAIMED):
                tracks[device, kind, state] -= moved * (weights[device, kind] > 0)
    return 1 / weights.sum()
