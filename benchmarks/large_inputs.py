"""Time and peak memory of `identify` as a recording grows, and the cost of opening many files.

    python -m benchmarks.large_inputs [MEGABYTES...]

The recording is simulated Wi-Fi, repeated to size in the temporary folder. Needs Linux.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.common import print_table, temporary_gallery
from radioprint.recordings import read
from radioprint.simulate.writing import simulate

SIZES_MB = (100, 1000, 4000)
SMALL_FILES = 100_000

# The child reports its own peak: the one that the kernel gives a parent starts at the parent's.
IDENTIFY = """
import atexit, sys, time
from radioprint.cli import main

def report():
    peak_kb = open("/proc/self/status").read().split("VmHWM:")[1].split()[0]
    print(time.process_time(), peak_kb, file=sys.stderr)

atexit.register(report)
main()
"""


def identify_row(gallery: Path, air: np.ndarray, size_mb: int) -> list[object]:
    """Identify a recording of about `size_mb` in a process of its own."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "air.cf32")
        with path.open("wb") as handle:
            while handle.tell() < size_mb * 10**6:
                air.tofile(handle)
        command = [sys.executable, "-c", IDENTIFY, "identify", gallery, path, "--format", "jsonl"]
        done = subprocess.run(command, capture_output=True, text=True, check=True)
    cpu_s, peak_kb = map(float, done.stderr.split()[-2:])
    return [size_mb, done.stdout.count("\n"), f"{cpu_s:.1f}", f"{peak_kb * 1024 / 1e6:.0f}"]


def small_files_row(burst: np.ndarray) -> list[object]:
    """Open a folder of single-burst files, then read each."""
    with tempfile.TemporaryDirectory() as folder:
        for number in range(SMALL_FILES):
            burst.tofile(Path(folder, f"burst_{number}.cf32"))
        began = time.process_time()
        recordings = read(folder)
        opened = time.process_time()
        for recording in recordings:
            recording.samples[:]
        spans_s = opened - began, time.process_time() - opened
    return [SMALL_FILES, *(f"{span_s / SMALL_FILES * 1e6:.0f}" for span_s in spans_s)]


def main(sizes_mb: list[int]) -> None:
    with tempfile.TemporaryDirectory() as folder, temporary_gallery() as gallery:
        fleet = simulate(folder, signal="wifi", devices=4, strangers=0, continuous=True)
        gallery.enroll(fleet.enroll, signal="wifi")
        air = np.concatenate([recording.samples[:] for recording in read(fleet.identify)])
        identify_row(gallery.path, air, 1)  # fills the compiler's cache
        print_table(
            ("Recording, MB", "Verdicts", "CPU time, s", "Peak memory, MB"),
            (identify_row(gallery.path, air, size_mb) for size_mb in sizes_mb),
        )
    print_table(("Files", "Opening, µs each", "Reading, µs each"), [small_files_row(air[:1024])])


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or list(SIZES_MB))
