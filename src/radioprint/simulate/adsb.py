"""A Mode S transponder that sends squitters."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from radioprint.dsp import resample
from radioprint.signals.adsb import mode_s
from radioprint.simulate.impairments import per_burst, phase_noise
from radioprint.simulate.transmitter import Flaw, Transmitter

# Where Annex 10 sets limits, they lie three spreads from the mean. The carrier's limit of 1 MHz
# is far wider than a crystal needs, so its spread is a crystal's; its drift includes Doppler.
# The other spreads are assumptions. Shapes drift by a tenth of their spread.
_FLAWS = {
    "cfo_ppm": Flaw(0.0, 25.0, 1.0),
    "width_ns": Flaw(0.0, 16.0, 1.6),  # beyond 500 ns, between the half-amplitude points
    "rise_ns": Flaw(75.0, 8.0, 0.8),  # from 10 to 90%
    "fall_ns": Flaw(125.0, 25.0, 2.5),
    "droop_db": Flaw(-0.5, 0.17, 0.017),  # over 64 µs, as the supply's capacitor drains
    "tilt_db": Flaw(-0.2, 0.2, 0.02),  # over each µs of a pulse
    "chirp_rad": Flaw(0.0, 0.1, 0.01),  # over each µs of a pulse
    "am_pm_rad": Flaw(0.0, 0.2, 0.02),  # the phase at no amplitude, against full amplitude
    "settle_rad": Flaw(0.0, 0.15, 0.015),  # the load pulls the oscillator as a frame begins
}
_SETTLING_US = 15.0
_LINEWIDTH_HZ = 5.0
_RIPPLE_HZ = 150e3
_ROW_US = 128.0
_LEAD_US = (2.0, 3.0)
_FINE_RATE_HZ = 32e6
_RAMP_10_TO_90 = 0.59
_ALL_CALL_REPLY, _EXTENDED_SQUITTER = 0x5D, 0x8D


@dataclass(frozen=True)
class AdsbTransmitter(Transmitter):
    """Rows of 128 µs whose frame starts 2 to 3 µs in. Power and SNR are those of a pulse."""

    signal: ClassVar[str] = "adsb"

    sample_rate_hz: float = 8e6
    frequency_hz: float = mode_s.CARRIER_HZ
    snr_db: tuple[float, float] = (18.0, 30.0)
    delay_spread_s: float = 0.0
    """Aircraft are heard by line of sight."""
    short_share: float = 0.2
    """The share of short frames (DF11); the others are long (DF17)."""
    ones_share: float = 0.5
    """The share of ones among the 56 message bits of a long frame."""
    coherent: bool = True
    """False gives every pulse a phase of its own, as a keyed oscillator does."""
    ripple_db: float = 0.0
    """The spread of a supply ripple that starts with the frame. The fit has no term for it."""

    @property
    def flaws(self) -> Mapping[str, Flaw]:
        ripple = Flaw(0.0, self.ripple_db, self.ripple_db / 10)
        return _FLAWS | {"ripple_cos_db": ripple, "ripple_sin_db": ripple}

    def device_name(self, number: int, address: int) -> str:
        return f"{address:06X}"

    def transmit(
        self, flaws: Mapping[str, np.ndarray], address: int, rng: np.random.Generator
    ) -> np.ndarray:
        count = len(flaws["cfo_ppm"])
        message = (rng.random((count, 56)) < self.ones_share).astype(np.uint8)
        heading = np.tile(mode_s.to_bits(_EXTENDED_SQUITTER << 24 | address, 32), (count, 1))
        chips = mode_s.to_chips(mode_s.with_parity(np.hstack([heading, message])))
        reply = mode_s.with_parity(mode_s.to_bits(_ALL_CALL_REPLY << 24 | address, 32))
        chips[rng.random(count) < self.short_share] = mode_s.to_chips(reply)
        return self.modulate(chips, flaws, rng)

    def modulate(
        self, chips: np.ndarray, flaws: Mapping[str, np.ndarray], rng: np.random.Generator
    ) -> np.ndarray:
        """Send any rows of `mode_s.to_chips`, through a receiver's anti-aliasing filter."""
        factor = math.ceil(_FINE_RATE_HZ / self.sample_rate_hz)
        fine_hz = factor * self.sample_rate_hz
        clock_us = np.arange(round(_ROW_US * 1e-6 * self.sample_rate_hz) * factor) / fine_hz * 1e6
        time_us = (clock_us - rng.uniform(*_LEAD_US, (len(chips), 1))).astype(np.float32)
        flaw = {name: per_burst(value).astype(np.float32) for name, value in flaws.items()}

        begin_us, end_us = _nearest_pulse(chips, time_us)
        age_us, half_width_us = time_us - begin_us, flaw["width_ns"] / 2000
        envelope = _ramp(age_us + half_width_us, flaw["rise_ns"]) * (end_us > begin_us)
        envelope *= _ramp(end_us - time_us + half_width_us, flaw["fall_ns"])

        ripple_rad = 2 * np.pi * _RIPPLE_HZ * 1e-6 * time_us
        gain_db = flaw["droop_db"] * (time_us / 64 - 0.5) + flaw["tilt_db"] * age_us
        gain_db += flaw["ripple_cos_db"] * np.cos(ripple_rad)
        gain_db += flaw["ripple_sin_db"] * np.sin(ripple_rad)
        phase_rad = flaw["chirp_rad"] * age_us + flaw["am_pm_rad"] * (1 - envelope)
        phase_rad += flaw["settle_rad"] * np.exp(-time_us / _SETTLING_US)
        if not self.coherent:
            pulse = (2 * begin_us).astype(int) % mode_s.LONG_CHIPS
            phase_rad += np.take_along_axis(rng.uniform(0, 2 * np.pi, chips.shape), pulse, axis=1)

        fine = envelope * 10 ** (gain_db / 20) * (np.cos(phase_rad) + 1j * np.sin(phase_rad))
        iq = resample(fine, fine_hz, self.sample_rate_hz)
        return phase_noise(iq, _LINEWIDTH_HZ, self.sample_rate_hz, rng)


def _nearest_pulse(chips: np.ndarray, time_us: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """When the pulse within half a chip of each moment begins and ends; equal if there is none."""
    pad = 32
    on = np.pad(chips, ((0, 0), (pad, pad))).astype(np.float32)
    # Every moment lies nearest to one chip boundary, and no pulse is longer than two chips.
    ahead, behind = np.roll(on, 1, axis=1), on
    boundary = np.arange(-pad, on.shape[1] - pad, dtype=np.float32)
    begin = boundary - ahead * (1 + np.roll(on, 2, axis=1))
    end = boundary + behind * (1 + np.roll(on, -1, axis=1))
    nearest = np.rint(2 * time_us).astype(int) + pad
    return np.take_along_axis(begin / 2, nearest, 1), np.take_along_axis(end / 2, nearest, 1)


def _ramp(time_us: np.ndarray, edge_ns: np.ndarray) -> np.ndarray:
    """A raised-cosine step that passes one half at time 0."""
    span_us = np.maximum(edge_ns, 1) / 1000 / _RAMP_10_TO_90
    return 0.5 + 0.5 * np.sin(np.pi * np.clip(time_us / span_us, -0.5, 0.5))
