"""A fleet of simulated devices, heard over days and receivers."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from radioprint.dsp import mix_down
from radioprint.recordings import Annotation, Recording
from radioprint.simulate.impairments import iq_imbalance, white_noise
from radioprint.simulate.transmitter import Flaw, Transmitter, transmitter_class

CARRIER_SHIFT = "carrier_shift_ppm"
"""A flaw that any device can be given: it moves the carrier, and not the symbol clock."""

FIRST_DAY = 1_767_268_800.0  # 2026-01-01 12:00 UTC
_NEIGHBOURS = range(1 << 20, (1 << 20) + 3)  # device numbers
_NOISE_AMPLITUDE = 0.01
_DEVICE, _CAPTURE, _BURSTS, _RECEIVER, _ADDRESS, _AIR = range(6)


def dated(like: Recording, rows: np.ndarray, labels: Iterable[Any], times: np.ndarray) -> Recording:
    """Rows back to back, each annotated with its label and its UTC time."""
    width, pairs = rows.shape[1], zip(labels, times.tolist(), strict=True)
    marked = [Annotation(n * width, width, label, time=t) for n, (label, t) in enumerate(pairs)]
    return replace(like, samples=rows.ravel(), annotations=tuple(marked))


@dataclass(frozen=True)
class Receiver:
    """A receiver and its own flaws."""

    clock_ppm: float = 0.0
    gain_db: float = 0.0
    phase_deg: float = 0.0
    dc: complex = 0j
    """Relative to the noise's amplitude."""


