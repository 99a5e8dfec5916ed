"""A LoRa transmitter."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from radioprint.dsp import phasor
from radioprint.errors import InputError
from radioprint.signals.lora import (
    DELIMITER_SYMBOLS,
    Chirp,
    Header,
    encode,
    needs_low_rate,
    sweep_cycles,
    sync_symbols,
)
from radioprint.simulate.impairments import iq_imbalance, per_burst, phase_noise
from radioprint.simulate.transmitter import Flaw, Transmitter
from radioprint.units import format_hertz

_EXPERIMENTAL_NETWORK = 0x01
"""The first byte of a DevAddr in a network that has no NetID of its own."""
_FRAME_BYTES = 13
"""What LoRaWAN adds to an application's payload."""
_SILENT_SYMBOLS = 0.5


@dataclass(frozen=True)
class LoRaTransmitter(Transmitter):
    """Sends LoRaWAN uplinks. One crystal drives the carrier and the chips."""

    signal: ClassVar[str] = "lora"

    sample_rate_hz: float = 250e3
    frequency_hz: float = 868.1e6
    snr_db: tuple[float, float] = (15.0, 30.0)
    delay_spread_s: float = 100e-9
    sf: int = 7
    bandwidth_hz: float = 125e3
    preamble_symbols: int = 8
    sync_word: int = 0x34
    payload_bytes: int = 6
    """The application's, which are random."""
    coding_rate: int = 1
    """1 for 4/5, up to 4 for 4/8."""

    def __post_init__(self) -> None:
        if self.sample_rate_hz < self.bandwidth_hz:
            raise InputError(
                f"{format_hertz(self.sample_rate_hz, 'S/s')} cannot hold LoRa that is "
                f"{format_hertz(self.bandwidth_hz)} wide; choose a higher rate"
            )
        if not 0 <= self.payload_bytes <= 255 - _FRAME_BYTES or not 1 <= self.coding_rate <= 4:
            raise InputError(
                "a LoRaWAN uplink has 0 to 242 payload bytes and a coding rate of 1 to 4"
            )

    @property
    def flaws(self) -> Mapping[str, Flaw]:
        """A plain crystal, and otherwise as little as six real SX1262 boards show."""
        return {
            "cfo_ppm": Flaw(0.0, 3.0, 0.02),
            "carrier_shift_ppm": Flaw(0.0, 0.0, 0.0),  # a clone's tuning, which spares the chips
            "iq_gain_db": Flaw(0.0, 0.002, 0.002),
            "iq_phase_deg": Flaw(0.0, 0.02, 0.02),
            "leak_i_percent": Flaw(0.0, 0.05, 0.02),
            "leak_q_percent": Flaw(0.0, 0.05, 0.02),
            "ripple_cos_deg": Flaw(0.0, 0.1, 0.03),
            "ripple_sin_deg": Flaw(0.0, 0.1, 0.03),
            "ramp_us": Flaw(40.0, 4.0, 0.4),
            "linewidth_hz": Flaw(0.005, 0.001, 0.0001),
        }

    def transmit(
        self, flaws: Mapping[str, np.ndarray], address: int, rng: np.random.Generator
    ) -> np.ndarray:
        """Send one packet a row."""
        count, chirp = len(flaws["cfo_ppm"]), Chirp(self.sf, self.bandwidth_hz)
        symbols = self._symbols(count, chirp, address, rng)
        duration = (symbols.shape[1] - 3 + DELIMITER_SYMBOLS) * chirp.chips - 1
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

    def dev_addr(self, address: int) -> str:
        """The identity that a device's packets claim."""
        return f"{_EXPERIMENTAL_NETWORK:02X}{address:06X}"

    def _symbols(
        self, count: int, chirp: Chirp, address: int, rng: np.random.Generator
    ) -> np.ndarray:
        """Preamble, sync word, three places for the downchirps, header and payload."""
        frames = rng.integers(256, size=(count, _FRAME_BYTES + self.payload_bytes), dtype=np.uint8)
        # An unconfirmed uplink with no options, to port 1; the counter and the MIC stay random.
        frames[:, :6] = [0x40, *bytes.fromhex(self.dev_addr(address))[::-1], 0]
        frames[:, 8] = 1
        header = Header(
            self.sf,
            frames.shape[1],
            self.coding_rate,
            low_rate=needs_low_rate(1 / chirp.bin_hz),
            fine_sync=self.sf < 7,
        )
        opening = [0] * self.preamble_symbols + [*sync_symbols(self.sync_word, self.sf)] + [0] * 3
        return np.hstack([np.tile(opening, (count, 1)), encode(frames, header)])

    def _modulate(
        self, symbols: np.ndarray, time: np.ndarray, chips: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The phase in cycles and the position on the sweep at each `time`, in chips."""
        delimiter = self.preamble_symbols + 2
        data_start = (delimiter + DELIMITER_SYMBOLS) * chips - 1  # a chip early, as real radios do
        in_data = time >= data_start
        time = time + in_data * ((delimiter + 3) * chips - data_start)
        index = np.minimum((time / chips).astype(int), symbols.shape[1] - 1)
        first = np.take_along_axis(symbols, index, axis=1)
        position = time + first
        position -= chips * np.floor(position / chips)
        cycles = sweep_cycles(position, chips) - sweep_cycles(first, chips)
        cycles -= in_data * sweep_cycles(np.array(data_start % chips), chips)  # no jump in phase
        return np.where((index >= delimiter) & ~in_data, -cycles, cycles), position
