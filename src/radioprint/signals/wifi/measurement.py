"""From aligned preambles to bursts: fit each, see what kind of packet it opens, and read that."""

import math
from dataclasses import replace

import numpy as np

from radioprint.dsp import rate_ratio, resample
from radioprint.signals.bursts import Bursts
from radioprint.signals.front_end import SWAPPED_IQ, Tuning
from radioprint.signals.wifi import mac
from radioprint.signals.wifi.alignment import Preambles, are_mirrored
from radioprint.signals.wifi.antennas import shifted_arrival
from radioprint.signals.wifi.features import Flaws
from radioprint.signals.wifi.fit import fit_flaws
from radioprint.signals.wifi.openings import Openings
from radioprint.signals.wifi.packets import read_packets
from radioprint.signals.wifi.priors import Priors
from radioprint.signals.wifi.receiver_flaws import shared_dc
from radioprint.signals.wifi.selection import Group, groups
from radioprint.signals.wifi.waveform import DATA_SYMBOL, GUARD, PREAMBLE, RATE_HZ, SUBCARRIERS
from radioprint.signals.wifi.width import IMAGE_TURN_AT_40_MHZ, likely_widths

_CLIPPED_NOISE = 4.0
"""Clipping's error repeats with the training symbols, so it does not average out as noise does."""


