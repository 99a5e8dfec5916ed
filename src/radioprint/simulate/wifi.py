"""A Wi-Fi radio: the legacy preamble and an OFDM frame, through flawed hardware."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from radioprint.dsp import phasor
from radioprint.errors import InputError
from radioprint.signals import SignalOption
from radioprint.signals.wifi import coding
from radioprint.signals.wifi.waveform import (
    DATA_SYMBOL,
    GUARD,
    LONG_TONES,
    LONGEST_PACKET,
    PREAMBLE,
    RATE_HZ,
    SUBCARRIERS,
    SYMBOL,
    preamble,
    subcarrier_waves,
)
from radioprint.simulate.impairments import amplifier, iq_imbalance, per_burst, phase_noise
from radioprint.simulate.transmitter import Flaw, Transmitter

_OVERSAMPLING = 2
"""Keeps the amplifier's spectral regrowth from folding back into the channel."""
_VENDOR = bytes.fromhex("ACDE48")  # the IEEE's prefix for examples
_DATA_HEADER = bytes.fromhex("08 00 0000 FFFFFFFFFFFF")
_SHORTEST_FRAME, _LONGEST_FRAME = 28, 4095
_RATE_CODES = {scheme.symbol_bits // 4: code for code, scheme in coding.LEGACY.items()}
_MOST_SYMBOLS = (LONGEST_PACKET - PREAMBLE) // DATA_SYMBOL
_SILENCE_S = 0.8e-6
_JITTER_S = 0.4e-6
_SETTLING_S = 2e-6
_LINEWIDTH_HZ = 2.0  # 0.8 degrees over a preamble


@dataclass(frozen=True)
class WiFiTransmitter(Transmitter):
    """Units of one calibrated chip: image and leakage near -37 dBc, crystals within 12 ppm."""

    signal: ClassVar[str] = "wifi"
    options: ClassVar[tuple[SignalOption, ...]] = (
        SignalOption("payload_symbols", "Symbols after the preamble; 7 hold an address.", int),
    )

    sample_rate_hz: float = 20e6
    frequency_hz: float = 2437e6
    snr_db: tuple[float, float] = (12.0, 24.0)
    delay_spread_s: float = 50e-9
    payload_symbols: int = 2
    """Symbols of 4 µs after the preamble: a data frame if one fits in them, else random QPSK."""
    bit_rate_mbps: int = 12
    """Of the frame, which at this rate takes seven symbols."""
    iq_skew_ns: float = 0.0
    """The spread of the delay between I and Q, a flaw for which the front end has no term."""

    def __post_init__(self) -> None:
        if self.bit_rate_mbps not in _RATE_CODES:
            rates = ", ".join(map(str, _RATE_CODES))
            raise InputError(f"Wi-Fi has no rate of {self.bit_rate_mbps} Mbit/s; choose {rates}")
        if not 0 <= self.payload_symbols <= _MOST_SYMBOLS:
            raise InputError(f"a Wi-Fi packet has 0 to {_MOST_SYMBOLS} symbols after its preamble")

    @staticmethod
    def mac_address(address: int) -> str:
        """What the frames of the device with this 24-bit address claim."""
        return (_VENDOR + address.to_bytes(3)).hex(":").upper()

    @property
    def flaws(self) -> Mapping[str, Flaw]:
        return {
            "cfo_ppm": Flaw(0.0, 4.0, 0.1),
            "iq_gain_db": Flaw(0.0, 0.2, 0.01),
            "iq_phase_deg": Flaw(0.0, 1.0, 0.05),
            "leak_i_percent": Flaw(0.0, 1.0, 0.05),
            "leak_q_percent": Flaw(0.0, 1.0, 0.05),
            "backoff_db": Flaw(10.0, 1.5, 0.1),
            "am_pm_rad": Flaw(0.0, 0.025, 0.002),
            "ramp_us": Flaw(0.3, 0.06, 0.005),
            "pull_deg": Flaw(0.0, 5.0, 0.3),
            "iq_skew_ns": Flaw(0.0, self.iq_skew_ns, 0.05 * self.iq_skew_ns),
            "carrier_shift_ppm": Flaw(0.0, 0.0, 0.0),
        }

    def transmit(
        self, flaws: Mapping[str, np.ndarray], address: int, rng: np.random.Generator
    ) -> np.ndarray:
        rate_hz = _OVERSAMPLING * self.sample_rate_hz
        packet_s = (PREAMBLE + DATA_SYMBOL * self.payload_symbols) / RATE_HZ
        length = round((packet_s + 2 * _SILENCE_S + _JITTER_S) * self.sample_rate_hz)
        time_s = np.arange(_OVERSAMPLING * length) / rate_hz
        iq = self._packets(time_s * RATE_HZ, flaws["cfo_ppm"], address, rng)
        if np.any(flaws["iq_skew_ns"]):
            iq = iq.real + 1j * _delayed(iq.imag, 1e-9 * flaws["iq_skew_ns"], rate_hz).real
        iq = iq_imbalance(iq, flaws["iq_gain_db"], flaws["iq_phase_deg"])
        iq += per_burst(flaws["leak_i_percent"] + 1j * flaws["leak_q_percent"]) / 100
        iq = amplifier(iq, flaws["backoff_db"], flaws["am_pm_rad"])
        iq *= _turn_on(time_s, flaws) * (time_s < packet_s)
        delay_s = _SILENCE_S + rng.uniform(0, _JITTER_S, len(iq))
        iq = _delayed(iq, delay_s, rate_hz, decimation=_OVERSAMPLING)
        return phase_noise(iq, _LINEWIDTH_HZ, self.sample_rate_hz, rng)

    def _packets(
        self, time: np.ndarray, clock_ppm: np.ndarray, address: int, rng: np.random.Generator
    ) -> np.ndarray:
        count = len(clock_ppm)
        iq = np.zeros((count, len(time)), complex)
        starts = PREAMBLE + DATA_SYMBOL * np.arange(self.payload_symbols + 1)
        edges = np.searchsorted(time, starts)
        iq[:, : edges[0]] = preamble(time[: edges[0]])
        for symbol, tones in enumerate(self._symbols(count, address, rng)):
            during, start = slice(*edges[symbol : symbol + 2]), starts[symbol]
            early = per_burst(1e-6 * clock_ppm * start)
            tones = tones * phasor(early * SUBCARRIERS / SYMBOL)
            iq[:, during] = tones @ subcarrier_waves(time[during] - start - GUARD).T
        return iq

    def _symbols(self, count: int, address: int, rng: np.random.Generator) -> np.ndarray:
        """(symbols, bursts, subcarriers), at unit power."""
        code = _RATE_CODES[self.bit_rate_mbps]
        scheme, data_symbols = coding.LEGACY[code], self.payload_symbols - 1
        room = data_symbols * scheme.symbol_bits - coding.SERVICE_BITS - coding.TAIL_BITS
        if room < 8 * _SHORTEST_FRAME:
            shape = self.payload_symbols, count, len(LONG_TONES)
            return LONG_TONES * 1j ** (rng.integers(4, size=shape) + 0.5)
        octets = min(room // 8, _LONGEST_FRAME)
        tail = coding.SERVICE_BITS + 8 * octets
        bits = np.zeros((count, data_symbols * scheme.symbol_bits), np.uint8)
        for row in bits:
            row[coding.SERVICE_BITS : tail] = _frame_bits(address, octets, rng)
            row[:] = coding.scrambled(row, int(rng.integers(127)))
        bits[:, tail : tail + coding.TAIL_BITS] = 0
        signal = coding.HEADER.modulated(coding.signal_bits(code, octets), scheme.pilots(1, 0))
        data = scheme.modulated(bits, scheme.pilots(data_symbols))
        tones = np.hstack([np.tile(signal, (count, 1, 1)), data])[..., 2:-2]
        return np.abs(LONG_TONES) * tones.swapaxes(0, 1)


def _frame_bits(address: int, octets: int, rng: np.random.Generator) -> np.ndarray:
    """A broadcast data frame with a random body."""
    frame = _DATA_HEADER + _VENDOR + address.to_bytes(3)
    frame += rng.bytes(octets - len(frame) - 4)
    frame += zlib.crc32(frame).to_bytes(4, "little")
    return np.unpackbits(np.frombuffer(frame, np.uint8), bitorder="little")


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
