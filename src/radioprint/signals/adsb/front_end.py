"""Mode S replies and ADS-B squitters as measured bursts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from radioprint.errors import InputError
from radioprint.signals.adsb import gain_track, mode_s
from radioprint.signals.adsb.decoder import Decoder, frame_chips, read_only
from radioprint.signals.adsb.parity import PARITY_NAMES, UNVERIFIED
from radioprint.signals.adsb.pulse_fit import fit_frames
from radioprint.signals.adsb.pulse_model import PulseModel, filter_bank, pulse_model
from radioprint.signals.bursts import Bursts, text_column
from radioprint.signals.front_end import Feature, FrontEnd, Search, Tuning
from radioprint.units import format_hertz

_BLOCK_S = 0.04
_CONTEXT_S = 20e-6
_LONGEST_CUT_S = 520e-6
_RATE_TOLERANCE = 0.97


@dataclass(frozen=True)
class Adsb(FrontEnd):
    """Decodes Mode S frames, and measures the pulses and the carrier that brought them."""

    name: ClassVar[str] = "adsb"
    usual_rate_hz: ClassVar[float | None] = 2.4e6

    @property
    def features(self) -> tuple[Feature, ...]:
        return gain_track.FEATURES + self._model.features

    @property
    def residual_shape(self) -> tuple[int, ...]:
        return (gain_track.RESIDUAL_SIZE + self._model.residual_size,)

    def longest_cut(self, tuning: Tuning) -> int:
        return round(_LONGEST_CUT_S * tuning.sample_rate_hz)

    def measure(self, cuts: np.ndarray, tuning: Tuning) -> Bursts:
        frames = Decoder(tuning.sample_rate_hz).best_in_rows(cuts)
        rows = np.arange(len(cuts))
        bursts = self._measure_frames(
            cuts.ravel(), rows * cuts.shape[1], cuts.shape[1], frames, tuning
        )
        bursts.start[:] = rows
        return bursts

    def search(self, tuning: Tuning) -> Search:
        return _FrameSearch(self, tuning)

    @property
    def _model(self) -> PulseModel:
        return pulse_model(self.sample_rate_hz)

    def _measure_frames(self, iq, offsets, row_length, frames, tuning):
        model, rate = self._model, tuning.sample_rate_hz
        chip, bank = rate / mode_s.CHIP_RATE_HZ, filter_bank(model, rate)
        fits = np.zeros(
            len(frames),
            np.dtype(
                [
                    ("start", float),
                    ("turn", float),
                    ("power", float),
                    ("misfit", float),
                    ("coherent", bool),
                    ("gains", complex, gain_track.SPAN_US),
                    ("response", complex, model.probes.shape[1:]),
                ],
                align=True,
            ),
        )
        found = frames["count"] > 0
        some = fits[found]
        fit_frames(
            read_only(iq),
            offsets[found],
            row_length,
            frames[found],
            chip,
            bank,
            model.probes,
            model.reach,
            some,
        )
        fits[found] = some
        retuned_hz = (
            tuning.frequency_hz or self.frequency_hz or mode_s.CARRIER_HZ
        ) - mode_s.CARRIER_HZ
        track = gain_track.read(
            fits["gains"], fits["turn"] * rate / (2 * np.pi) + retuned_hz, fits["coherent"]
        )
        with np.errstate(all="ignore"):
            pulse = model.read(fits["response"])
        snr = (fits["power"] + 1e-30) / (fits["misfit"] / 0.63 + 1e-30)
        claimed = np.array(
            [
                f"{a:06X}" if p else None
                for a, p in zip(frames["address"].tolist(), frames["parity"].tolist())
            ],
            object,
        )
        skipped = text_column(len(frames))
        skipped[~found] = "no Mode S frame"
        return Bursts(
            start=np.maximum(np.rint(fits["start"]), 0).astype(np.int64),
            length=np.rint(frame_chips(frames) * chip).astype(np.int64),
            features=np.where(found[:, None], np.hstack([track[0], pulse[0]]), 0),
            residual=np.where(found[:, None], np.hstack([track[1], pulse[1]]), 0).astype(
                np.float32
            ),
            snr_db=10 * np.log10(snr),
            level_db=10 * np.log10(fits["power"] + 1e-30),
            noise=mode_s.LONG_CHIPS / frame_chips(frames) / snr,
            claimed=claimed,
            skipped=skipped,
        )


class _FrameSearch(Search):
    def __init__(self, front_end: Adsb, tuning: Tuning) -> None:
        rate = tuning.sample_rate_hz
        self.block = round(_BLOCK_S * rate)
        self.before = round(_CONTEXT_S * rate)
        self.after = self.before + math.ceil(mode_s.LONG_CHIPS / mode_s.CHIP_RATE_HZ * rate)
        self._front_end, self._tuning, self._decoder = front_end, tuning, Decoder(rate)

    def find(self, iq: np.ndarray, first: int, stop: int) -> Bursts:
        frames = self._decoder.find(iq, first, stop)
        return self._front_end._measure_frames(
            iq, np.zeros(len(frames), int), len(iq), frames, self._tuning
        )
