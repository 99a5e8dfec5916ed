"""ADS-B: honest frames that could pass for spoofed, and ghost aircraft.

    python -m benchmarks.adsb_alarms [--data FOLDER] [honest] [ghosts]

FOLDER holds adsb-modes1/modes1.bin.
"""

import argparse
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from benchmarks.adsb import RTL_SDR, Row, at_8_bits
from benchmarks.common import print_table, temporary_gallery
from radioprint import Gallery
from radioprint.identification import Alert, Identifier
from radioprint.recordings import Recording, read
from radioprint.signals import Bursts, read_bursts
from radioprint.signals.adsb import mode_s
from radioprint.simulate import Fleet
from radioprint.simulate.adsb import AdsbTransmitter

AIRCRAFT, FLEETS = range(10), 3
SKY_AIRCRAFT, SKY_FRAMES, HOUR_S = 300, 144, 3600.0
GHOST_RADIOS, GHOST_ADDRESSES, GHOST_FRAMES = 10, 5, 30


@dataclass(frozen=True)
class Replying(AdsbTransmitter):
    """Sends DF20 replies with 1% of wrong bits, and a squitter in every ten frames."""

    def transmit(
        self, flaws: Mapping[str, np.ndarray], address: int, rng: np.random.Generator
    ) -> np.ndarray:
        count = len(flaws["cfo_ppm"])
        message = rng.integers(2, size=(count, 88), dtype=np.uint8)
        message[:, :5] = mode_s.to_bits(20, 5)
        bits = mode_s.with_parity(message, address) ^ (rng.random((count, 112)) < 0.01)
        message[:, :32] = mode_s.to_bits(0x8D << 24 | address, 32)
        bits[::10] = mode_s.with_parity(message[::10])
        return self.modulate(mode_s.to_chips(bits), flaws, rng)


@dataclass(frozen=True)
class Airline(Fleet):
    """Its aircraft have consecutive addresses."""

    def address(self, device: int) -> int:
        return 0x4B1A20 + device


def plain(recording: Recording) -> Recording:
    """In 8 bits, with nothing to tell who sent what."""
    return at_8_bits(replace(recording, annotations=(), label=None, day=None))


def tally(gallery: Gallery, bursts: Bursts) -> Counter[str]:
    """The frames, those flagged as spoofed, and the alerts of each kind."""
    step = Identifier(gallery.contents, alerts=True).feed(bursts)
    alerts = [each.event for each in step.outputs if isinstance(each, Alert) and not each.routine]
    flagged = np.count_nonzero(step.singles.spoofed)
    return Counter(alerts) + Counter(frames=len(bursts), flagged=flagged)


def heard(gallery: Gallery, recordings: Sequence[Recording]) -> Bursts:
    return Bursts.join(list(read_bursts(recordings, gallery.front_end)))


def enrolled_then(earlier: Recording, later: Recording) -> Counter[str]:
    with temporary_gallery() as gallery:
        gallery.enroll([earlier], signal="adsb")
        return tally(gallery, heard(gallery, [later]))


def honest_rows(data: Path | None) -> Iterator[Row]:
    """One day of 30 frames is enrolled, and another is tested. The rails lie at 34 dB."""
    near = replace(RTL_SDR, snr_db=(33, 44))
    cases = {
        "Simulated: usual": (RTL_SDR, RTL_SDR),
        "Simulated: clipped later": (RTL_SDR, near),
        "Simulated: clipped at enrollment": (near, RTL_SDR),
        "Simulated: clipped at both": (near, near),
        "Simulated: weaker later": (RTL_SDR, replace(RTL_SDR, snr_db=(8, 16))),
        "Simulated: neighbours' replies, 1% wrong bits": (RTL_SDR, Replying(2.4e6)),
    }
    tallies = {name: Counter[str]() for name in cases}
    for name, models in cases.items():
        for seed in range(FLEETS):
            earlier, later = (Airline(model, seed) for model in models)
            airs = earlier.air(AIRCRAFT, 0, 30), later.air(AIRCRAFT, 1, 100)
            tallies[name] += enrolled_then(*map(plain, airs))
    if data:
        (real,) = read(data / "adsb-modes1" / "modes1.bin", rate=2e6, dtype="cu8")
        halves = np.array_split(real.samples[:], 2)
        first, second = (read(half, rate=2e6)[0] for half in halves)
        tallies["Real: second half after the first"] = enrolled_then(first, second)
        tallies["Real: first half after the second"] = enrolled_then(second, first)
    for name, counts in tallies.items():
        frames, flagged = counts.pop("frames"), counts.pop("flagged", 0)
        yield [name, frames, f"{flagged} ({flagged / frames:.1%})", dict(counts) or 0]


def over_time(bursts: Bursts, first_s: float, span_s: float, seed: int) -> Bursts:
    """As if heard at random moments of one recording, each capture's frames in their order."""
    seconds = first_s + span_s * np.random.default_rng(seed).random(len(bursts))
    for capture in set(bursts.origin.capture):
        own = bursts.origin.capture == capture
        seconds[own] = np.sort(seconds[own])
    file = np.full(len(bursts), "sky", object)
    bursts = bursts.with_origin(file=file, capture=file, elapsed_s=seconds, time=seconds)
    return replace(bursts, start=(seconds * RTL_SDR.sample_rate_hz).astype(np.int64))


def ghost_rows() -> Iterator[Row]:
    """All aircraft are in range for the whole hour. Each ghost radio joins that sky on its own."""
    fleet = Fleet(replace(RTL_SDR, short_share=0, snr_db=(12, 30)))
    with temporary_gallery() as gallery:
        gallery.enroll([plain(fleet.air([0], 0, 30))], signal="adsb")
        frames = [at_8_bits(fleet.bursts(each, 1, SKY_FRAMES)) for each in range(SKY_AIRCRAFT)]
        sky = Bursts.merge([over_time(heard(gallery, frames), 0, HOUR_S, 0)])
        yield ["300 honest aircraft, an hour", tally(gallery, sky)["ghosts"]]
        alerts = []
        for radio in range(SKY_AIRCRAFT, SKY_AIRCRAFT + GHOST_RADIOS):
            addresses = range(100 * radio, 100 * radio + GHOST_ADDRESSES)
            ghosts = heard(gallery, [at_8_bits(posing(fleet, radio, addresses))])
            both = [sky[sky.origin.time < 400], over_time(ghosts, 300, 60, radio)]
            alerts.append(tally(gallery, Bursts.merge(both))["ghosts"])
        yield ["With one radio that sends five addresses", " ".join(map(str, alerts))]


def posing(fleet: Fleet, radio: int, addresses: Sequence[int]) -> Recording:
    """One capture of a radio that sends the addresses of some devices in turn."""
    each = [fleet.bursts(radio, 1, GHOST_FRAMES * len(addresses), posing_as=n) for n in addresses]
    rows = np.array([recording.samples for recording in each])
    turns = np.arange(rows.shape[1])
    return replace(each[0], samples=rows[turns % len(addresses), turns])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("tables", nargs="*")
    given = parser.parse_args()
    tables = {
        "honest": (("Honest frames", "Frames", "Flagged", "Alerts"), honest_rows(given.data)),
        "ghosts": (("Simulated, 2.4 MS/s, 8 bits", "`ghosts` alerts in each run"), ghost_rows()),
    }
    for name in given.tables or tables:
        print_table(*tables[name])


if __name__ == "__main__":
    main()
