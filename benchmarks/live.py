"""Speed, latency and memory of `watch` as a whole process, with simulated air piped in."""

import argparse
import os
import re
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np
import orjson

from benchmarks.common import print_table, temporary_gallery
from radioprint import Recording
from radioprint.simulate import Fleet, transmitter_class

CASES = {  # the transmitter's settings, and bursts a second
    "wifi": ({"sample_rate_hz": 20e6, "payload_symbols": 40}, 1000),
    "lora": ({"sample_rate_hz": 1e6}, 10),
    "adsb": ({"sample_rate_hz": 2.4e6}, 900),
}
DEVICES, STRANGERS = 18, 2
PIECE_S = 0.005
"""How much a paced sender writes at a time."""


@dataclass(frozen=True)
class Air:
    """A second or two of samples, to be played in a loop."""

    data: memoryview
    dtype: str
    samples: int
    seconds: float
    burst_ends: np.ndarray

    @classmethod
    def of(cls, recording: Recording, dtype: str) -> "Air":
        values = recording.samples[:].view(np.float32)
        if dtype != "cf32":
            kind = {"cs8": np.int8, "cs16": np.int16}[dtype]
            values = np.rint(values / np.abs(values).max() * np.iinfo(kind).max).astype(kind)
        samples = len(values) // 2
        ends = np.array([each.start + each.length for each in recording.annotations])
        return cls(values.data.cast("B"), dtype, samples, samples / recording.sample_rate_hz, ends)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--signals", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--seconds", type=int, default=60, help="of air in the long run")
    parser.add_argument("--dtype", choices=["cs8", "cs16", "cf32"], default="cs16")
    options = parser.parse_args()
    header = (
        "Signal (simulated)",
        "Verdicts / bursts sent",
        "Times real time",
        "Times real time, by CPU time",
        "Latency: median, 99%, most",
        "Peak memory: a tenth, all",
    )
    print_table(header, (measure(signal, options) for signal in options.signals))


def measure(signal: str, options: argparse.Namespace) -> list[str]:
    settings, bursts_per_s = CASES[signal]
    fleet = Fleet(transmitter_class(signal)(**settings), seed=2, warms_up=False)
    rate_hz, senders = fleet.transmitter.sample_rate_hz, DEVICES + STRANGERS
    duty = bursts_per_s * fleet.bursts(0, 0, 1).samples.shape[1] / rate_hz
    count = max(bursts_per_s // senders, 1)
    air = Air.of(fleet.air(range(senders), 3, count, duty=duty), options.dtype)
    tenth = max(options.seconds // 10, 1)
    with temporary_gallery() as gallery:
        gallery.enroll(fleet.captures(range(DEVICES), range(3), 30), signal=signal)
        flat_out(gallery.path, air, 1)  # compiles, on a first run
        short_megabytes = flat_out(gallery.path, air, tenth)[-1]
        verdicts, wall_s, cpu_s, megabytes = flat_out(gallery.path, air, options.seconds)
        delays_ms = 1000 * latencies(gallery.path, air, tenth)
    air_s = options.seconds * air.seconds
    return [
        f"{signal}, {rate_hz / 1e6:g} MS/s, {bursts_per_s} bursts a second",
        f"{verdicts} / {options.seconds * len(air.burst_ends)}",
        f"{air_s / wall_s:.1f}",
        f"{air_s / cpu_s:.1f}",
        ", ".join(f"{each:.0f}" for each in np.percentile(delays_ms, [50, 99, 100])) + " ms",
        f"{short_megabytes:.0f}, {megabytes:.0f} MB",
    ]


def flat_out(gallery: Path, air: Air, loops: int) -> tuple[int, float, float, float]:
    """Verdicts, wall and CPU seconds with start-up, and peak megabytes."""
    began, cpu_before = time.perf_counter(), sum(os.times()[2:4])
    with watching(gallery, air) as (process, arrivals):
        for _ in range(loops):
            process.stdin.write(air.data)
        process.stdin.close()
        megabytes = peak_megabytes(process)
    wall_s, cpu_s = time.perf_counter() - began, sum(os.times()[2:4]) - cpu_before
    return len(arrivals), wall_s, cpu_s, megabytes


def peak_megabytes(process: subprocess.Popen) -> float:
    """Follow the process to its end in /proc, as its rusage would start from our own peak."""
    status, kilobytes = Path(f"/proc/{process.pid}/status"), 0
    while peak := re.search(r"VmHWM:\s*(\d+)", status.read_text()):
        kilobytes = int(peak[1])
        time.sleep(0.01)
    return kilobytes / 1024


def latencies(gallery: Path, air: Air, loops: int) -> np.ndarray:
    """Seconds from each burst's last sample being due to its verdict being read, once running."""
    piece = round(PIECE_S / air.seconds * len(air.data))
    with watching(gallery, air) as (process, arrivals):
        process.stdin.write(air.data)
        process.stdin.flush()
        while not arrivals and process.poll() is None:
            time.sleep(0.1)
        time.sleep(1.0)
        began = time.perf_counter()
        for loop in range(loops):
            for first in range(0, len(air.data), piece):
                stop = min(first + piece, len(air.data))
                due = began + (loop + stop / len(air.data)) * air.seconds
                time.sleep(max(due - time.perf_counter(), 0))
                process.stdin.write(air.data[first:stop])
                process.stdin.flush()
    arrived = np.array([moment for moment, _ in arrivals])
    loop, start = np.divmod([orjson.loads(line)["start"] for _, line in arrivals], air.samples)
    end = np.append(air.burst_ends, air.samples)[np.searchsorted(air.burst_ends, start)]
    return (arrived - began - (loop - 1 + end / air.samples) * air.seconds)[loop > 0]


@contextmanager
def watching(gallery: Path, air: Air) -> Iterator[tuple[subprocess.Popen, list]]:
    """The process, and the (moment, line) of each verdict that it has written so far."""
    command = [sys.executable, "-m", "radioprint", "watch", str(gallery), "-"]
    command += ["--dtype", air.dtype, "--format", "jsonl"]
    arrivals: list[tuple[float, bytes]] = []

    def collect(output: IO[bytes]) -> None:
        arrivals.extend((time.perf_counter(), line) for line in output if b'"event"' not in line)

    pipe, quiet = subprocess.PIPE, subprocess.DEVNULL
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=quiet) as process:
        reader = threading.Thread(target=collect, args=(process.stdout,))
        reader.start()
        try:
            yield process, arrivals
        finally:
            process.stdin.close()
            reader.join()
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)


if __name__ == "__main__":
    main()
