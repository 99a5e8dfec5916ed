"""Finding a burst in its cut and its band, and bringing it to a level and rate of its own."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from radioprint.signals.energy import is_signal, power_of, step_up
from radioprint.signals.generic.numerics import fast_length, moving_mean, quantile

_NARROWEST_HALF_WIDTH_HZ = 40e3  # passes the turn-on ramp of the slowest radios
_LEAD = 32  # samples of silence put around a cut, so that one without a margin has edges too


@dataclass(frozen=True)
class Channel:
    """The filter and the sample rate at which bursts are measured, whatever their source's."""

    half_width_hz: float
    rate_hz: float

    @classmethod
    def around(cls, bandwidth_hz: float, source_rate_hz: float) -> "Channel":
        """The channel for signals of this bandwidth."""
        half_width_hz = min(max(1.2 * bandwidth_hz, _NARROWEST_HALF_WIDTH_HZ), 0.4 * source_rate_hz)
        octaves = math.ceil(math.log2(3 * half_width_hz / source_rate_hz))
        return cls(half_width_hz, source_rate_hz * 2.0**octaves)


@dataclass(frozen=True)
class Baseband:
    """One burst near 0 Hz, at unit power while it is on."""

    iq: np.ndarray
    rate_hz: float
    centre_hz: float
    """What was moved to 0 Hz: the middle of the occupied band."""
    bandwidth_hz: float
    start: int
    """Where the amplitude first passes one half."""
    stop: int
    noise: float
    """Power within the channel."""
    snr_db: float
    """As if the noise in the channel filled the source's whole band."""
    level_db: float

    @property
    def body(self) -> np.ndarray:
        """The samples from turn-on to turn-off."""
        return self.iq[self.start : self.stop]

    @property
    def bandwidth(self) -> float:
        """In cycles a sample."""
        return self.bandwidth_hz / self.rate_hz


def tune_in(cut: np.ndarray, rate_hz: float, channel: Channel | None) -> Baseband | None:
    """Prepare a cut for measuring, or return None if it holds only noise.

    A burst that is too wide for `channel`, or has none, gets its own.
    """
    live, scale = np.flatnonzero(cut), float(np.abs(cut).max())
    if len(live) < _LEAD or scale < 1e-30:
        return None
    cut, pauses = _without_dc(cut[live[0] : live[-1] + 1] / np.float32(scale))
    if not len(pauses) and not is_signal(cut, lenient=True):
        return None
    centre, bandwidth, density = _occupied_band(cut, pauses)
    if channel is None or min(bandwidth, 0.4) * rate_hz > 1.5 * channel.half_width_hz:
        channel = Channel.around(bandwidth * rate_hz, rate_hz)
    iq, centre, ratio = _through_channel(cut, centre, channel, rate_hz)
    passed = min(2.2 * channel.half_width_hz / rate_hz, 1)
    power = power_of(iq)
    smooth = moving_mean(power, int(min(max(0.5 * ratio / bandwidth, 5), 64)))
    noise = _noise_in_pauses(power, smooth) or density * passed
    level = _on_level(smooth - noise)
    if level <= 0.5 * noise:
        return None
    start, stop = _extent((power - np.float32(noise)) / level, noise / level)
    if stop - start < 8:
        return None
    return Baseband(
        iq=iq / np.float32(level**0.5),
        rate_hz=rate_hz * ratio,
        centre_hz=centre * rate_hz,
        bandwidth_hz=bandwidth * rate_hz,
        start=start,
        stop=stop,
        noise=max(noise / level, 1e-6),
        snr_db=-10 * math.log10(max(noise / passed / level, 1e-6)),
        level_db=10 * math.log10(level * scale**2),
    )


def without_neighbours(cut: np.ndarray, band: tuple[float, float]) -> np.ndarray:
    """Press what lies well outside a band, given in cycles a sample, down to the noise."""
    spectrum = np.fft.fft(cut)
    distance = np.abs((np.fft.fftfreq(len(cut)) - sum(band) / 2 + 0.5) % 1 - 0.5)
    outside = distance > 0.75 * abs(band[1] - band[0]) + 2 / len(cut)
    power = moving_mean(power_of(spectrum).astype(float), 9)
    ceiling = 2 * quantile(power, 0.25)
    loud = outside & (power > ceiling)
    if (power[loud] - ceiling).sum() < 0.1 * power[~outside].sum() or outside.all():
        return cut
    spectrum[loud] *= np.sqrt(ceiling / 2 / power[loud])
    return np.fft.ifft(spectrum)


