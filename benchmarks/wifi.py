"""Simulated Wi-Fi fleets: enroll on three days, test on a fourth among strangers."""

import argparse
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from benchmarks.common import OUTCOME_HEADER, outcome_cells, print_table, temporary_gallery
from radioprint import Gallery
from radioprint.evaluation.outcome import outcome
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


def scored(name: str, gallery: Gallery, later: list[Recording]) -> Iterator[Row]:
    for pool in (1, 10):
        verdicts = gallery.identify(later, pool=pool)
        yield [name, str(pool), *outcome_cells(outcome(verdicts, gallery.devices))]


def default_fleet(trial: Trial) -> Iterator[Row]:
    with trial.enrolled() as gallery:
        yield from scored("Unseen day", gallery, trial.later())
        yield from scored("Unseen receiver", gallery, trial.later(receiver=1))
        copying = trial.fleet.copying({s: s - trial.devices for s in trial.strangers})
        yield from scored("Copied carriers", gallery, replace(trial, fleet=copying).later())


def other_fleet(name: str, trial: Trial) -> Iterator[Row]:
    with trial.enrolled() as gallery:
        yield from scored(name, gallery, trial.later())


CASES = {
    "default": default_fleet,
    "bare": lambda trial: other_fleet("Bare preambles", trial.using(payload_symbols=0)),
    "multipath": lambda trial: other_fleet("300 ns echoes", trial.using(delay_spread_s=300e-9)),
    "short": lambda trial: other_fleet(
        "256 samples at 25 MS/s", replace(trial.using(sample_rate_hz=25e6), cut=slice(25, 281))
    ),
    "unmodelled": lambda trial: other_fleet("1 ns IQ skew", trial.using(iq_skew_ns=1.0)),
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
