"""The LoRa front end."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Self

import numpy as np

from radioprint.signals.bursts import Bursts
from radioprint.signals.front_end import (
    CARRIER_OFFSET,
    Feature,
    FrontEnd,
    Search,
    SignalOption,
    Tuning,
)
from radioprint.signals.lora.baseband import Baseband, fast_length
from radioprint.signals.lora.channels import Channels
from radioprint.signals.lora.chirp import SPREADING_FACTORS, Chirp, centred, fade
from radioprint.signals.lora.fit import Fits, fit_any
from radioprint.signals.lora.lock import SYMBOLS
from radioprint.signals.lora.match import LEAST_SYMBOLS
from radioprint.signals.lora.packets import LONGEST_PACKET_SYMBOLS, Packet, PacketFinder
from radioprint.signals.lora.shape import PROFILE_POINTS
from radioprint.signals.lora.survey import require_moderate_rate, survey
from radioprint.table import text_column
from radioprint.units import format_hertz

_USUAL_FREQUENCY_HZ = 900e6
_ROOM_FOR_ONE_PACKET = 24
"""Symbols of the quickest kind. No two packets fit into a file of this length."""
_STRAY_HARM = 64
"""A line in 2 of 128 bins upsets the shape as much as this many times its power in noise."""
_BLOCK_S = 0.03
_BATCH_SAMPLES = 1 << 16
"""Rows are measured in batches of about this size, which stay in the processor's cache."""


