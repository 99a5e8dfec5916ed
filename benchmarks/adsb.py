"""ADS-B: frames found in a real recording, a race against dump1090, accuracy and spoofing.

    python -m benchmarks.adsb [--data FOLDER] [race] [accuracy] [speed]

FOLDER holds adsb-modes1/modes1.bin. The race needs Debian's dump1090-mutability.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.common import print_table, temporary_gallery
from radioprint import Gallery
from radioprint.dsp import resample
from radioprint.evaluation.outcome import outcome
from radioprint.recordings import Recording, read
from radioprint.recordings.sample_types import sample_type
from radioprint.signals import Tuning
from radioprint.signals.adsb import Adsb, Decoder
from radioprint.signals.adsb.decoder import frame_hex
from radioprint.simulate import Fleet
from radioprint.simulate.adsb import AdsbTransmitter

RTL_SDR = AdsbTransmitter(sample_rate_hz=2.4e6)
FRAMES_A_DAY, TEST_DAY = 30, 2
SKY_AIRCRAFT, SKY_FRAMES_A_SECOND, SKY_SECONDS = 20, 900, 30
Row = list[object]


def to_cu8(iq: np.ndarray, gain: float = 2.0) -> bytes:
    """As an RTL-SDR gives it. At this gain the simulator's noise is about two steps."""
    levels = np.ascontiguousarray(iq).view(np.float32) * (128 * gain) + 127.5
    return np.clip(np.rint(levels), 0, 255).astype(np.uint8).tobytes()


def at_8_bits(recording: Recording) -> Recording:
    samples = sample_type("cu8").decode(to_cu8(recording.samples))
    return replace(recording, samples=samples.reshape(recording.samples.shape))


def sky(transmitter: AdsbTransmitter) -> bytes:
    """One busy second of a later day, repeated."""
    count, duty = SKY_FRAMES_A_SECOND // SKY_AIRCRAFT, SKY_FRAMES_A_SECOND * 128e-6
    second = Fleet(transmitter).air(range(SKY_AIRCRAFT), TEST_DAY, count, duty=duty)
    return to_cu8(second.samples) * SKY_SECONDS


def decode(path: Path, rate_hz: float) -> tuple[list[str], float]:
    """Read a cu8 file in a search's blocks; give the frames in hex and the CPU seconds."""
    began = time.process_time()
    samples = read(path, rate=rate_hz, dtype="cu8")[0].samples
    search, decoder = Adsb(rate_hz, None).search(Tuning(rate_hz)), Decoder(rate_hz)
    frames = []
    for first in range(0, samples.shape[0], search.block):
        begin, stop = max(first - search.before, 0), min(first + search.block, samples.shape[0])
        iq = samples[begin : stop + search.after]
        frames += frame_hex(decoder.find(iq, first - begin, stop - begin))
    return frames, time.process_time() - began


def run(*command: object) -> tuple[str, float]:
    """The output of a process, and its CPU seconds."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True)
    return done.stdout, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def dump1090(path: Path) -> tuple[int, float]:
    output, cpu_s = run("dump1090-mutability", "--ifile", path, "--raw", "--fix")
    return output.count("*"), cpu_s


def race_rows(data: Path | None) -> Iterator[Row]:
    """The best of three runs each. Neither side's start-up counts."""
    inputs = {
        "Simulated, 18-30 dB": sky(RTL_SDR),
        "Simulated, 6-18 dB": sky(replace(RTL_SDR, snr_db=(6, 18))),
    }
    if data:
        real = data / "adsb-modes1" / "modes1.bin"
        yield ["Real, 2 MS/s", len(decode(real, 2e6)[0]), "-", "-", "-"]
        iq = sample_type("cu8").decode(real.read_bytes())
        inputs["Real, resampled"] = to_cu8(resample(iq, 2e6, RTL_SDR.sample_rate_hz), gain=1)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "sky.cu8")
        path.write_bytes(bytes(1024))
        start_up_s = min(dump1090(path)[1] for _ in range(3))
        for name, content in inputs.items():
            path.write_bytes(content)
            ours, theirs = zip(
                *((decode(path, RTL_SDR.sample_rate_hz), dump1090(path)) for _ in range(3)),
                strict=True,
            )
            our_s, their_s = (min(cpu_s for _, cpu_s in runs) for runs in (ours, theirs))
            times_ms = f"{our_s * 1e3:.1f}", f"{(their_s - start_up_s) * 1e3:.1f}"
            yield [name, len(ours[0][0]), theirs[0][0], *times_ms]


