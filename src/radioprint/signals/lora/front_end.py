"""The LoRa front end."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from itertools import islice
from typing import Any, ClassVar, Self

import numpy as np

from radioprint.dsp import fast_length
from radioprint.signals.bursts import Bursts
from radioprint.signals.front_end import (
    CARRIER_OFFSET,
    CLOCK_MISMATCH,
    SWAPPED_IQ,
    Feature,
    FrontEnd,
    Search,
    SignalOption,
    Tuning,
)
from radioprint.signals.lora.baseband import Band
from radioprint.signals.lora.channels import USUAL_FREQUENCY_HZ, Channels
from radioprint.signals.lora.chirp import USUAL_FACTORS, Chirp, centred, fade
from radioprint.signals.lora.cuts import FILLING, fit_cuts, prefer_whole
from radioprint.signals.lora.fit import Fits
from radioprint.signals.lora.following import TIMES
from radioprint.signals.lora.lock import SYMBOLS
from radioprint.signals.lora.match import LEAST_SYMBOLS
from radioprint.signals.lora.packets import Found, PacketFinder
from radioprint.signals.lora.shape import PROFILE_POINTS
from radioprint.signals.lora.survey import require_moderate_rate, survey
from radioprint.table import object_column
from radioprint.units import format_hertz

_LONGEST_PREAMBLE, _LONGEST_UPLINK = 32, 90
"""In symbols."""
_ROOM_FOR_ONE_PACKET = 24
"""Symbols of the quickest kind. No two packets fit into a file of this length."""
_STRAY_HARM = 64
"""A line in 2 of 128 bins upsets the shape as much as this many times its power in noise."""
_FEWEST_ROWS = 4
_BATCH_SAMPLES = 1 << 18
"""Rows are measured in batches of about this size, which stay in the processor's cache."""