@dataclass(frozen=True)
class Fleet:
    """Any number of devices, counted from 0. Everything follows from the seed and the numbers.

    Flaws are drawn once a device, drift and channel once a capture, and payload, phase and SNR
    once a burst.
    """

    transmitter: Transmitter
    seed: int = 0
    drift: float = 1.0
    """Scales how far every flaw moves within and between captures."""
    receiver_ppm: float = 0.05
    """The spread of the receivers' clocks. Receiver 0 defines the true frequency."""
    overrides: Mapping[int, Mapping[str, float]] = field(default_factory=dict)
    """Flaws set by hand, by device: a stranger that copies a carrier offset, for one."""
    neighbours: float = 0.0
    """The share of a device's bursts that are really other people's, under its label."""
    warms_up: bool = True
    """Whether devices settle during a capture, as they would over some minutes."""

    @classmethod
    def of(cls, signal: str, seed: int = 0, drift: float = 1.0) -> Self:
        """A fleet of a signal's usual transmitters."""
        return cls(transmitter_class(signal)(), seed, drift)  # type: ignore[call-arg]

    def address(self, device: int) -> int:
        """The 24-bit identity of a device; no two are equal."""
        return (int(self.rng(_ADDRESS).integers(1 << 24)) + device * 0x9E3779) % 0xFFFFFE + 1

    def name(self, device: int) -> str:
        """The label of a device."""
        return self.transmitter.device_name(device, self.address(device))

    def flaws(self, device: int) -> dict[str, float]:
        """The true flaws of a device, before drift."""
        rng = self.rng(_DEVICE, device)
        flaws = self.transmitter.flaws
        drawn = {name: rng.normal(flaw.mean, flaw.spread) for name, flaw in flaws.items()}
        return drawn | dict(self.overrides.get(device, {}))

    def copying(self, victims: Mapping[int, int]) -> Self:
        """This fleet, with each key's carrier, but not its crystal, tuned onto its victim's."""
        overrides = dict(self.overrides)
        for copier, victim in victims.items():
            shift = self.flaws(victim)["cfo_ppm"] - self.flaws(copier)["cfo_ppm"]
            overrides[copier] = {**overrides.get(copier, {}), CARRIER_SHIFT: shift}
        return replace(self, overrides=overrides)

    def receiver(self, number: int) -> Receiver:
        """The flaws of a receiver."""
        clock, gain, phase, dc_i, dc_q = self.rng(_RECEIVER, number).standard_normal(5)
        clock_ppm = clock * self.receiver_ppm if number else 0.0
        return Receiver(clock_ppm, 0.05 * gain, 0.3 * phase, 0.1 * complex(dc_i, dc_q))

    def bursts(
        self,
        device: int,
        day: int,
        count: int,
        *,
        receiver: int = 0,
        posing_as: int | None = None,
        flaws: Mapping[str, np.ndarray] | None = None,
        snr_db: np.ndarray | None = None,
    ) -> Recording:
        """One capture of one device, as pre-cut bursts; `posing_as` sends that one's address.

        `flaws` and `snr_db` hold a value for each burst, in place of those that would be drawn.
        """
        rng = self.rng(_BURSTS, device, day, receiver)
        arriving = self._arriving(device, day, count, receiver, posing_as, rng, flaws, snr_db)
        self._add_neighbours(arriving, day, receiver, rng)
        return self._recording(arriving, day, receiver, rng, label=self.name(device))

    def captures(self, devices: Iterable[int], days: Iterable[int], count: int) -> list[Recording]:
        """`bursts` of every device on every day."""
        days = list(days)
        return [self.bursts(device, day, count) for device in devices for day in days]

    def air(
        self,
        devices: Iterable[int],
        day: int,
        count: int,
        *,
        duty: float = 0.3,
        receiver: int = 0,
        posing_as: Mapping[int, int] | None = None,
    ) -> Recording:
        """A continuous recording in which each device sends `count` bursts, never overlapping.

        Bursts fill about `duty` of the time. The annotations hold the true senders.
        """
        devices, posing_as = list(devices), posing_as or {}
        rng = self.rng(_AIR, day, receiver, *devices)
        sent = {
            device: self._arriving(device, day, count, receiver, posing_as.get(device), rng)
            for device in devices
        }
        for arriving in sent.values():
            self._add_neighbours(arriving, day, receiver, rng)
        waiting = {device: iter(arriving) for device, arriving in sent.items()}
        pieces, annotations, position = [], [], 0
        for device in rng.permutation(np.repeat(devices, count)).tolist():
            burst = next(waiting[device])
            gap = np.zeros(int(len(burst) * (1 / duty - 1) * rng.uniform(0.5, 1.5)), np.complex64)
            annotations.append(Annotation(position + len(gap), len(burst), self.name(device)))
            pieces += [gap, burst]
            position += len(gap) + len(burst)
        stream = np.concatenate([*pieces, pieces[0]])
        label = self.name(devices[0]) if len(devices) == 1 else None
        return self._recording(stream, day, receiver, rng, label, tuple(annotations))

    def _arriving(
        self,
        device: int,
        day: int,
        count: int,
        receiver: int,
        posing_as: int | None,
        rng: np.random.Generator,
        given: Mapping[str, np.ndarray] | None = None,
        snr_db: np.ndarray | None = None,
    ) -> np.ndarray:
        model = self.transmitter
        flaws = self._drifted(device, day, count) | dict(given or {})
        flaws["cfo_ppm"] = flaws["cfo_ppm"] - self.receiver(receiver).clock_ppm
        iq = model.transmit(flaws, self.address(device if posing_as is None else posing_as), rng)
        ppm = flaws["cfo_ppm"] + flaws.get(CARRIER_SHIFT, 0.0)
        iq = mix_down(iq, -ppm * 1e-6 * model.frequency_hz, model.sample_rate_hz)
        iq = self._through_channel(iq, self.rng(_CAPTURE, device, day, receiver + 1))
        level = 10 ** ((rng.uniform(*model.snr_db, count) if snr_db is None else snr_db) / 20)
        return (iq * (level * np.exp(2j * np.pi * rng.random(count)))[:, None]).astype(np.complex64)

    def _add_neighbours(
        self, arriving: np.ndarray, day: int, receiver: int, rng: np.random.Generator
    ) -> None:
        """Put foreign bursts in place of some rows; one in four collides with the row instead."""
        if not self.neighbours:
            return
        for row in rng.choice(len(arriving), round(self.neighbours * len(arriving)), replace=False):
            foreign = self._arriving(int(rng.choice(_NEIGHBOURS)), day, 1, receiver, None, rng)
            arriving[row] = foreign[0] + (rng.random() < 0.25) * arriving[row]

    def _drifted(self, device: int, day: int, count: int) -> dict[str, np.ndarray]:
        rng = self.rng(_CAPTURE, device, day, 0)
        warming = np.exp(-2 * np.linspace(0, self.warms_up, count))
        drifted = {}
        for name, value in self.flaws(device).items():
            drift = self.transmitter.flaws.get(name, Flaw(0, 0, 0)).drift
            settled, cold = rng.normal(0, self.drift * drift, 2)
            drifted[name] = value + 0.9 * settled + 0.9 * cold * warming
        return drifted

    def _through_channel(self, iq: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A direct path and eight echoes that together are half as strong, at unit total power."""
        model = self.transmitter
        if not model.delay_spread_s:
            return iq
        delays_s = np.append(0.0, rng.exponential(1.35 * model.delay_spread_s, 8))
        gains = np.append(1.0, white_noise((8,), rng) / 4)
        padded = iq.shape[1] + 16 + int(delays_s.max() * model.sample_rate_hz)
        frequency_hz = np.fft.fftfreq(padded, 1 / model.sample_rate_hz)
        response = np.exp(-2j * np.pi * np.outer(frequency_hz, delays_s)) @ gains
        response /= np.sqrt(np.mean(np.abs(response) ** 2))
        return np.fft.ifft(np.fft.fft(iq, padded) * response)[:, : iq.shape[1]]

    def _recording(
        self,
        arriving: np.ndarray,
        day: int,
        receiver: int,
        rng: np.random.Generator,
        label: str | None,
        annotations: tuple[Annotation, ...] = (),
    ) -> Recording:
        flaws = self.receiver(receiver)
        heard = iq_imbalance(arriving, flaws.gain_db, flaws.phase_deg).astype(np.complex64)
        heard += white_noise(heard.shape, rng) + np.complex64(flaws.dc)
        return Recording(
            heard * np.float32(_NOISE_AMPLITUDE),
            file=f"{label or 'air'}/day{day:02d}-rx{receiver}",
            sample_rate_hz=self.transmitter.sample_rate_hz,
            frequency_hz=self.transmitter.frequency_hz,
            start_time=FIRST_DAY + 86400 * day,
            annotations=annotations,
            label=label,
            day=f"day{day:02d}",
            receiver=f"rx{receiver}",
        )

    def rng(self, *key: int) -> np.random.Generator:
        """The generator that follows from the seed and these numbers."""
        return np.random.default_rng([self.seed, len(key), *key])
