"""What a whole packet tells: its sender, its carrier and its symbol clock."""

from dataclasses import replace

import numpy as np

from radioprint.dsp import phasor
from radioprint.signals.lora.chirp import Chirp
from radioprint.signals.lora.coding import read_payload
from radioprint.signals.lora.fit import Fits
from radioprint.signals.lora.following import (
    DATA,
    TIMES,
    Packets,
    carrier_gains,
    end_by_silence,
    fit_lines,
    robust_line,
)
from radioprint.signals.lora.identity import is_downlink, sender_of
from radioprint.signals.lora.lock import SYMBOLS

_CARRIER_S = 0.06
"""A short uplink at SF7. A radio warms as it sends, so more would let length move the offset."""
_LEAST_COHERENCE = 0.8
_LEAST_DATA_SYMBOLS = 4
_TIMING_BIAS_CHIPS = 0.001
"""How much a receiver's filter delays the changing symbols of data more than a preamble's."""


def finish(packets: Packets, chirp: Chirp) -> Fits:
    """The fits of packets that have been followed as far as they go."""
    fit, rows = packets.fit, np.arange(len(packets))
    np.minimum(packets.limit, packets.count, out=packets.limit)
    sound = np.array([_read_sender(packets, row, chirp) for row in rows.tolist()])
    if len(broken := rows[~sound]):  # a header alone does not prove that the rest was sent
        end_by_silence(packets, broken, chirp.chips)
        fit_lines(packets, broken, chirp)
    present = packets.present()
    long_enough = present[:, DATA:].sum(axis=1) >= _LEAST_DATA_SYMBOLS
    variance = packets.slope_variance + (_TIMING_BIAS_CHIPS / TIMES[packets.limit]) ** 2
    ppm = np.where(long_enough, 1e6 / chirp.chips, np.nan)
    offset = np.where(long_enough, _carrier(packets, chirp), 0)
    return replace(
        fit,
        end=packets.chip_at(TIMES[packets.limit, None], chirp.chips)[:, 0],
        carrier_hz=fit.carrier_hz + chirp.sign * offset * chirp.bin_hz,
        clock_ppm=-packets.timing_line[:, 1] * ppm,
        clock_variance=variance * ppm**2,
    )


def _read_sender(packets: Packets, row: int, chirp: Chirp) -> bool:
    """Note who sent a packet, or that it is mirrored. Returns whether its CRC holds."""
    header = packets.header[row]
    payload = header and read_payload(packets.data(row, chirp.chips), header)
    if payload is None:
        return False
    sync = packets.bins[row, SYMBOLS:DATA].tolist()
    if not header.has_crc:  # as a gateway sends
        packets.fit.swapped[row] = not chirp.inverted and is_downlink(payload, sync, chirp.sf)
    elif chirp.inverted:
        packets.fit.swapped[row] = sender_of(payload, sync, chirp.sf) is not None
    else:
        packets.fit.sender[row] = sender_of(payload, sync, chirp.sf)
    return header.has_crc


def _carrier(packets: Packets, chirp: Chirp) -> np.ndarray:
    """The offset in bins from the preamble's own, by the phases of the first symbols.

    The preamble and the data each have a phase of their own, since radios differ in between.
    """
    places = np.searchsorted(TIMES, _CARRIER_S * chirp.bin_hz)
    gains, used = (each[:, :places] for each in carrier_gains(packets, slice(None), chirp.chips))
    if gains.shape[1] <= DATA:
        return np.zeros(len(packets))
    times, line = TIMES[: gains.shape[1]], packets.carrier_line
    rough = line[:, 0] + line[:, 1] * times[-1] / 2
    gains = gains * phasor(-rough[:, None] * times)
    for part in (gains[:, :DATA], gains[:, DATA:]):
        part *= phasor(-np.angle(part.sum(axis=1, keepdims=True)) / (2 * np.pi))
    noise = 1 / (8 * np.pi**2 * chirp.chips * packets.fit.snr)
    cycles = np.angle(gains) / (2 * np.pi)
    fine, _ = robust_line(times, cycles, used, noise, 1.0, times >= DATA)
    coherent = gains.real.sum(axis=1) > _LEAST_COHERENCE * np.abs(gains).sum(axis=1)
    return np.where(coherent, rough + fine[:, 1], 0)