@dataclass(frozen=True)
class LoRa(FrontEnd):
    """Measures the clocks over a whole packet, and the shape of eight of its symbols."""

    name: ClassVar[str] = "lora"
    simulator = "radioprint.simulate.lora:LoRaTransmitter"
    options = (
        SignalOption("sf", "spreading factor, 5 to 12", int, first_guess=True),
        SignalOption("bandwidth", "bandwidth, such as 125k"),
    )
    guess_rank = 30
    usual_rate_hz: ClassVar[float | None] = 1e6
    echo_delay_s: ClassVar[float] = 300e-9
    usual_frequency_hz = USUAL_FREQUENCY_HZ

    sf: int = 7
    """The spreading factor that is tried first."""
    bandwidth_hz: float = 125e3
    channel_offset_hz: float = 0.0
    """How far above `frequency_hz` the first enrollment's channel lay."""
    usual_cfo_hz: float = 0.0
    """Where a cut leaves its offset in doubt by whole bins, the one nearest to this is taken."""

    @classmethod
    def suited_to(cls, examples: Sequence[np.ndarray], tuning: Tuning, **options: Any) -> Self:
        """Find the spreading factor, the bandwidth and the channel, unless they are given."""
        found = survey(examples, tuning, **options)
        return cls(tuning.sample_rate_hz, tuning.frequency_hz, **asdict(found))

    @property
    def lowest_rate_hz(self) -> float:
        """One sample a chip."""
        return self.bandwidth_hz

    @property
    def features(self) -> tuple[Feature, ...]:
        """Carrier offset, IQ imbalance, carrier leak and the symbol clock."""
        hertz_per_ppm = (self.frequency_hz or self.usual_frequency_hz) * 1e-6
        return (
            # A board moves up to 0.05 ppm as it warms: the 99% point between two captures.
            Feature(CARRIER_OFFSET, drift=0.013 * hertz_per_ppm, spread=2 * hertz_per_ppm),
            # Real boards differ less in these than a receiver's own flaws can move them.
            Feature("iq_gain_db", drift=0.02, spread=0.01),
            Feature("iq_phase_deg", drift=0.13, spread=0.02),
            Feature("leak_i_percent", drift=0.12, spread=0.05),
            Feature("leak_q_percent", drift=0.12, spread=0.05),
            # Only the steps of the two synthesisers, some tens of hertz, part carrier and clock.
            Feature(CLOCK_MISMATCH, drift=0.05, spread=0.1, self_assessed=True),
        )

    @property
    def residual_shape(self) -> tuple[int, ...]:
        """The error in amplitude along the sweep, then the error in phase."""
        return (2 * PROFILE_POINTS,)

    def carrier_scale(self, bursts: Bursts) -> float:
        """Offsets are given as on the first enrollment's channel already."""
        return 1.0

    def longest_cut(self, tuning: Tuning) -> int:
        """The longest payload at the usual spreading factor, or LoRaWAN's at the highest."""
        chips = max((_LONGEST_PREAMBLE + TIMES[-1]) * 2**self.sf, _LONGEST_UPLINK * 2**12)
        return int(chips * tuning.sample_rate_hz / self.bandwidth_hz)

    def is_cut(self, iq: np.ndarray, tuning: Tuning) -> bool:
        """Whether a short file is mostly one packet, or holds chirps that are no packet."""
        symbols = len(iq) / self._shortest_symbol(tuning)
        if symbols <= _ROOM_FOR_ONE_PACKET:
            return True
        if first := list(islice(PacketFinder(self._band(tuning), self.sf).through(iq), 2)):
            found = Found.join(first)
            return len(found) == 1 and found.stop[0] - found.start[0] > FILLING * len(iq)
        could_be_payload = symbols <= TIMES[-1] * 2 ** max(self.sf - USUAL_FACTORS[0], 0)
        return could_be_payload and bool(self.measure(iq[None], tuning).usable[0])

    @staticmethod
    def isolate(cut: np.ndarray, band_hz: tuple[float, float], tuning: Tuning) -> np.ndarray:
        """Filter out other channels, since the strongest is the one that gets measured."""
        rate_hz, (low_hz, high_hz) = tuning.sample_rate_hz, band_hz
        size, width_hz = fast_length(len(cut)), high_hz - low_hz
        if not 0 < 2 * width_hz < rate_hz:
            return cut
        apart_hz = centred(np.fft.fftfreq(size) * rate_hz - (low_hz + high_hz) / 2, rate_hz)
        response = fade(apart_hz / width_hz, 0.9, 1.1)
        return np.fft.ifft(np.fft.fft(cut, size) * response)[: len(cut)]

    def cut_width(self, length: int, tuning: Tuning) -> int:
        """The next whole number of symbols."""
        require_moderate_rate(tuning.sample_rate_hz, self.bandwidth_hz)
        symbol = int(Chirp(self.sf, self.bandwidth_hz).symbol_samples(tuning.sample_rate_hz))
        return -(-length // symbol) * symbol

    def measure(self, cuts: np.ndarray, tuning: Tuning) -> Bursts:
        """Measure each row, whatever its spreading factor and wherever in the band it lies."""
        (count, length), band = cuts.shape, self._band(tuning)
        chirps = Chirp(self.sf, band.chip_rate_hz).relatives()
        batch = max(_BATCH_SAMPLES // max(length, 1), _FEWEST_ROWS)
        parts = [
            fit_cuts(cuts[first : first + batch], band, chirps, self.usual_cfo_hz)
            for first in range(0, count, batch)
        ]
        fits = Fits.join([Fits.none(0), *parts])
        prefer_whole(fits, cuts, band, self.sf)
        bursts = self._bursts(Found(np.arange(count), np.arange(count) + length, fits), tuning)
        is_short = length < LEAST_SYMBOLS * self._shortest_symbol(tuning)
        reason = f"shorter than {LEAST_SYMBOLS} LoRa symbols" if is_short else "no LoRa chirps"
        bursts.skipped[~fits.found] = f"{reason} at {format_hertz(band.rate_hz, 'S/s')}"
        return bursts

    def search(self, tuning: Tuning) -> Search:
        """Begin searching for whole packets."""
        finder = PacketFinder(self._band(tuning), self.sf)
        return _PacketSearch(finder, partial(self._bursts, tuning=tuning), self.unusable(0))

    def _shortest_symbol(self, tuning: Tuning) -> float:
        chirp = Chirp(min(self.sf, USUAL_FACTORS[0]), self.bandwidth_hz)
        return chirp.symbol_samples(tuning.sample_rate_hz)

    def _band(self, tuning: Tuning) -> Band:
        require_moderate_rate(tuning.sample_rate_hz, self.bandwidth_hz)
        return Band(tuning.sample_rate_hz, self.bandwidth_hz, self._channels(tuning).filling_hz())

    def _channels(self, tuning: Tuning) -> Channels:
        if self.frequency_hz is None:
            return Channels(self.bandwidth_hz, None, self.channel_offset_hz)
        tuned_hz = tuning.frequency_hz or self.frequency_hz
        home_hz = self.frequency_hz + self.channel_offset_hz - tuned_hz
        return Channels(self.bandwidth_hz, tuned_hz, home_hz)

    def _bursts(self, found: Found, tuning: Tuning) -> Bursts:
        fits, channels = found.fit, self._channels(tuning)
        usable = fits.found & ~fits.swapped
        clock_ppm = fits.clock_ppm + self._band(tuning).clock_ppm
        channel_hz = channels.nearest(fits.carrier_hz, clock_ppm, fits.clock_variance)
        frequency_hz = channels.frequency_hz(channel_hz)
        mismatch_ppm = clock_ppm - 1e6 * (fits.carrier_hz - channel_hz) / frequency_hz
        modulator, residual = _shape_of(fits)
        features = [channels.offset_hz(fits.carrier_hz, channel_hz), *modulator, mismatch_ppm]
        snr = np.where(fits.found, fits.snr, 1)
        # The time that was measured, in symbols of the gallery's spreading factor.
        duration = np.where(fits.found, fits.symbols * 2.0 ** (fits.sf - self.sf), SYMBOLS)
        return Bursts(
            start=found.start,
            length=found.stop - found.start,
            features=np.where(usable[:, None], np.stack(features, axis=1), 0),
            residual=np.where(usable[:, None], residual, 0),
            snr_db=10 * np.log10(snr),
            level_db=10 * np.log10(np.where(fits.found, fits.power, 1)),
            noise=SYMBOLS / duration / snr + _STRAY_HARM * fits.stray,
            claimed=object_column([each and each.text for each in fits.sender]),
            changing=np.array([bool(each and each.changing) for each in fits.sender], bool),
            skipped=object_column([SWAPPED_IQ if each else None for each in fits.swapped]),
            variance={CLOCK_MISMATCH: fits.clock_variance},
            details={"channel_hz": frequency_hz, "sf": fits.sf, "cfo_step_hz": fits.doubt_hz},
        )


def _shape_of(fits: Fits) -> tuple[np.ndarray, np.ndarray]:
    """The modulator's four features, and the residual. Clipping spoils both."""
    quadrature = (1 - fits.image) / (1 + fits.image)
    leak = 100 * fits.leak * (1 + quadrature) / 2
    gain_db, phase_deg = 20 * np.log10(np.abs(quadrature)), np.degrees(np.angle(quadrature))
    features = np.stack([gain_db, phase_deg, leak.real, leak.imag])
    residual = np.hstack([fits.profile.real, fits.profile.imag])
    features[:, fits.clipped] = residual[fits.clipped] = np.nan
    return features, residual


class _PacketSearch(Search):
    """Reports a packet once it has ended: one can last seconds, and none is held up by another."""

    before = 0  # the finder keeps what it needs
    after = 1  # only the last block has no sample behind it

    def __init__(
        self, finder: PacketFinder, tabulate: Callable[[Found], Bursts], nothing: Bursts
    ) -> None:
        self.block = finder.block
        self._finder, self._tabulate, self._nothing = finder, tabulate, nothing
        self._searched = 0

    def find(self, iq: np.ndarray, first: int, stop: int) -> Bursts:
        origin = self._searched - first
        self._searched += stop - first
        if not (ended := self._finder.advance(iq[first:stop], last=stop == len(iq))):
            return self._nothing
        return Bursts.merge([self._tabulate(Found.join(ended))]).shifted(-origin)
