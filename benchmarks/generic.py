"""The generic signal on real 433 MHz sensors and remotes, and on simulated radios."""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.common import print_table, seconds, temporary_gallery
from radioprint.recordings import Recording, read
from radioprint.simulate import Fleet
from radioprint.simulate.generic import GenericTransmitter

HEADER = ("Set", "Enrolled", "Named", "Undecided", "Misnamed", "Strangers named")
SPEED_HEADER = ("Recording", "rtl_433: wall (CPU) s", "identify", "Ratio")
THERMOMETERS = {"224": (3, 4, 12, 22), "240": (2, 6, 7, 13, 21), "248": (1, 5, 10, 18)}
"""The files of each ID that rtl_433 decodes."""
REMOTES = ("car-remote", "doorbell", "socket-remote")
RADIOS = {
    "Key fob, OOK": GenericTransmitter(modulation="ook", symbols=96),
    "Tyre sensor, FSK, clipped": GenericTransmitter(),
    "GFSK, 1 Mbaud": GenericTransmitter(
        4e6, 2402e6, modulation="gfsk", symbol_rate_hz=1e6, symbols=300
    ),
    "MSK, 2 Mbaud": GenericTransmitter(
        5e6, 2405e6, modulation="msk", symbol_rate_hz=2e6, symbols=800
    ),
    "QPSK, 250 kbaud": GenericTransmitter(
        1e6, 915e6, modulation="qpsk", symbol_rate_hz=250e3, symbols=400
    ),
}

Files = dict[str, list[Path]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="real, simulated or speed; all by default")
    parser.add_argument("--data", type=Path, default=Path("../shared/data/ism-433"))
    parser.add_argument("--devices", type=int, default=6, help="simulated; as many are strangers")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    parts = arguments.parts or ["real", "simulated", "speed"]
    if "real" in parts:
        print_table(HEADER, real_rows(arguments.data))
    if "simulated" in parts:
        print_table(HEADER, simulated_rows(arguments.devices, arguments.seed))
    if "speed" in parts:
        print_table(SPEED_HEADER, speed_rows(arguments.data))


def real_rows(data: Path) -> Iterator[list[str]]:
    """Early files enroll, and later ones are tested."""
    fleet, others = folders(data / "fleet"), folders(data / "others")
    early = {name: files[: len(files) // 2] for name, files in fleet.items()}
    yield row("Household, half of the files", [trial(early, fleet | others)])
    presses = {name: fleet[name][:2] for name in REMOTES}
    yield row("Three remotes, two presses each", [trial(presses, fleet | others)])
    alike = {
        name: [data / "same-model" / f"gfile{number:03d}.data" for number in numbers]
        for name, numbers in THERMOMETERS.items()
    }
    pairs = [{name: alike[name][:2] for name in alike if name != out} for out in alike]
    yield row("One model, each a stranger in turn", [trial(each, alike) for each in pairs])


def simulated_rows(devices: int, seed: int) -> Iterator[list[str]]:
    """Two days enroll, and a third is tested."""
    for name, radio in RADIOS.items():
        fleet = Fleet(radio, seed=seed)
        earlier = fleet.captures(range(devices), range(2), 12)
        later = fleet.captures(range(2 * devices), [2], 20)
        if "clipped" in name:
            earlier, later = ([clipped(each) for each in part] for part in (earlier, later))
        yield row(name, [counts(earlier, later)])


def speed_rows(data: Path) -> Iterator[list[str]]:
    """Whole processes, on all the captures joined into one file once and ten times."""
    fleet = folders(data / "fleet")
    joined = b"".join(file.read_bytes() for file in sorted(data.rglob("*.data")))
    with temporary_gallery() as gallery, tempfile.TemporaryDirectory() as folder:
        gallery.enroll(opened(fleet), signal="generic")
        file = Path(folder, "joined_433.92M_250k.cu8")
        theirs = ["rtl_433", "-c", "0", "-F", "json", "-r", file]
        ours = [sys.executable, "-m", "radioprint", "identify", gallery.path, file]
        for copies in (1, 10):
            file.write_bytes(joined * copies)
            rival, own = (
                np.min([timed(each) for _ in range(2)], axis=0) for each in (theirs, ours)
            )
            cells = [f"{wall:.2f} ({cpu:.2f})" for wall, cpu in (rival, own, rival / own)]
            yield [f"{len(joined) * copies / 500e3:.0f} s", *cells]


def timed(command: Sequence[str | Path]) -> tuple[float, float]:
    """The wall and CPU seconds of a process."""
    before = sum(os.times()[2:4])
    wall = seconds(subprocess.run, command, capture_output=True, check=True)
    return wall, sum(os.times()[2:4]) - before


def folders(parent: Path) -> Files:
    return {each.name: sorted(each.glob("*.data")) for each in sorted(parent.iterdir())}


def opened(files: Files) -> list[Recording]:
    return [
        replace(recording, label=name)
        for name, paths in files.items()
        for recording in (
            read(paths, rate="250k", frequency="433.92M", dtype="cu8") if paths else []
        )
    ]


def clipped(recording: Recording) -> Recording:
    values = recording.samples[:].view(np.float32)
    return replace(recording, samples=np.clip(20 * values, -1, 1).view(np.complex64))


def trial(enrolled: Files, everything: Files) -> np.ndarray:
    later = {
        name: [file for file in files if file not in enrolled.get(name, ())]
        for name, files in everything.items()
    }
    return counts(opened(enrolled), opened(later))


def counts(earlier: Sequence[Recording], later: Sequence[Recording]) -> np.ndarray:
    """For each column of `HEADER`, how many out of how many."""
    offered = {recording.label for recording in earlier}
    with temporary_gallery() as gallery:
        gallery.enroll(earlier, signal="generic")
        verdicts, enrolled = gallery.identify(later), len(gallery.devices)
    own = np.isin(verdicts.label, list(offered))
    named, right = verdicts.status == "named", verdicts.device == verdicts.label
    masks = [right[own], (verdicts.status == "undecided")[own], (named & ~right)[own], named[~own]]
    return np.array([(enrolled, len(offered)), *((mask.sum(), len(mask)) for mask in masks)])


def row(name: str, trials: Sequence[np.ndarray]) -> list[str]:
    return [name, *(f"{count} of {total}" for count, total in np.sum(trials, axis=0))]


if __name__ == "__main__":
    main()