def _without_dc(cut: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Take out the receiver's DC as the pauses show it. Also returns them, in rows of 16."""
    frames = cut[: len(cut) // 16 * 16].reshape(-1, 16)
    power = np.vecdot(frames, frames).real
    live = power[power > 0]
    if not len(live) or live.mean() < 1e-30:
        return cut, frames[:0]
    pauses = frames[(power > 0) & (power < 3 * quantile(live, 0.02))]
    if 16 * power_of(pauses).mean() > 0.3 * live[live > 0.99 * live.mean()].mean():
        return cut, frames[:0]
    dc = pauses.mean()
    if abs(dc) ** 2 > 4 * pauses.var() / pauses.size:
        cut = np.where(cut == 0, cut, cut - dc)
    return cut, pauses - dc


def _occupied_band(cut: np.ndarray, pauses: np.ndarray) -> tuple[float, float, float]:
    """The middle and width of the band, in cycles a sample, and the noise's density."""
    merged = 16 if len(cut) >= 1024 else 8 if len(cut) >= 256 else 2
    count = fast_length(len(cut) // merged + 1)
    spectrum = np.fft.fftshift(power_of(np.fft.fft(cut, count * merged))) / len(cut)
    bands = spectrum.reshape(count, merged).mean(axis=1)
    if len(pauses):
        # Filters may leave noise in part of the band only, so the louder half stands for it.
        louder = np.sort(power_of(np.fft.fft(pauses[:256])).mean(axis=0))[8:].mean() / 16
        noise: float = louder / (1 + 0.7 / len(pauses[:256]) ** 0.5)
    else:
        noise = min(quantile(bands, 0.08) * (1 + 2 / merged**0.5), _noise_by_envelope(cut))
    # With its top cut flat, neither the payload nor a fade pulls the band to one side.
    top = float(bands.max())
    excess = np.clip(bands - min(max(2.5 * noise, 0.01 * top), 0.5 * top), 0, 0.1 * top)
    filled = np.append(0, np.cumsum(excess, dtype=float))
    low, high = np.interp([0.05 * filled[-1], 0.95 * filled[-1]], filled, np.arange(count + 1))
    centre = ((low + high) / 2 - 0.5 / merged) / count - 0.5
    return centre, (high - low) / 0.9 / count, noise


def _noise_by_envelope(cut: np.ndarray) -> float:
    """The noise that would explain all the envelope's swing, for signals that fill the band."""
    power = power_of(cut)
    return float(power.mean() - max(float(power.mean() ** 2 - power.var()), 0) ** 0.5)


def _through_channel(
    cut: np.ndarray, centre: float, channel: Channel, rate_hz: float
) -> tuple[np.ndarray, float, float]:
    """Mix, filter and resample in one pair of FFTs. Also returns the exact centre and ratio."""
    ratio = _simple_ratio(channel.rate_hz / rate_hz)
    lead = math.ceil(_LEAD / ratio)
    blocks = fast_length(-(-(len(cut) + 2 * lead) // ratio.denominator))
    size, new_size = blocks * ratio.denominator, blocks * ratio.numerator
    padded = np.zeros(size, np.complex64)
    padded[lead : lead + len(cut)] = cut
    flat = channel.half_width_hz / rate_hz * size
    reach = min(int(1.25 * flat), (min(size, new_size) - 1) // 2)
    bins = np.arange(-reach, reach + 1)
    taper = np.sin(np.pi / 2 * np.clip(5 - np.abs(bins, dtype=np.float32) * (4 / flat), 0, 1)) ** 2
    shift = round(centre * size)
    spectrum = np.zeros(new_size, np.complex64)
    spectrum[bins] = np.fft.fft(padded).take(bins + shift, mode="wrap") * taper
    iq = np.fft.ifft(spectrum)[: int((len(cut) + 2 * lead) * ratio)]
    return iq * np.float32(ratio), shift / size, float(ratio)


def _simple_ratio(ratio: float) -> Fraction:
    if ratio >= 1:
        return Fraction(ratio).limit_denominator(32)
    return 1 / Fraction(1 / ratio).limit_denominator(32)


def _noise_in_pauses(power: np.ndarray, smooth: np.ndarray) -> float | None:
    """The power within the channel while the burst is off, if it is for long enough."""
    loud = smooth > 0.25 * _on_level(smooth)
    quiet = power[_LEAD + 2 : -_LEAD - 2][moving_mean(loud, 7)[_LEAD + 2 : -_LEAD - 2] == 0]
    # The median passes over what is left of the ramps.
    return quantile(quiet, 0.5) / math.log(2) if len(quiet) >= 12 else None


def _extent(power: np.ndarray, noise: float) -> tuple[int, int]:
    """The first and past the last sample of a burst of unit power."""
    width = int(min(3 + 200 * noise, 64))
    on = np.flatnonzero(moving_mean(power, width) > 0.25)
    if not len(on):
        return 0, 0
    first, last = max(int(on[0]) - width, 0), min(int(on[-1]) + width + 1, len(power))
    # The smoothing that keeps noise out also blurs the ends, so they are found again without it.
    head, tail = power[first:last][: 3 * width], power[first:last][::-1][: 3 * width]
    return first + step_up(head, 0.25), last - step_up(tail, 0.25)


def _on_level(power: np.ndarray) -> float:
    level = float(power.max())
    for _ in range(3):
        on = power > 0.25 * level
        level = float(power @ on) / max(int(on.sum()), 1)
    return level
