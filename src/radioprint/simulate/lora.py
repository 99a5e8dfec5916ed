"""A LoRa transmitter."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from radioprint.dsp import phasor
from radioprint.errors import InputError
from radioprint.signals.lora.chirp import DELIMITER_SYMBOLS, Chirp, sweep_cycles
from radioprint.simulate.impairments import iq_imbalance, per_burst, phase_noise
from radioprint.simulate.transmitter import Flaw, Transmitter
from radioprint.units import format_hertz

_HEADER_SYMBOLS = 8
_SILENT_SYMBOLS = 0.5


@dataclass(frozen=True)
class LoRaTransmitter(Transmitter):
    """Sends whole packets with random symbols. One crystal drives the carrier and the chips."""

    signal: ClassVar[str] = "lora"

    sample_rate_hz: float = 250e3
    frequency_hz: float = 868.1e6
    snr_db: tuple[float, float] = (15.0, 30.0)
    delay_spread_s: float = 100e-9
    sf: int = 7
    bandwidth_hz: float = 125e3
    preamble_symbols: int = 8
    sync_word: int = 0x34
    payload_symbols: int = 5
    """These follow the header's eight."""

    def __post_init__(self) -> None:
        if self.sample_rate_hz < self.bandwidth_hz:
            raise InputError(
                f"{format_hertz(self.sample_rate_hz, 'S/s')} cannot hold LoRa that is "
                f"{format_hertz(self.bandwidth_hz)} wide; choose a higher rate"
            )

    @property
    def flaws(self) -> Mapping[str, Flaw]:
        """A plain crystal, a calibrated modulator and a synthesiser whose sweep ripples."""
        return {
            "cfo_ppm": Flaw(0.0, 3.0, 0.02),
            "iq_gain_db": Flaw(0.0, 0.1, 0.005),
            "iq_phase_deg": Flaw(0.0, 0.7, 0.03),
            "leak_i_percent": Flaw(0.0, 0.5, 0.03),
            "leak_q_percent": Flaw(0.0, 0.5, 0.03),
            "ripple_cos_deg": Flaw(0.0, 0.7, 0.03),
            "ripple_sin_deg": Flaw(0.0, 0.7, 0.03),
            "ramp_us": Flaw(40.0, 4.0, 0.4),
            "linewidth_hz": Flaw(0.05, 0.01, 0.001),
        }

    def transmit(
        self, flaws: Mapping[str, np.ndarray], address: int, rng: np.random.Generator
    ) -> np.ndarray:
        """Send one packet a row. The address is not sent: nothing decodes it."""
        count, chirp = len(flaws["cfo_ppm"]), Chirp(self.sf, self.bandwidth_hz)
        symbols = self._symbols(count, chirp.chips, rng)
        duration = (symbols.shape[1] - 3 + DELIMITER_SYMBOLS) * chirp.chips
        silence = _SILENT_SYMBOLS * chirp.chips
        step = self.bandwidth_hz / self.sample_rate_hz
        time = np.arange(0, duration + 2 * silence, step) * (1 + 1e-6 * per_burst(flaws["cfo_ppm"]))
        time -= silence * rng.uniform(0.5, 1.5, (count, 1))

        cycles, position = self._modulate(symbols, time.clip(0, duration), chirp.chips)
        ripple_deg = per_burst(flaws["ripple_cos_deg"] - 1j * flaws["ripple_sin_deg"])
        cycles += (ripple_deg.astype(np.complex64) * phasor(4 * position / chirp.chips)).real / 360
        iq = iq_imbalance(phasor(cycles), flaws["iq_gain_db"], flaws["iq_phase_deg"])
        iq += per_burst(flaws["leak_i_percent"] + 1j * flaws["leak_q_percent"]) / 100
        ramp_chips = np.maximum(per_burst(flaws["ramp_us"]), 1) * 1e-6 * self.bandwidth_hz
        iq *= (np.minimum(time, duration - time) / ramp_chips).clip(0, 1)
        return phase_noise(iq, flaws["linewidth_hz"], self.sample_rate_hz, rng)

    def _symbols(self, count: int, chips: int, rng: np.random.Generator) -> np.ndarray:
        """Preamble, sync word, three places for the downchirps, header and payload."""
        sync = [8 * nibble for nibble in divmod(self.sync_word, 16)]
        opening = np.tile([0] * self.preamble_symbols + sync + [0] * 3, (count, 1))
        header = 4 * rng.integers(chips // 4, size=(count, _HEADER_SYMBOLS))
        return np.hstack([opening, header, rng.integers(chips, size=(count, self.payload_symbols))])

    def _modulate(
        self, symbols: np.ndarray, time: np.ndarray, chips: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The phase in cycles and the position on the sweep at each `time`, in chips."""
        delimiter = self.preamble_symbols + 2
        in_data = time >= (delimiter + DELIMITER_SYMBOLS) * chips
        time = time + in_data * (3 - DELIMITER_SYMBOLS) * chips
        index = np.minimum((time / chips).astype(int), symbols.shape[1] - 1)
        first = np.take_along_axis(symbols, index, axis=1)
        position = time + first
        position -= chips * np.floor(position / chips)
        cycles = sweep_cycles(position, chips) - sweep_cycles(first, chips)
        return np.where((index >= delimiter) & ~in_data, -cycles, cycles), position
