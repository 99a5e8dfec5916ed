"""Simulated Wi-Fi fleets: enroll on three days, test on a fourth among strangers."""

import argparse
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from benchmarks.common import OUTCOME_HEADER, outcome_cells, print_table, temporary_gallery
from radioprint import Gallery
from radioprint.evaluation.metrics import open_set_metrics
from radioprint.evaluation.outcome import is_genuine, outcome
from radioprint.gallery.population import LEARNED
from radioprint.recordings import Recording
from radioprint.simulate import Fleet
from radioprint.simulate.wifi import WiFiTransmitter

TEST_DAY = 3
Row = list[str]


@dataclass(frozen=True)
class Trial:
    """A fleet, and how much of it is heard."""

    fleet: Fleet
    devices: int
    bursts: int
    cut: slice | None = None

    @property
    def strangers(self) -> range:
        return range(self.devices, self.devices + self.devices // 4)

    def using(self, **settings: Any) -> "Trial":
        """The same trial with another model of radio."""
        return replace(self, fleet=replace(self.fleet, transmitter=WiFiTransmitter(**settings)))

    @contextmanager
    def enrolled(self) -> Iterator[Gallery]:
        with temporary_gallery() as gallery:
            gallery.enroll(self._heard(range(self.devices), range(TEST_DAY)), signal="wifi")
            yield gallery

    def later(self, receiver: int = 0) -> list[Recording]:
        return self._heard(range(self.strangers.stop), [TEST_DAY], receiver)

    def _heard(self, devices: range, days: Iterable[int], receiver: int = 0) -> list[Recording]:
        heard = (
            self.fleet.bursts(device, day, self.bursts, receiver=receiver)
            for day in days
            for device in devices
        )
        return [
            replace(each, samples=each.samples[:][:, self.cut or slice(None)]) for each in heard
        ]


def scored(name: str, gallery: Gallery, later: list[Recording], **options: Any) -> Iterator[Row]:
    for pool in (1, 10):
        verdicts = gallery.identify(later, pool=pool, **options)
        yield [name, str(pool), *outcome_cells(outcome(verdicts, gallery.devices))]


def default_fleet(trial: Trial) -> Iterator[Row]:
    fleet = trial.fleet
    with trial.enrolled() as gallery:
        yield from scored("Unseen day", gallery, trial.later())
        yield from scored("Unseen receiver", gallery, trial.later(receiver=1))

        off_clock = replace(fleet, receiver_ppm=fleet.receiver_ppm / fleet.receiver(1).clock_ppm)
        later = replace(trial, fleet=off_clock).later(receiver=1)
        yield from scored("Unseen receiver, 1 ppm off", gallery, later)
        yield from scored("The same with a reference", gallery, later, reference=fleet.name(0))

        copied = {
            s: {"cfo_ppm": fleet.flaws(s - trial.devices)["cfo_ppm"]} for s in trial.strangers
        }
        later = replace(trial, fleet=replace(fleet, overrides=copied)).later()
        yield from scored("Strangers copy a carrier offset", gallery, later)


def other_fleet(name: str, trial: Trial) -> Iterator[Row]:
    with trial.enrolled() as gallery:
        yield from scored(name, gallery, trial.later())


def long_packets(trial: Trial) -> Iterator[Row]:
    trial = trial.using(payload_symbols=10)
    with trial.enrolled() as gallery:
        yield from scored("10 symbols after the preamble", gallery, trial.later())
        bare = trial.using(payload_symbols=0)
        yield from scored("The same gallery, on bare preambles", gallery, bare.later())


def bare_preambles(trial: Trial) -> Iterator[Row]:
    return other_fleet("Bare preambles", trial.using(payload_symbols=0))


def long_multipath(trial: Trial) -> Iterator[Row]:
    return other_fleet("300 ns delay spread", trial.using(delay_spread_s=300e-9))


def short_cuts(trial: Trial) -> Iterator[Row]:
    short = replace(trial.using(sample_rate_hz=25e6), cut=slice(25, 281))
    return other_fleet("256 samples at 25 MS/s", short)


def wide_crystals(trial: Trial) -> Iterator[Row]:
    """The carrier offsets fill the range that 802.11a allows."""
    ppm = np.random.default_rng(trial.fleet.seed).uniform(-20, 20, trial.strangers.stop)
    fleet = replace(trial.fleet, overrides={n: {"cfo_ppm": each} for n, each in enumerate(ppm)})
    return other_fleet("Crystals within ±20 ppm", replace(trial, fleet=fleet))


def unmodelled_flaw(trial: Trial) -> Iterator[Row]:
    trial = trial.using(iq_skew_ns=1.0)
    with trial.enrolled() as gallery:
        later = trial.later()
        yield from scored("1 ns IQ skew", gallery, later)
        for pool in (1, 10):
            shares = without_experts(gallery, later, pool)
            yield ["The same, measured features alone", str(pool), *outcome_cells(shares)]


def without_experts(gallery: Gallery, later: list[Recording], pool: int) -> dict[str, float]:
    """Score by the gallery's own likelihood ratio, less the learned traits and the votes."""
    verdicts = gallery.identify(later, pool=pool)
    scorer, names = gallery.model.scorer, np.array(gallery.model.names, object)
    points, variance = scorer.place(verdicts.evidence)
    everyone = np.tile(np.arange(len(names)), (len(points), 1))
    scores = scorer.log_ratios(points, variance, everyone)[..., :LEARNED].sum(axis=2)
    best, genuine = scores.max(axis=1), is_genuine(verdicts, gallery.devices)
    right = (names[scores.argmax(axis=1)] == verdicts.label)[genuine]
    return {"accuracy": right.mean(), **open_set_metrics(best[genuine], best[~genuine], right)}


CASES = {
    "default": default_fleet,
    "long": long_packets,
    "bare": bare_preambles,
    "multipath": long_multipath,
    "short": short_cuts,
    "crystals": wide_crystals,
    "unmodelled": unmodelled_flaw,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--devices", type=int, default=120, help="a quarter as many are strangers")
    parser.add_argument("--bursts", type=int, default=50, help="for each device and day")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    trial = Trial(Fleet(WiFiTransmitter(), arguments.seed), arguments.devices, arguments.bursts)
    rows = (row for case in arguments.cases for row in CASES[case](trial))
    print_table(("Simulated case", "Pool", *OUTCOME_HEADER), rows)


if __name__ == "__main__":
    main()