def captures(fleet: Fleet, aircraft: int, day: int, *, swapped: bool = False) -> list[Recording]:
    """A day's frames. If `swapped`, every transponder sends its neighbour's address."""
    heard = [
        fleet.bursts(each, day, FRAMES_A_DAY, posing_as=(each + 1) % aircraft if swapped else None)
        for each in range(aircraft)
    ]
    is_rtl_sdr = fleet.transmitter.sample_rate_hz == RTL_SDR.sample_rate_hz
    return [at_8_bits(each) for each in heard] if is_rtl_sdr else heard


def enroll(gallery: Gallery, fleet: Fleet, aircraft: int) -> None:
    gallery.enroll(captures(fleet, aircraft, 0) + captures(fleet, aircraft, 1), signal="adsb")


def accuracy_rows() -> Iterator[Row]:
    cases = {
        "8 MS/s, 100 aircraft": (AdsbTransmitter(), 100),
        "2.4 MS/s, 8 bits, 20 aircraft": (RTL_SDR, 20),
        "The same, with a ripple that the fit lacks": (replace(RTL_SDR, ripple_db=0.3), 20),
        "8 MS/s, 100, incoherent pulses": (AdsbTransmitter(coherent=False), 100),
        "8 MS/s, 100, echoes of 100 ns": (AdsbTransmitter(delay_spread_s=100e-9), 100),
    }
    for name, (transmitter, aircraft) in cases.items():
        fleet = Fleet(transmitter)
        with temporary_gallery() as gallery:
            enroll(gallery, fleet, aircraft)
            honest = gallery.identify(captures(fleet, aircraft, TEST_DAY))
            swapped = gallery.identify(captures(fleet, aircraft, TEST_DAY, swapped=True))
            own, other = outcome(honest, gallery.devices), outcome(swapped, gallery.devices)
        alarms = [verdicts.spoofed.astype(bool).mean() for verdicts in (swapped, honest)]
        shares = own["accuracy"], own["named"], other["accuracy"], *alarms
        yield [name, *(f"{share:.1%}" for share in shares)]


def speed_rows() -> Iterator[Row]:
    """`identify` as a whole process with JSON output, the best of three runs."""
    fleet = Fleet(RTL_SDR)
    inputs = {"A busy sky": sky(RTL_SDR), "One frame": to_cu8(fleet.bursts(0, 2, 1).samples)}
    with temporary_gallery() as gallery:
        enroll(gallery, fleet, SKY_AIRCRAFT)
        path = gallery.path.with_name("sky.cu8")
        command = sys.executable, "-m", "radioprint", "identify", gallery.path, path
        for name, content in inputs.items():
            path.write_bytes(content)
            runs = [run(*command, "--format", "jsonl") for _ in range(3)]
            cpu_s, heard_s = min(each[1] for each in runs), len(content) / 2 / 2.4e6
            pace = f"{heard_s / cpu_s:.1f}" if heard_s > 1 else "-"
            yield [name, runs[0][0].count("\n"), f"{cpu_s:.2f}", pace]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("tables", nargs="*")
    given = parser.parse_args()
    race = "Input", "Frames", "Frames, dump1090", "CPU ms", "CPU ms, dump1090"
    accuracy = (
        "Simulated",
        "Accuracy",
        "Named",
        "Accuracy, swapped",
        "Spoofs caught",
        "False alarms",
    )
    tables = {
        "race": (race, race_rows(given.data)),
        "accuracy": (accuracy, accuracy_rows()),
        "speed": (("Simulated, 2.4 MS/s", "Verdicts", "CPU s", "Times real time"), speed_rows()),
    }
    for name in given.tables or tables:
        print_table(*tables[name])


if __name__ == "__main__":
    main()
