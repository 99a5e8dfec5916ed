"""Mode S replies and ADS-B squitters as measured bursts."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from radioprint.dsp.compiled import read_only
from radioprint.errors import InputError
from radioprint.signals.adsb import gain_track, mode_s
from radioprint.signals.adsb.decoder import Decoder, downlink_formats, frame_chips, frame_hex
from radioprint.signals.adsb.gain_track import GainTrack
from radioprint.signals.adsb.parity import (
    AMBIGUOUS,
    CLEAN,
    FAMILIAR,
    NOBODY,
    PARITY_NAMES,
    UNVERIFIED,
)
from radioprint.signals.adsb.pulse_fit import FIT, fit_frames
from radioprint.signals.adsb.pulse_flaws import pulse_flaws
from radioprint.signals.adsb.pulse_model import PulseModel, filter_bank, noise_gain, pulse_model
from radioprint.signals.bursts import Bursts
from radioprint.signals.front_end import Feature, FrontEnd, Search, Tuning
from radioprint.table import text_column
from radioprint.units import format_hertz

_BLOCK_S = 0.1
_CONTEXT_S = 10e-6
_LONGEST_CUT_S = 520e-6
_RATE_TOLERANCE = 0.97
_FARTHEST_TUNING_HZ = 50e6
_BEST_SNR = 1e6
_SAME_CARRIER_HZ = 10e3  # beyond a minute's drift, and the error of a clipped or incoherent frame
_MOST_CARRIERS = 4096
_CLIPPED_NOISE = 2.5
_SLOW_CARRIER_HZ = 8e3  # turns through two quadrants in 64 µs


@dataclass(frozen=True)
class Adsb(FrontEnd):
    """Decodes Mode S frames, and measures the pulses and the carrier that brought them."""

    name: ClassVar[str] = "adsb"
    simulator = "radioprint.simulate.adsb:AdsbTransmitter"
    guess_rank = 20
    usual_rate_hz: ClassVar[float | None] = 2.4e6
    usual_frequency_hz: ClassVar[float] = mode_s.CARRIER_HZ

    span_us: int = GainTrack.span_us
    droop_us: float = GainTrack.droop_us
    settling_us: float = GainTrack.settling_us

    @classmethod
    def suited_to(cls, examples: Sequence[np.ndarray], tuning: Tuning, **options: Any) -> Self:
        if tuning.sample_rate_hz < mode_s.CHIP_RATE_HZ:
            raise InputError(
                f"{format_hertz(tuning.sample_rate_hz, 'S/s')} is too slow for Mode S; record at "
                "2 MS/s or more (2.4 MS/s on an RTL-SDR), or correct --rate"
            )
        usual = cls(tuning.sample_rate_hz, tuning.frequency_hz)
        fits = [usual._example_fits(iq, tuning) for iq in examples]
        joined = np.concatenate(fits) if fits else np.zeros(0, FIT)
        sound = joined[~joined["clipped"]]
        track = GainTrack.suited_to(sound["gains"], sound["coherent"])
        return replace(usual, **asdict(track) | options)

    @property
    def lowest_rate_hz(self) -> float:
        return max(_RATE_TOLERANCE * self._model.rate_hz, mode_s.CHIP_RATE_HZ)

    @property
    def features(self) -> tuple[Feature, ...]:
        return gain_track.FEATURES + pulse_flaws(self._model).features

    @property
    def residual_shape(self) -> tuple[int, ...]:
        return (gain_track.RESIDUAL_SIZE + pulse_flaws(self._model).residual_size,)

    def carrier_scale(self, bursts: Bursts) -> np.ndarray | float:
        return 1.0  # one channel, whatever a converter has moved it to

    def longest_cut(self, tuning: Tuning) -> int:
        return round(_LONGEST_CUT_S * tuning.sample_rate_hz)

    def is_cut(self, iq: np.ndarray, tuning: Tuning) -> bool:
        # A search would drop a frame that its parity does not prove, so such a file is a cut.
        frames = Decoder(tuning.sample_rate_hz).all_in_cut(iq)
        proven = np.count_nonzero(frames["parity"] != UNVERIFIED)
        return super().is_cut(iq, tuning) if proven == 1 else not proven

    def measure(self, cuts: np.ndarray, tuning: Tuning) -> Bursts:
        frames = Decoder(tuning.sample_rate_hz).best_in_rows(cuts)
        rows, empty = np.flatnonzero(frames["count"]), np.flatnonzero(frames["count"] == 0)
        measured = self.measure_frames(cuts, rows, frames[rows], tuning)
        skipped = self.unusable(len(empty), "no Mode S preamble with 56 bits behind it")
        return Bursts.merge([replace(measured, start=rows), replace(skipped, start=empty)])

    def search(self, tuning: Tuning) -> Search:
        return _FrameSearch(self, tuning)

    def measure_frames(
        self, iq: np.ndarray, rows: np.ndarray, frames: np.ndarray, tuning: Tuning
    ) -> Bursts:
        """Measure what a `Decoder` found in the given `rows` of `iq`; starts count samples."""
        model, rate_hz = self._model, tuning.sample_rate_hz
        gain = GainTrack(self.span_us, self.droop_us, self.settling_us)
        fits, responses = self._fit(iq, rows, frames, rate_hz)
        baseband_hz = fits["turn"] * rate_hz / (2 * np.pi)
        carrier_hz = baseband_hz + self._tuned_above_hz(tuning)
        track, variance, track_residual = gain.read(fits["gains"], carrier_hz, fits["coherent"])
        pulse, pulse_residual = pulse_flaws(model).read(responses)
        noise = np.maximum(fits["misfit"] / fits["power"], 1 / _BEST_SNR)
        chips = frame_chips(frames)
        for_shortness = mode_s.LONG_CHIPS / chips
        for_clipping = fits["clipped"] * _clipping_noise(baseband_hz, model.rate_hz)
        features = np.hstack([track, pulse])
        residual = np.hstack([track_residual, pulse_residual], dtype=np.float32)
        features[fits["clipped"], 1:] = residual[fits["clipped"]] = np.nan  # the carrier survives
        return Bursts(
            start=np.maximum(np.ceil(fits["start"] - 0.25), 0).astype(np.int64),
            length=np.rint(chips * rate_hz / mode_s.CHIP_RATE_HZ).astype(np.int64),
            features=features,
            residual=residual,
            snr_db=10 * np.log10(noise_gain(model, rate_hz) / noise),
            level_db=10 * np.log10(fits["power"]),
            noise=noise / noise_gain(model, model.rate_hz) * for_shortness + for_clipping,
            claimed=_claimed(frames),
            skipped=text_column(len(frames)),
            variance=variance,
            details={
                "frame": np.array(frame_hex(frames), object),
                "df": downlink_formats(frames),
                "parity": PARITY_NAMES[frames["parity"]],
                "channel_hz": np.full(len(frames), mode_s.CARRIER_HZ),
            },
        )

    @property
    def _model(self) -> PulseModel:
        return pulse_model(self.sample_rate_hz)

    def _fit(
        self, iq: np.ndarray, rows: np.ndarray, frames: np.ndarray, rate_hz: float
    ) -> tuple[np.ndarray, np.ndarray]:
        model, chip = self._model, rate_hz / mode_s.CHIP_RATE_HZ
        bank = filter_bank(model, rate_hz)
        return fit_frames(read_only(iq), rows, frames, chip, bank, model.probes, model.reach)

    def _example_fits(self, iq: np.ndarray, tuning: Tuning) -> np.ndarray:
        decoder, is_short = Decoder(tuning.sample_rate_hz), len(iq) <= self.longest_cut(tuning)
        frames = decoder.best_in_rows(iq[None]) if is_short else decoder.find(iq)
        frames = frames[frames["count"] > 0]
        return self._fit(iq[None], np.zeros(len(frames), np.intp), frames, tuning.sample_rate_hz)[0]

    def _tuned_above_hz(self, tuning: Tuning) -> float:
        """How far the receiver was tuned above 1090 MHz, or above a gallery's other channel."""
        usual_hz = self.frequency_hz or mode_s.CARRIER_HZ
        is_near = abs(usual_hz - mode_s.CARRIER_HZ) < _FARTHEST_TUNING_HZ
        return (tuning.frequency_hz or usual_hz) - (mode_s.CARRIER_HZ if is_near else usual_hz)


