"""A Wi-Fi radio: the legacy preamble and a short OFDM payload, through flawed hardware."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from radioprint.signals.wifi.waveform import (
    LONG_TONES,
    PREAMBLE,
    RATE_HZ,
    preamble,
    subcarrier_waves,
)
from radioprint.simulate.impairments import amplifier, iq_imbalance, per_burst, phase_noise
from radioprint.simulate.transmitter import Flaw, Transmitter

_OVERSAMPLING = 2
"""Keeps the amplifier's spectral regrowth from folding back into the channel."""
_PAYLOAD_SYMBOL = 80
_SILENCE_S = 0.8e-6
_JITTER_S = 0.4e-6
_SETTLING_S = 2e-6
_LINEWIDTH_HZ = 2.0  # 0.8 degrees over a preamble


@dataclass(frozen=True)
class WiFiTransmitter(Transmitter):
    """Units of one calibrated chip: image and leakage near -37 dBc, crystals within 12 ppm."""

    signal: ClassVar[str] = "wifi"

    sample_rate_hz: float = 20e6
    frequency_hz: float = 2437e6
    snr_db: tuple[float, float] = (12.0, 24.0)
    delay_spread_s: float = 50e-9
    payload_symbols: int = 2
    """Random QPSK symbols of 4 µs after the preamble."""
    iq_skew_ns: float = 0.0
    """The spread of the delay between I and Q, a flaw for which the front end has no term."""

    @property
    def flaws(self) -> Mapping[str, Flaw]:
        return {
            "cfo_ppm": Flaw(0.0, 4.0, 0.1),
            "iq_gain_db": Flaw(0.0, 0.2, 0.01),
            "iq_phase_deg": Flaw(0.0, 1.0, 0.05),
            "leakage_i_pct": Flaw(0.0, 1.0, 0.05),
            "leakage_q_pct": Flaw(0.0, 1.0, 0.05),
            "backoff_db": Flaw(10.0, 1.5, 0.1),
            "am_pm_rad": Flaw(0.0, 0.025, 0.002),
            "ramp_us": Flaw(0.3, 0.06, 0.005),
            "pull_deg": Flaw(0.0, 5.0, 0.3),
            "iq_skew_ns": Flaw(0.0, self.iq_skew_ns, 0.05 * self.iq_skew_ns),
        }

    def transmit(
        self, flaws: Mapping[str, np.ndarray], address: int, rng: np.random.Generator
    ) -> np.ndarray:
        rate_hz = _OVERSAMPLING * self.sample_rate_hz
        packet_s = (PREAMBLE + _PAYLOAD_SYMBOL * self.payload_symbols) / RATE_HZ
        length = round((packet_s + 2 * _SILENCE_S + _JITTER_S) * self.sample_rate_hz)
        time_s = np.arange(_OVERSAMPLING * length) / rate_hz
        iq = self._packets(time_s * RATE_HZ, len(flaws["cfo_ppm"]), rng)
        if np.any(flaws["iq_skew_ns"]):
            iq = iq.real + 1j * _delayed(iq.imag, 1e-9 * flaws["iq_skew_ns"], rate_hz).real
        iq = iq_imbalance(iq, flaws["iq_gain_db"], flaws["iq_phase_deg"])
        iq += per_burst(flaws["leakage_i_pct"] + 1j * flaws["leakage_q_pct"]) / 100
        iq = amplifier(iq, flaws["backoff_db"], flaws["am_pm_rad"])
        iq *= _turn_on(time_s, flaws) * (time_s < packet_s)
        delay_s = _SILENCE_S + rng.uniform(0, _JITTER_S, len(iq))
        iq = _delayed(iq, delay_s, rate_hz, decimation=_OVERSAMPLING)
        return phase_noise(iq, _LINEWIDTH_HZ, self.sample_rate_hz, rng)

    def _packets(self, time: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        iq = np.tile(preamble(time), (count, 1))
        for symbol in range(self.payload_symbols):
            during = (time - PREAMBLE) // _PAYLOAD_SYMBOL == symbol
            tones = LONG_TONES * 1j ** (rng.integers(4, size=(count, len(LONG_TONES))) + 0.5)
            iq[:, during] = tones @ subcarrier_waves(time[during]).T
        return iq


def _turn_on(time_s: np.ndarray, flaws: Mapping[str, np.ndarray]) -> np.ndarray:
    """The amplifier's gain rises, and its sudden load pulls the oscillator's phase for a while."""
    rise = 1 - np.exp(-1e6 * time_s / per_burst(np.maximum(flaws["ramp_us"], 1e-3)))
    pull = np.radians(per_burst(flaws["pull_deg"])) * np.exp(-time_s / _SETTLING_S)
    return rise * np.exp(1j * pull)


def _delayed(
    iq: np.ndarray, delay_s: np.ndarray, rate_hz: float, decimation: int = 1
) -> np.ndarray:
    """Delay each row by any fraction of a sample, keeping the band that the new rate can hold."""
    length = iq.shape[1] // decimation
    bins = np.rint(np.fft.fftfreq(length) * length).astype(int)
    turn = np.exp(-2j * np.pi * per_burst(delay_s) * bins * rate_hz / iq.shape[1])
    return np.fft.ifft(np.fft.fft(iq)[:, bins] * turn) / decimation
