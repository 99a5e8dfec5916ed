"""Every command and its Python twin, for each signal, on a small and a large input.

python -m benchmarks.commands [SIGNAL...]
"""

import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path

import radioprint
from benchmarks.common import command_cpu_seconds, cpu_seconds, print_table
from radioprint import Gallery
from radioprint.recordings import write_sigmf
from radioprint.simulate import Fleet, simulate

LARGE_BURSTS = {"lora": 2000, "wifi": 20_000, "adsb": 20_000, "generic": 2000}
Pair = tuple[tuple[object, ...], Callable[[], object]]
"""A command line, and the same in Python."""


class Bench:
    """A fleet of one signal in a scratch folder."""

    def __init__(self, signal: str, folder: Path) -> None:
        self.signal, self._folder, self._numbers = signal, folder, count()
        fleet = replace(Fleet.of(signal, seed=32), warms_up=False)
        self.fleet = simulate(self.fresh(), signal=signal, devices=10, seed=32)
        self.gallery = Gallery.open(self.fresh())
        self.gallery.enroll(self.fleet.enroll, signal=signal)
        airs = {
            "one burst": fleet.air([0], 5, 1),
            "a tenth": fleet.air(range(20), 5, LARGE_BURSTS[signal] // 200),
            "large": fleet.air(range(20), 5, LARGE_BURSTS[signal] // 20),
        }
        self.inputs = {
            size: write_sigmf(self.fresh(), replace(air, annotations=(), label=None))
            for size, air in airs.items()
        }
        self.newcomer = write_sigmf(self.fresh(), fleet.bursts(30, 0, 100))
        list(radioprint.watch(self.gallery.path, self.inputs["a tenth"]))  # compiles

    def fresh(self) -> Path:
        return self._folder / str(next(self._numbers))

    def copy(self) -> Gallery:
        return Gallery(shutil.copy(self.gallery.path, self.fresh()))

    def on_recording(self, meta: Path) -> dict[str, Pair]:
        path, signal = self.gallery.path, self.signal
        as_json = "--format", "jsonl"

        kept = {"command": self.fresh(), "twin": self.fresh()}

        def watch(**options: Path) -> None:
            with meta.with_suffix(".sigmf-data").open("rb") as stream:
                list(radioprint.watch(path, stream, dtype="cf32", **options))

        watching = "watch", path, "-", "--dtype", "cf32", *as_json

        return {
            "identify": (("identify", path, meta, *as_json), lambda: Gallery(path).identify(meta)),
            "watch": (watching, watch),
            "watch --history": (
                (*watching, "--history", kept["command"]),
                lambda: watch(history=kept["twin"]),
            ),
            "history": (
                ("history", kept["command"]),
                lambda: radioprint.History(kept["twin"]).alerts(),
            ),
            "inspect": (
                ("inspect", meta, "--signal", signal),
                lambda: radioprint.inspect(meta, signal=signal),
            ),
            "extract": (
                ("extract", meta, "--signal", signal, "--out", self.fresh()),
                lambda: radioprint.extract(meta, self.fresh(), signal=signal),
            ),
            "discover": (("discover", path, meta), lambda: radioprint.discover(path, meta)),
        }

    def on_gallery(self) -> dict[str, Pair]:
        path, signal, enroll = self.gallery.path, self.signal, self.fleet.enroll
        name, newcomer = self.gallery.devices[0], self.newcomer
        return {
            "demo": (("demo", "--signal", signal), lambda: radioprint.demo(signal)),
            "simulate": (
                ("simulate", self.fresh(), "--signal", signal),
                lambda: simulate(self.fresh(), signal=signal),
            ),
            "enroll, first": (
                ("enroll", self.fresh(), enroll, "--signal", signal),
                lambda: Gallery(self.fresh()).enroll(enroll, signal=signal),
            ),
            "enroll, one more": (
                ("enroll", self.copy().path, newcomer),
                lambda: self.copy().enroll(newcomer),
            ),
            "list": (("list", path), Gallery(path).list),
            "remove": (("remove", self.copy().path, name), lambda: self.copy().remove(name)),
            "rename": (
                ("rename", self.copy().path, name, "x"),
                lambda: self.copy().rename(name, "x"),
            ),
            "export": (
                ("export", path, self.fresh()),
                lambda: radioprint.export(path, self.fresh()),
            ),
            "evaluate": (
                ("evaluate", enroll, "--signal", signal, "--folds", 2),
                lambda: radioprint.evaluate(enroll, signal=signal, folds=2),
            ),
        }


def timings(bench: Bench) -> Iterator[tuple[str, str]]:
    """Each task, with the CPU seconds of the whole process and of the Python call."""
    for task, (command, twin) in bench.on_gallery().items():
        yield task, f"{command_cpu_seconds(*command):.2f} / {cpu_seconds(twin):.2f}"
    whole = {}
    for size, meta in bench.inputs.items():
        for task, (command, twin) in bench.on_recording(meta).items():
            whole[task, size] = command_cpu_seconds(*command, stdin=meta.with_suffix(".sigmf-data"))
            if size != "a tenth":
                yield f"{task}, {size}", f"{whole[task, size]:.2f} / {cpu_seconds(twin):.2f}"
    for task in dict.fromkeys(task for task, _ in whole):
        yield (
            f"{task}, large against a tenth",
            f"{whole[task, 'large'] / whole[task, 'a tenth']:.1f}x",
        )


def main(signals: list[str]) -> None:
    columns = []
    for signal in signals:
        with tempfile.TemporaryDirectory() as folder:
            columns.append(dict(timings(Bench(signal, Path(folder)))))
    print_table(
        ("CPU seconds: command / Python", *signals),
        ([task, *(column[task] for column in columns)] for task in columns[0]),
    )
    print(f"--help: {min(command_cpu_seconds('--help') for _ in range(5)):.2f} s\n")


if __name__ == "__main__":
    main(sys.argv[1:] or list(LARGE_BURSTS))
