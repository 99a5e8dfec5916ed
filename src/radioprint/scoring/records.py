"""The records that the compiled loops read and write. Every field is a number, and never NaN."""

from typing import Any

import numpy as np

Record = Any
"""One element of an array of the types below."""

NO_CLAIM, FOREIGN = -1, -2
"""In place of a claimed device: no identity, or a fixed one that no enrolled device has."""
UNKNOWN, UNDECIDED, NAMED = range(3)
UNSURE, BORNE_OUT, CONTRADICTED, DISPUTED, RIVALLING = range(5)
"""The last two: a burst of the first, or the second, of two oscillators that may be mixed up."""
STATES = 6
"""Ageing, walk, warm-up, weather, and the trends of the last two times their time scales."""

TRACK = np.dtype(
    [
        ("mean", float, STATES),
        ("gained", float, (STATES, STATES)),  # how far its covariance lies below the enrolled one
        ("time", float),
        ("hits", float),
        ("spacing_s", float),
        ("noise_gain", float),  # the log of its noise over the enrolled noise
        ("met", float),  # whether it has been where the device's vouched track was
        ("strays", float),  # how many bursts in a row have just missed it
        ("anchor", float),  # what is left of the level at which it began
    ]
)
VOUCHED, RIVAL, UNCLAIMED, BLANK = range(4)
"""A device's tracks: of its identity, of a second oscillator under it, of bursts with no identity,
and one that is never moved."""

RECEIVER = np.dtype(
    [
        ("jump", float),  # the part of its offset that came in sudden steps
        ("unvouched", float),  # whether only bursts with no identity have moved its track
        ("misses", float),
        ("claims_missed", float),
        ("unrest", float),
        ("running", float),  # for how many more bursts it counts as running off
        ("gauge", float),  # the variance that running off has left in its offset
        ("last_device", float),
        ("last_time", float),
        ("last_miss", float),
        ("last_surprise", float),
        ("company_time", float),  # when another device than the last was heard
        ("reference", float),  # the number of the device that is trusted above it, plus one
        ("reference_time", float),
        ("diffusion", float),  # the variance that it gains each second, as the reference shows
    ]
)

DEVICE = np.dtype(
    [
        ("offset", float),
        ("wander", float, 4),
        ("spread", float),  # the sum of `wander`
        ("steady_noise", float),
        ("noise_slope", float),
        ("least_step_s", float),
        ("enrolled_at", float),
    ]
)

FLEET = np.dtype(
    [
        ("receiver_wander", float, 4),
        ("crystal_wander", float, 4),
        ("centre", float),
        ("between", float),
        ("mixed", float),
        ("ageing", float),  # the variance that each second adds to the bound of a track
        ("least_odds", float),  # below which a claim is contradicted
    ]
)

BURST = np.dtype(
    [
        ("claimed", np.int64),
        ("carrier", float),
        ("measured", float),  # whether it has a carrier
        ("noise", float),
        ("bursts", float),
        ("time", float),
        ("timed", float),
        ("new", float),  # whether it bears an identity that is not enrolled
        ("new_since", float),
        ("clock_error_hz", float),
        # The misfit that is usual, is rare, doubts a claim, ends one, and leaves one undecided.
        ("limits", float, 5),
        ("least_score", float),
        ("strong_score", float),  # so high that it makes up for a poor fit
        ("least_lead", float),
    ]
)

DECISION = np.dtype(
    [
        ("nearest", np.int64),
        ("status", np.int64),
        ("claim", np.int64),
        ("score", float),
        ("threshold", float),
        ("lead", float),  # over the next device
        ("odds", float),  # the log odds of the claim against a random or another enrolled radio
        ("misfit", float),  # to the subject as enrolled: the claimed device, else the nearest
        ("expected", float),  # of the subject's carrier, and its variance
        ("variance", float),
        ("receiver", float),  # its part of the carrier, and how much of that came in jumps
        ("jump", float),
    ]
)