class _FrameSearch(Search):
    def __init__(self, front_end: Adsb, tuning: Tuning) -> None:
        rate_hz = tuning.sample_rate_hz
        self.block = round(_BLOCK_S * rate_hz)
        self.before = round(_CONTEXT_S * rate_hz)
        self.after = self.before + math.ceil(mode_s.LONG_CHIPS / mode_s.CHIP_RATE_HZ * rate_hz)
        self._front_end, self._tuning, self._decoder = front_end, tuning, Decoder(rate_hz)
        self._carriers_hz: dict[int, float] = {}

    def find(self, iq: np.ndarray, first: int, stop: int) -> Bursts:
        frames = self._decoder.find(iq, first, stop)
        rows = np.zeros(len(frames), np.intp)
        bursts = self._front_end.measure_frames(iq[None], rows, frames, self._tuning)
        carriers_hz, clean = bursts.features[:, 0], frames["parity"] == CLEAN
        self._remember(frames["address"][clean], carriers_hz[clean])
        for row in np.flatnonzero(frames["parity"] == AMBIGUOUS):
            if self._may_be_a_neighbours(frames["address"][row], carriers_hz[row]):
                bursts.claimed[row] = None
            else:
                bursts.details["parity"][row] = PARITY_NAMES[FAMILIAR]
        return bursts

    def _remember(self, addresses: np.ndarray, carriers_hz: np.ndarray) -> None:
        for address, carrier_hz in zip(addresses.tolist(), carriers_hz.tolist(), strict=True):
            self._carriers_hz.pop(address, None)  # so that the longest silent comes first
            self._carriers_hz[address] = carrier_hz
            if len(self._carriers_hz) > _MOST_CARRIERS:
                del self._carriers_hz[next(iter(self._carriers_hz))]

    def _may_be_a_neighbours(self, address: int, carrier_hz: float) -> bool:
        """Whether an aircraft that one wrong bit would give this address has this carrier."""
        neighbours = self._carriers_hz.keys() & (address ^ mode_s.BIT_SYNDROMES).tolist()
        apart_hz = (abs(self._carriers_hz[each] - carrier_hz) for each in neighbours)
        return min(apart_hz, default=math.inf) < _SAME_CARRIER_HZ


def _clipping_noise(baseband_hz: np.ndarray, rate_hz: float) -> np.ndarray:
    """The noise that shakes the carrier as much as hard clipping does, by 2 kHz or so.

    Clipping I and Q pulls the phase to the diagonals, which only a fast carrier averages out.
    """
    in_a_chip = _CLIPPED_NOISE / (1 + (baseband_hz / _SLOW_CARRIER_HZ) ** 2)
    return in_a_chip * rate_hz / mode_s.CHIP_RATE_HZ


def _claimed(frames: np.ndarray) -> np.ndarray:
    addresses = np.array([f"{address:06X}" for address in frames["address"].tolist()], object)
    addresses[frames["address"] == NOBODY] = None
    return addresses