@dataclass(frozen=True)
class LoRa(FrontEnd):
    """Measures eight symbols of each burst: the preamble's last, where there is a preamble."""

    name: ClassVar[str] = "lora"
    simulator = "radioprint.simulate.lora:LoRaTransmitter"
    options = (
        SignalOption("sf", "spreading factor, 5 to 12", int, first_guess=True),
        SignalOption("bandwidth", "bandwidth, such as 125k"),
    )
    guess_rank = 30
    usual_rate_hz: ClassVar[float | None] = 1e6
    echo_delay_s: ClassVar[float] = 300e-9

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
        found = survey(examples, tuning.sample_rate_hz, **options)
        return cls(tuning.sample_rate_hz, tuning.frequency_hz, **asdict(found))

    @property
    def lowest_rate_hz(self) -> float:
        """One sample a chip."""
        return self.bandwidth_hz

    @property
    def features(self) -> tuple[Feature, ...]:
        """Carrier offset, IQ imbalance and carrier leak."""
        hertz_per_ppm = (self.frequency_hz or _USUAL_FREQUENCY_HZ) * 1e-6
        return (
            # A board moves up to 0.05 ppm as it warms: the 99% point between two captures.
            Feature(CARRIER_OFFSET, drift=0.013 * hertz_per_ppm, spread=2 * hertz_per_ppm),
            Feature("iq_gain_db", drift=0.02, spread=0.1),
            Feature("iq_phase_deg", drift=0.13, spread=0.7),
            Feature("leak_i_percent", drift=0.12, spread=0.5),
            Feature("leak_q_percent", drift=0.12, spread=0.5),
        )

    @property
    def residual_shape(self) -> tuple[int, ...]:
        """The error in amplitude along the sweep, then the error in phase."""
        return (2 * PROFILE_POINTS,)

    def longest_cut(self, tuning: Tuning) -> int:
        """A packet with the longest payload."""
        return int(LONGEST_PACKET_SYMBOLS * self._chirp.symbol_samples(tuning.sample_rate_hz))

    def is_cut(self, iq: np.ndarray, tuning: Tuning) -> bool:
        """Whether a short file is mostly one packet, or holds chirps that are no packet."""
        if len(iq) <= _ROOM_FOR_ONE_PACKET * self._shortest_symbol(tuning):
            return True
        packets = self._finder(tuning).advance(iq, 0, last=True)
        if packets:
            return len(packets) == 1 and packets[0].stop - packets[0].start > 0.75 * len(iq)
        return bool(self.measure(iq[None], tuning).usable[0])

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
        symbol = int(self._chirp.symbol_samples(tuning.sample_rate_hz))
        return -(-length // symbol) * symbol

    def measure(self, cuts: np.ndarray, tuning: Tuning) -> Bursts:
        """Measure each row, whatever its spreading factor and wherever in the band it lies."""
        (count, length), rate_hz = cuts.shape, tuning.sample_rate_hz
        require_moderate_rate(rate_hz, self.bandwidth_hz)
        channels, fits = self._channels(tuning), Fits.none(count)
        if length < LEAST_SYMBOLS * self._shortest_symbol(tuning):
            reason = f"shorter than {LEAST_SYMBOLS} LoRa symbols"
        else:
            reason = "no LoRa chirps"
            batch = max(_BATCH_SAMPLES // length, 1)
            for first in range(0, count, batch):
                rows = np.arange(first, min(first + batch, count))
                baseband = Baseband.of(cuts[rows], rate_hz, self.bandwidth_hz, channels)
                fits.improve(rows, fit_any(baseband, self._chirp.relatives(), self.usual_cfo_hz))
        bursts = self._bursts(fits, channels, np.arange(count), np.full(count, length))
        bursts.skipped[~fits.found] = f"{reason} at {format_hertz(rate_hz, 'S/s')}"
        return bursts

    def search(self, tuning: Tuning) -> Search:
        """Begin searching for whole packets."""
        channels = self._channels(tuning)

        def tabulate(packets: list[Packet]) -> Bursts:
            start, stop = np.rint([(each.start, each.stop) for each in packets]).astype(int).T
            fits = Fits.join([each.fit for each in packets])
            return self._bursts(fits, channels, start, stop - start)

        block = int(_BLOCK_S * tuning.sample_rate_hz)
        return _PacketSearch(self._finder(tuning), block, tabulate, self.unusable(0))

    @property
    def _chirp(self) -> Chirp:
        return Chirp(self.sf, self.bandwidth_hz)

    def _shortest_symbol(self, tuning: Tuning) -> float:
        return Chirp(SPREADING_FACTORS[0], self.bandwidth_hz).symbol_samples(tuning.sample_rate_hz)

    def _finder(self, tuning: Tuning) -> PacketFinder:
        require_moderate_rate(tuning.sample_rate_hz, self.bandwidth_hz)
        return PacketFinder(self._chirp.relatives(), tuning.sample_rate_hz, self._channels(tuning))

    def _channels(self, tuning: Tuning) -> Channels:
        if self.frequency_hz is None:
            return Channels(self.channel_offset_hz, None)
        nominal_hz = self.frequency_hz + self.channel_offset_hz
        return Channels(nominal_hz - (tuning.frequency_hz or self.frequency_hz), nominal_hz)

    def _bursts(
        self, fits: Fits, channels: Channels, start: np.ndarray, length: np.ndarray
    ) -> Bursts:
        found = fits.found
        quadrature = (1 - fits.image) / (1 + fits.image)
        leak = 100 * fits.leak * (1 + quadrature) / 2
        features = [
            channels.offset_hz(fits.carrier_hz) * found,
            20 * np.log10(np.abs(quadrature)),
            np.degrees(np.angle(quadrature)),
            leak.real,
            leak.imag,
        ]
        snr = np.where(found, fits.snr, 1)
        # The time that was measured, in symbols of the gallery's spreading factor.
        duration = np.where(found, fits.symbols * 2.0 ** (fits.sf - self.sf), SYMBOLS)
        return Bursts(
            start=start,
            length=length,
            features=np.stack(features, axis=1),
            residual=np.concatenate([fits.profile.real, fits.profile.imag], axis=1),
            snr_db=10 * np.log10(snr),
            level_db=10 * np.log10(np.where(found, fits.power, 1)),
            noise=SYMBOLS / duration / snr + _STRAY_HARM * fits.stray,
            claimed=text_column(len(start)),
            skipped=text_column(len(start)),
            details={
                "channel_hz": channels.frequency_hz(fits.carrier_hz),
                "sf": fits.sf,
                "cfo_step_hz": fits.doubt_hz,
            },
        )


class _PacketSearch(Search):
    """Reports a packet in the block where it ends: one can last seconds, and none is held up."""

    after = 1  # only the last block has no sample behind it

    def __init__(
        self,
        finder: PacketFinder,
        block: int,
        tabulate: Callable[[list[Packet]], Bursts],
        nothing: Bursts,
    ) -> None:
        self.block, self.before = block, finder.memory
        self._finder, self._tabulate, self._nothing = finder, tabulate, nothing
        self._searched = 0

    def find(self, iq: np.ndarray, first: int, stop: int) -> Bursts:
        origin = self._searched - first
        self._searched += stop - first
        packets = self._finder.advance(iq[:stop], origin, last=stop == len(iq))
        return self._tabulate(packets).shifted(-origin) if packets else self._nothing