class Measurement:
    """Of one batch of preambles, each of which lies in one of `rows` of 2-D `source`."""

    def __init__(
        self, preambles: Preambles, source: np.ndarray, rows: np.ndarray, tuning: Tuning
    ) -> None:
        self._preambles, self._source, self._rows, self._tuning = preambles, source, rows, tuning
        self._step = tuning.sample_rate_hz / RATE_HZ
        self._flaws = Flaws.starting_from(preambles.cfo_hz)
        self._dc = np.full(len(rows), preambles.known_dc, np.complex64)
        self._has_one_antenna = np.ones(len(rows), bool)
        """Whether a packet seems to come from one antenna."""

    def into(self, bursts: Bursts, priors: Priors) -> Bursts:
        """Fill in a table of skipped bursts. Carrier offsets are on each one's own channel."""
        preambles, found = self._preambles, list(groups(self._preambles))
        bursts = replace(bursts, changing=np.zeros(len(bursts), bool))
        priors = self._with_shared_dc(priors, found) if found else priors
        openings = [each for group in found if (each := self._fit(group, priors, bursts))]
        if openings:
            self._read(Openings.join(openings), bursts)

        channel_hz = (self._tuning.frequency_hz or np.nan) + preambles.channel_hz
        features, variance = self._flaws.features(channel_hz, preambles.clipped)
        bursts.noise[preambles.clipped] *= _CLIPPED_NOISE
        features[~bursts.usable] = self._flaws.residual[~bursts.usable] = 0
        begin = preambles.origin + np.rint(preambles.delay * self._step).astype(int)
        start, end = np.maximum(begin, 0), begin + np.rint(bursts.length * self._step).astype(int)
        return replace(
            bursts,
            start=start,
            length=np.minimum(end, self._source.shape[1]) - start,
            features=features,
            residual=self._flaws.residual,
            variance=variance,
            details={"channel_hz": channel_hz} if self._tuning.frequency_hz else {},
        )

    def _with_shared_dc(self, priors: Priors, found: list[Group]) -> Priors:
        """Count any DC that the bursts show together as known, and return what is left to fit."""
        dc, power = self._preambles.dc, self._preambles.power.astype(float)
        rows = np.concatenate([group.rows for group in found])
        gain = np.concatenate([group.response[:, len(SUBCARRIERS) // 2] for group in found])
        noise = np.concatenate([group.misfit for group in found]) * power[rows]
        order = np.argsort(rows)
        rows, scale = rows[order], np.sqrt(power[rows[order]])
        shared = shared_dc(dc[rows] * scale, power[rows], gain[order] * scale)
        if shared is None:
            return priors
        mean, variance = shared
        dc[rows] -= mean / scale
        self._dc += mean
        return replace(priors, receiver_dc_db=10 * np.log10(variance / np.median(noise) + 1e-6))

    def _fit(self, group: Group, priors: Priors, bursts: Bursts) -> Openings | None:
        """Lengths count the samples at 20 MS/s that had a part in each fit."""
        preambles = self._preambles
        fit = fit_flaws(preambles, group, priors)
        sound = fit.is_preamble()
        if (doubtful := sound & group.doubtful).any():
            doubtful[doubtful] = are_mirrored(preambles.iq[group.rows[doubtful]])
            bursts.skipped[group.rows[doubtful]] = SWAPPED_IQ
            sound &= ~doubtful
        rows = group.rows[sound]
        bursts.length[rows] = PREAMBLE + DATA_SYMBOL * fit.payload.symbols[sound]
        bursts.snr_db[rows] = 10 * np.log10(fit.snr[sound])
        bursts.level_db[rows] = 10 * np.log10(preambles.power[rows])
        bursts.noise[rows] = fit.noise[sound]
        bursts.skipped[rows] = None
        self._dc[rows] += fit.estimate.sizes[sound, -1] * np.sqrt(preambles.power[rows])
        self._flaws.take(fit)
        if group.model.has_long_symbol:
            arrival = shifted_arrival(preambles.seam[group.rows], group)
            self._flaws.part_antennas(fit, arrival)
            self._has_one_antenna[group.rows] = np.isnan(arrival)
        return fit.payload.openings(among=sound)

    def _read(self, openings: Openings, bursts: Bursts) -> None:
        flaws, rate_hz = self._flaws, self._tuning.sample_rate_hz
        stated = np.full(len(bursts), 20)
        for row, width_mhz, packet in read_packets(openings, self._samples, flaws.cfo_hz / RATE_HZ):
            stated[row] = width_mhz
            flaws.clock[row] = packet.clock, packet.clock_variance
            bursts.length[row] = packet.length or bursts.length[row]
            bursts.claimed[row] = packet.sender
            if packet.sender and bursts.changing is not None:
                bursts.changing[row] = mac.is_local(packet.sender)
        # Resampling by a nearby fraction has changed every clock a little.
        flaws.clock[:, 0] += rate_hz * rate_ratio(rate_hz, RATE_HZ) / RATE_HZ - 1

        (wide,) = np.nonzero(stated != 20)
        flaws.widen(wide)
        flaws.turn_images(wide, np.where(stated[wide] == 40, IMAGE_TURN_AT_40_MHZ, np.nan))
        unsure = openings[(self._has_one_antenna & (stated == 20))[openings.rows]]
        leak, leak_variance = (each[unsure.rows] for each in flaws.leak)
        widths = likely_widths(unsure, self._preambles.iq, leak, leak_variance)
        flaws.widen(unsure.rows[widths.chance > 0.5])
        flaws.turn_images(unsure.rows, widths.image_turn)
        flaws.doubt(unsure.rows, widths)

    def _samples(self, row: int, length: int) -> np.ndarray | None:
        """A packet on its channel at 20 MS/s and unit power; None if the source ends before it."""
        preambles, iq = self._preambles, self._source[self._rows[row]]
        origin, delay = int(preambles.origin[row]), int(preambles.delay[row])
        last = origin + round((delay + length - GUARD) * self._step)
        if last >= len(iq) or not iq[last - GUARD : last].any():  # zeros pad a cut
            return None
        native = np.zeros(math.ceil((delay + length + GUARD) * self._step), np.complex64)
        held = iq[max(origin, 0) : origin + len(native)]
        np.subtract(held, self._dc[row], out=native[max(-origin, 0) :][: len(held)])
        native *= preambles.power[row] ** -0.5
        rate_hz, channel_hz = self._tuning.sample_rate_hz, preambles.channel_hz[row]
        if rate_hz != RATE_HZ or channel_hz:
            native = resample(native, rate_hz, RATE_HZ, centre_hz=channel_hz)
        return native[delay:]
