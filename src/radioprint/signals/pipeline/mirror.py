"""Telling from the signal alone that I and Q are swapped, which mirrors the spectrum."""

import logging
from collections.abc import Sequence

import numpy as np

from radioprint.recordings import Recording, swapped
from radioprint.signals.bursts import Bursts
from radioprint.signals.front_end import CLOCK_MISMATCH, SWAPPED_IQ, FrontEnd
from radioprint.signals.guessing import recognises
from radioprint.signals.settings import examples_of, tuning_of

logger = logging.getLogger(__name__)


def warn_of_swap(where: str) -> None:
    """Say, once a command, that the input is its signal's mirror image."""
    advice = "pass --swap-iq, or leave it out if you did"
    logger.warning("%s in %s; %s", SWAPPED_IQ, where, advice, extra={"once": "swap"})


def are_mirrored(bursts: Bursts, front_end: FrontEnd) -> np.ndarray:
    """Which bursts the front end calls mirrored, or have a carrier opposite to their symbol clock.

    One crystal drives both, and a swap turns only the carrier round.
    """
    said = bursts.skipped == SWAPPED_IQ
    if CLOCK_MISMATCH not in bursts.variance or not front_end.frequency_hz:
        return said
    names = [feature.name for feature in front_end.features]
    mismatch_ppm = bursts.features[:, names.index(CLOCK_MISMATCH)]
    carrier_ppm = bursts.features[:, 0] / front_end.frequency_hz * 1e6
    error_ppm = 3 * np.sqrt(bursts.variance[CLOCK_MISMATCH])
    is_opposite = np.abs(mismatch_ppm + 2 * carrier_ppm) < error_ppm
    return said | (bursts.usable & is_opposite & (np.abs(mismatch_ppm) > error_ppm))


def is_found_in_mirror(recordings: Sequence[Recording], front_end: FrontEnd) -> bool:
    """Whether the signal shows once I and Q are exchanged."""
    examples = list(map(swapped, examples_of(recordings, recordings[0].sample_rate_hz)))
    return recognises(front_end, examples, tuning_of(recordings[0], front_end))
