"""BLE: two real boards, sensitivity, accuracy and speed.

    python -m benchmarks.ble [--data FOLDER] [real] [sensitivity] [accuracy] [speed]

FOLDER holds ble-ucsd.
"""

import argparse
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.adsb import run, to_cu8
from benchmarks.common import OUTCOME_HEADER, outcome_cells, print_table, temporary_gallery
from radioprint.evaluation.outcome import outcome
from radioprint.signals import Tuning
from radioprint.signals.ble import Ble
from radioprint.signals.ble.flaws import FEATURES
from radioprint.simulate import Fleet
from radioprint.simulate.ble import BleTransmitter

BEACON = BleTransmitter()
DEVICES, PACKETS_A_DAY, TEST_DAY = 20, 30, 2
AIR_SECONDS, AIR_PACKETS_A_SECOND = 30, 200
Row = list[object]


def real_rows(data: Path | None) -> Iterator[Row]:
    """Each board's mean and standard deviation."""
    for path in sorted((data / "ble-ucsd").glob("*.npy")) if data else []:
        bursts = Ble(3.125e6, None).measure(np.load(path), Tuning(3.125e6))
        cells = [f"{each.mean():.2f} ± {each.std(ddof=1):.2f}" for each in bursts.features.T]
        yield [" ".join(map(str, set(bursts.claimed))), *cells]


def sensitivity_rows() -> Iterator[Row]:
    rate_hz = BEACON.sample_rate_hz
    for snr_db in (2, 4, 6, 8):
        fleet = Fleet(replace(BEACON, snr_db=(snr_db, snr_db), delay_spread_s=0))
        bursts = Ble(rate_hz, None).measure(fleet.bursts(0, 0, 500).samples, Tuning(rate_hz))
        right = bursts.claimed == fleet.name(0)
        yield [snr_db, f"{right.mean():.1%}", np.count_nonzero(bursts.claimed[~right])]


def accuracy_rows() -> Iterator[Row]:
    """Two days are enrolled. Each of as many strangers sends its own address, then a victim's."""
    fleet, devices = Fleet(BEACON), range(DEVICES)
    with temporary_gallery() as gallery:
        gallery.enroll(fleet.captures(devices, range(TEST_DAY), PACKETS_A_DAY), signal="ble")
        honest = gallery.identify(fleet.captures(range(2 * DEVICES), [TEST_DAY], PACKETS_A_DAY))
        posing = gallery.identify(
            [fleet.bursts(DEVICES + n, TEST_DAY, PACKETS_A_DAY, posing_as=n) for n in devices]
        )
        enrolled = np.isin(honest.claimed, gallery.devices)
        alarms = posing.spoofed.astype(bool).mean(), honest.spoofed[enrolled].astype(bool).mean()
        cells = outcome_cells(outcome(honest, gallery.devices))
    yield [f"{DEVICES} beacons", *cells, *(f"{share:.1%}" for share in alarms)]


def speed_rows() -> Iterator[Row]:
    """`identify` as a whole process with JSON output, the best of two runs."""
    fleet, devices = Fleet(BEACON), range(DEVICES)
    count, duty = AIR_PACKETS_A_SECOND // DEVICES, AIR_PACKETS_A_SECOND * 320e-6
    second = fleet.air(devices, TEST_DAY, count, duty=duty).samples
    with temporary_gallery() as gallery:
        gallery.enroll(fleet.captures(devices, range(TEST_DAY), PACKETS_A_DAY), signal="ble")
        path = gallery.path.with_name("air.cu8")
        path.write_bytes(to_cu8(second) * AIR_SECONDS)
        command = sys.executable, "-m", "radioprint", "identify", gallery.path, path
        runs = [run(*command, "--format", "jsonl") for _ in range(2)]
    cpu_s, heard_s = min(each[1] for each in runs), AIR_SECONDS * len(second) / 4e6
    yield ["A busy channel", runs[0][0].count("\n"), f"{cpu_s:.2f}", f"{heard_s / cpu_s:.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("tables", nargs="*")
    given = parser.parse_args()
    accuracy = "Simulated", *OUTCOME_HEADER, "Spoofs caught", "False alarms"
    tables = {
        "real": (("Real", *(each.name for each in FEATURES)), real_rows(given.data)),
        "sensitivity": (("Simulated SNR at 4 MS/s", "Addresses", "Wrong"), sensitivity_rows()),
        "accuracy": (accuracy, accuracy_rows()),
        "speed": (("Simulated, 4 MS/s", "Verdicts", "CPU s", "Times real time"), speed_rows()),
    }
    for name in given.tables or tables:
        print_table(*tables[name])


if __name__ == "__main__":
    main()
