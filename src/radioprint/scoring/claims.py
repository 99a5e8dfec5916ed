"""Whether a burst bears out the identity that it claims."""

import numpy as np

from radioprint.dsp.compiled import compiled
from radioprint.scoring.following import (
    TURNS,
    Fit,
    follow,
    lag_of,
)
from radioprint.scoring.priors import AGEING, TIME_SCALES_S
from radioprint.scoring.records import (
    BLANK,
    BORNE_OUT,
    CONTRADICTED,
    DISPUTED,
    RIVAL,
    RIVALLING,
    UNSURE,
    VOUCHED,
    Record,
)

OFF_TRACK = 3.1**2
"""The `Fit.square` at which the carrier alone refutes a claim: one genuine burst in 500."""
_BOUND = 5.0
"""How many of its enrolled standard deviations a track may go, however slowly."""
_PARTING = 5.0
"""A second oscillator that appears within so many standard deviations may have split off."""
_STRAYS = 4
"""So many bursts in a row that edge away from a track are the device outrunning it."""
LEAST_SILENCE_S = 600.0


@compiled
def is_in_bounds(fleet: Record, device: Record, burst: Record, still: Fit, own: Fit) -> bool:
    """Whether the enrollment and ageing allow this carrier.

    One that its track has led up to gets a month's ageing more, for weather not yet enrolled.
    """
    dated = burst.timed and device.enrolled_at > 0 and burst.time > 0
    aged = fleet.ageing * abs(burst.time - device.enrolled_at) if dated else 0.0
    aged += fleet.ageing * TIME_SCALES_S[AGEING] * (own.square <= OFF_TRACK)
    return bool(burst.measured * still.miss**2 < _BOUND**2 * (still.variance + aged))


@compiled
def checked(
    fleet: Record, burst: Record, own: Fit, misfit: float, ratio: float, odds: float
) -> int:
    """What a burst's fit, its log-likelihood `ratio` and its `odds` against others say."""
    misfit += own.square
    unfit = own.square > OFF_TRACK or misfit > burst.limits[2 if odds < 0 else 3]
    if unfit or odds < fleet.least_odds:
        return CONTRADICTED
    fits = ratio > burst.least_score and odds > -1 and misfit <= burst.limits[4]
    return BORNE_OUT if fits else UNSURE


@compiled
def second_oscillator(
    device: Record,
    tracks: np.ndarray,
    burst: Record,
    own: Fit,
    other: Fit,
    still: Fit,
    claim: int,
    claim_afresh: int,
) -> int:
    """Keep bursts that belong to another oscillator off the device's track.

    An impostor that comes close would otherwise carry the track off with it. Once the device's own
    track has fallen silent, the other oscillator is taken to be the device after a jump, if the
    enrollment alone would bear it out.
    """
    vouched, rival = tracks[VOUCHED], tracks[RIVAL]
    if vouched.hits == 0:
        return claim
    is_live = lag_of(device, rival, burst) < TURNS * max(rival.spacing_s, vouched.spacing_s)
    follows, fits_own = rival.hits > 0 and other.square < OFF_TRACK, own.square <= OFF_TRACK
    # The busier of two oscillators is the one that was there before. Of two that are as busy, and
    # have been at the same offset, nothing tells which is which.
    is_peer = is_live and rival.hits >= 4 and rival.spacing_s < 1.7 * vouched.spacing_s
    if fits_own and not (is_peer and follows and other.ratio > own.ratio):
        vouched.strays = 0
        return DISPUTED if is_peer and rival.met and claim == BORNE_OUT else claim
    if not follows:
        tracks[RIVAL], other = tracks[BLANK], still
    is_close = own.miss**2 < (_PARTING * (vouched.strays + 1)) ** 2 * own.variance
    if fits_own or (not follows and is_close):
        rival.met = 1
    vouched.strays += is_close and rival.hits <= vouched.strays
    follow(device, rival, burst, other)
    silent = lag_of(device, vouched, burst) > max(TURNS * vouched.spacing_s, LEAST_SILENCE_S)
    if (silent and rival.hits >= TURNS and claim_afresh == BORNE_OUT) or vouched.strays >= _STRAYS:
        tracks[VOUCHED] = rival
        tracks[RIVAL] = tracks[BLANK]
        return UNSURE
    if vouched.strays > 1:
        return UNSURE
    return RIVALLING if is_peer and rival.met else CONTRADICTED
