"""Simple narrowband radios: a key fob, an FSK sensor, BLE, 802.15.4 and a QPSK link."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from radioprint.errors import InputError
from radioprint.signals import SignalOption
from radioprint.simulate.impairments import iq_imbalance, per_burst, phase_noise
from radioprint.simulate.transmitter import Flaw, Transmitter

MODULATIONS = ("ook", "fsk", "gfsk", "msk", "qpsk")

_PREAMBLE = np.array([1, 0] * 4)
_SILENT_SYMBOLS = 8
_SETTLING_SYMBOLS = 4
_ROLL_OFF = 0.35
_INDEX = {"fsk": 2.0, "gfsk": 0.5, "msk": 0.5}


@dataclass(frozen=True)
class GenericTransmitter(Transmitter):
    """Sends a preamble, its address and random bits; on-off keying is Manchester-coded."""

    signal = "generic"
    options = (SignalOption("modulation", ", ".join(MODULATIONS)),)

    sample_rate_hz: float = 250e3
    frequency_hz: float = 433.92e6
    snr_db: tuple[float, float] = (15, 30)
    delay_spread_s: float = 50e-9
    modulation: str = "fsk"
    """One of `MODULATIONS`; half-sine O-QPSK, as in 802.15.4, is ``msk``."""
    symbol_rate_hz: float = 0.0
    """0 takes that of a real remote for ``ook``, and that of a tyre sensor for the others."""
    symbols: int = 160
    share_of_ones: float = 0.5

    def __post_init__(self) -> None:
        if self.modulation not in MODULATIONS:
            choices = ", ".join(MODULATIONS)
            raise InputError(f"unknown modulation {self.modulation!r}; choose one of {choices}")
        if not self.symbol_rate_hz:
            object.__setattr__(self, "symbol_rate_hz", 4e3 if self.modulation == "ook" else 19.2e3)
        if self.sample_rate_hz < 2 * self.symbol_rate_hz:
            raise InputError("the sample rate must be at least twice the symbol rate")

    @property
    def deviation_hz(self) -> float:
        """How far a flawless FSK transmitter swings to each side."""
        return _INDEX.get(self.modulation, 0) * self.symbol_rate_hz / 2

    @property
    def flaws(self) -> Mapping[str, Flaw]:
        """Those of narrowband radios are set from real sensors and remotes at 433 MHz."""
        symbol_us, symbol_hz = 1e6 / self.symbol_rate_hz, self.symbol_rate_hz
        keyed = self.modulation == "ook"
        # A narrowband radio keys its synthesiser, and so has no IQ modulator to be flawed.
        modulator = float(self.modulation not in ("ook", "fsk"))
        rise_us = min(0.5 * symbol_us, 10)
        return {
            # A remote has a SAW resonator for its carrier, and an RC oscillator for its clock.
            "cfo_ppm": Flaw(0, 50, 0.8) if keyed else Flaw(0, 15, 0.2 - 0.1 * modulator),
            "clock_ppm": Flaw(0, 5000, 1500) if keyed else Flaw(0, 0, 0),
            "rise_us": Flaw(rise_us, 0.16 * rise_us, 0.04 * rise_us),
            "settling_hz": Flaw(0, 0.015 * symbol_hz, 0.002 * symbol_hz),
            "chirp_hz": Flaw(0, 150 * keyed, 30 * keyed),
            "droop_db": Flaw(0.3, 0.15, 0.1),
            "stretch_us": Flaw(0, 0.04 * symbol_us, 0.015 * symbol_us),
            "deviation_pct": Flaw(0, {"fsk": 1.5, "gfsk": 2}.get(self.modulation, 0), 0.15),
            "gain_db": Flaw(0, 0.25 * modulator, 0.01),
            "phase_deg": Flaw(0, 1.2 * modulator, 0.05),
            "leakage_db": Flaw(-36 if modulator else -60, 4, 0.2),
        }

    def transmit(
        self, flaws: Mapping[str, np.ndarray], address: int, rng: np.random.Generator
    ) -> np.ndarray:
        count = len(flaws["cfo_ppm"])
        span = (self.symbols + 2 * _SILENT_SYMBOLS) * (1 + 0.02 * (self.modulation == "ook"))
        samples = np.arange(int(span * self.sample_rate_hz / self.symbol_rate_hz))
        delay_s = per_burst(_SILENT_SYMBOLS - rng.random(count)) / self.symbol_rate_hz
        time_s = samples / self.sample_rate_hz - delay_s
        clock_ppm = flaws["clock_ppm"] + flaws["cfo_ppm"] * (self.modulation != "ook")
        clock = time_s * self.symbol_rate_hz * (1 + 1e-6 * per_burst(clock_ppm))
        bits = self._bits(address, count, rng)
        if self.modulation == "ook":
            iq = self._pulses(bits[0], clock, flaws)
        else:
            iq = self._modulated(bits, clock, flaws) + 10 ** (per_burst(flaws["leakage_db"]) / 20)
            iq = iq_imbalance(iq, flaws["gain_db"], flaws["phase_deg"])
            iq *= self._ramp(clock, flaws) * self._ramp(self.symbols - clock, flaws)
        iq *= 10 ** (-per_burst(flaws["droop_db"]) / 20 * (clock / self.symbols - 0.5))
        settled = -np.expm1(-np.maximum(clock, 0) / _SETTLING_SYMBOLS)
        turns = per_burst(flaws["settling_hz"]) * _SETTLING_SYMBOLS / self.symbol_rate_hz
        iq *= np.exp(2j * np.pi * turns * settled)
        return phase_noise(iq, 1e-5 * self.symbol_rate_hz, self.sample_rate_hz, rng)

    def _bits(self, address: int, count: int, rng: np.random.Generator) -> np.ndarray:
        """Two bits a symbol, of which only QPSK uses the second."""
        bits = rng.random((2, count, self.symbols)) < self.share_of_ones
        header = np.append(_PREAMBLE, address >> np.arange(24) & 1)[: self.symbols]
        bits[0, :, : len(header)] = header
        return bits

    def _ramp(self, clock: np.ndarray, flaws: Mapping[str, np.ndarray]) -> np.ndarray:
        """A straight ramp through 0 that takes `rise_us` from 10% to 90%."""
        length = np.maximum(per_burst(flaws["rise_us"]) * 1e-6 * self.symbol_rate_hz / 0.8, 1e-3)
        return np.clip(clock / length + 0.5, 0, 1)

    def _pulses(
        self, bits: np.ndarray, clock: np.ndarray, flaws: Mapping[str, np.ndarray]
    ) -> np.ndarray:
        chips = np.stack([bits, ~bits], axis=-1).reshape(len(bits), -1)[:, : self.symbols]
        border = np.rint(clock)
        before, after = _symbol_at(chips, border - 1), _symbol_at(chips, border)
        step = after.astype(float) - before
        early = step * per_burst(flaws["stretch_us"]) * 1e-6 * self.symbol_rate_hz / 2
        # The oscillator starts with each pulse, and sweeps on to its frequency within a symbol.
        age = np.minimum(clock % 1 + _symbol_at(chips, clock - 1), 1)
        turns = per_burst(flaws["chirp_hz"]) / self.symbol_rate_hz * (age - 1) ** 2
        envelope = before + step * self._ramp(clock - border + early, flaws)
        return envelope * np.exp(2j * np.pi * turns)

    def _modulated(
        self, bits: np.ndarray, clock: np.ndarray, flaws: Mapping[str, np.ndarray]
    ) -> np.ndarray:
        signs = 2.0 * bits - 1
        if self.modulation == "qpsk":
            symbols, nearest = (signs[0] + 1j * signs[1]) / 2**0.5, np.floor(clock)
            pulses = [
                _symbol_at(symbols, nearest + k) * _root_raised_cosine(clock - nearest - k - 0.5)
                for k in range(-5, 6)
            ]
            return np.sum(pulses, axis=0)
        # The Gaussian filter of BT 0.5 is the mean of copies at Gauss-Hermite delays.
        delays, weights = np.polynomial.hermite_e.hermegauss(9 if self.modulation == "gfsk" else 1)
        sums = np.cumsum(signs[0], axis=1) - signs[0]
        travelled = np.zeros(clock.shape)
        for delay, weight in zip(0.265 * delays, weights / weights.sum(), strict=True):
            moment = np.clip(clock + delay, 0, self.symbols - 1e-9)
            travelled += weight * (
                _symbol_at(sums, moment) + moment % 1 * _symbol_at(signs[0], moment)
            )
        index = _INDEX[self.modulation] * (1 + per_burst(flaws["deviation_pct"]) / 100)
        return np.exp(1j * np.pi * index * travelled)


def _symbol_at(symbols: np.ndarray, clock: np.ndarray) -> np.ndarray:
    """Each row's symbol at each moment; zero outside the burst."""
    index = np.floor(clock).astype(np.intp)
    inside = (index >= 0) & (index < symbols.shape[1])
    return np.take_along_axis(symbols, index * inside, axis=1) * inside


def _root_raised_cosine(time: np.ndarray) -> np.ndarray:
    """The pulse of unit energy; `time` counts symbols."""
    quarter = np.pi * time
    outer = np.sinc(_ROLL_OFF * time + 0.25) * np.cos(quarter + np.pi / 4)
    outer += np.sinc(_ROLL_OFF * time - 0.25) * np.cos(quarter - np.pi / 4)
    return (1 - _ROLL_OFF) * np.sinc((1 - _ROLL_OFF) * time) + _ROLL_OFF * outer
