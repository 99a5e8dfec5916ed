"""A BLE beacon."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from radioprint.dsp import phasor
from radioprint.errors import InputError
from radioprint.signals.ble import BIT_RATE_HZ, CHANNELS_HZ, phase_cycles, to_packet
from radioprint.simulate.impairments import iq_imbalance, per_burst, phase_noise
from radioprint.simulate.transmitter import Flaw, Transmitter

# Two real boards of one model differ in their carrier and their leak, and in nothing else. The
# crystal's spread and every drift are assumptions.
_FLAWS = {
    "cfo_ppm": Flaw(0.0, 4.0, 0.1),
    "deviation_hz": Flaw(243.8e3, 50.0, 50.0),
    "lead_us": Flaw(10.5, 0.05, 0.05),
    "leak_i_percent": Flaw(0.0, 2.8, 0.15),
    "leak_q_percent": Flaw(0.0, 2.8, 0.15),
    "iq_gain_db": Flaw(0.0, 0.02, 0.005),
    "iq_phase_deg": Flaw(0.0, 0.15, 0.03),
}
_LINEWIDTH_HZ = 0.3
_RAMP_US = 2.0
_PREAMBLE_AT_US = (20.0, 24.0)
_ADV_NONCONN_IND = 2
_COMPANY = 0x020000 << 24  # one that is assigned to nobody


@dataclass(frozen=True)
class BleTransmitter(Transmitter):
    """Sends non-connectable advertisements with random data, from a public address."""

    signal: ClassVar[str] = "ble"

    sample_rate_hz: float = 4e6
    frequency_hz: float = CHANNELS_HZ[37]
    snr_db: tuple[float, float] = (15.0, 28.0)
    delay_spread_s: float = 50e-9
    data_bytes: int = 20

    def __post_init__(self) -> None:
        if self.frequency_hz not in CHANNELS_HZ.values() or self.sample_rate_hz < 2 * BIT_RATE_HZ:
            raise InputError("BLE is simulated at 2402, 2426 or 2480 MHz, and 2 MS/s or more")

    @property
    def flaws(self) -> Mapping[str, Flaw]:
        return _FLAWS

    def device_name(self, number: int, address: int) -> str:
        return (_COMPANY | address).to_bytes(6).hex(":").upper()

    def transmit(
        self, flaws: Mapping[str, np.ndarray], address: int, rng: np.random.Generator
    ) -> np.ndarray:
        count = len(flaws["cfo_ppm"])
        channel = next(number for number, hz in CHANNELS_HZ.items() if hz == self.frequency_hz)
        heading = bytes([_ADV_NONCONN_IND, 6 + self.data_bytes])
        heading += (_COMPANY | address).to_bytes(6, "little")
        pdus = [heading + rng.bytes(self.data_bytes) for _ in range(count)]
        bits = np.array([to_packet(pdu, channel) for pdu in pdus])

        row_us = _PREAMBLE_AT_US[1] + bits.shape[1] + 4 * _RAMP_US
        time_us = np.arange(0, row_us, 1e6 / self.sample_rate_hz)
        time_us = time_us * (1 + 1e-6 * per_burst(flaws["cfo_ppm"]))
        time_us -= rng.uniform(*_PREAMBLE_AT_US, (count, 1))
        index = per_burst(2 * flaws["deviation_hz"] / BIT_RATE_HZ)
        iq = phasor(index * phase_cycles(bits, time_us) + rng.random((count, 1)))
        iq = iq_imbalance(iq, flaws["iq_gain_db"], flaws["iq_phase_deg"])
        iq += per_burst(flaws["leak_i_percent"] + 1j * flaws["leak_q_percent"]) / 100
        on_us = np.minimum(time_us + per_burst(flaws["lead_us"]), bits.shape[1] + 2 - time_us)
        iq *= np.clip(on_us / _RAMP_US + 0.5, 0, 1)
        return phase_noise(iq, _LINEWIDTH_HZ, self.sample_rate_hz, rng)
