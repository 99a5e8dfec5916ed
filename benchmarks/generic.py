"""The generic signal on five simulated kinds of radio: enroll on two days, test on a third."""

import argparse
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks.common import OUTCOME_HEADER, outcome_cells, print_table, temporary_gallery
from radioprint import Gallery
from radioprint.dsp import mix_down, resample
from radioprint.evaluation.outcome import outcome
from radioprint.recordings import Recording
from radioprint.signals import Bursts, read_bursts
from radioprint.simulate import Fleet
from radioprint.simulate.generic import GenericTransmitter

RADIOS = {
    "Key fob, OOK": GenericTransmitter(modulation="ook", symbol_rate_hz=2155, symbols=64),
    "Sensor, FSK": GenericTransmitter(),
    "BLE, GFSK": GenericTransmitter(
        4e6, 2402e6, modulation="gfsk", symbol_rate_hz=1e6, symbols=300
    ),
    "802.15.4, MSK": GenericTransmitter(
        5e6, 2405e6, modulation="msk", symbol_rate_hz=2e6, symbols=800
    ),
    "Link, QPSK": GenericTransmitter(
        1e6, 915e6, modulation="qpsk", symbol_rate_hz=250e3, symbols=400
    ),
}
TEST_DAY = 2
HEADER = (
    "Radio",
    *OUTCOME_HEADER,
    "Carrier copiers rejected",
    "Same verdict, retuned",
    "Carrier error",
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--devices", type=int, default=20, help="half as many are strangers")
    parser.add_argument("--bursts", type=int, default=30, help="for each device and day")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    print_table(HEADER, rows(arguments.devices, arguments.bursts, arguments.seed))


def rows(devices: int, bursts: int, seed: int) -> Iterator[list[str]]:
    known, strangers = range(devices), range(devices, devices + devices // 2)
    for name, radio in RADIOS.items():
        fleet = Fleet(radio, seed=seed)
        later = fleet.captures([*known, *strangers], [TEST_DAY], bursts)
        copied = {s: {"cfo_ppm": fleet.flaws(s - devices)["cfo_ppm"]} for s in strangers}
        copiers = replace(fleet, overrides=copied).captures(strangers, [TEST_DAY], bursts)
        with temporary_gallery() as gallery:
            gallery.enroll(fleet.captures(known, range(TEST_DAY), bursts), signal="generic")
            names = [fleet.name(device) for device in known]
            verdicts = gallery.identify(later)
            moved = gallery.identify([retuned(recording) for recording in later])
            yield [
                name,
                *outcome_cells(outcome(verdicts, names)),
                f"{outcome(gallery.identify(copiers), names)['rejected']:.1%}",
                f"{np.mean(moved.device == verdicts.device):.1%}",
                f"{carrier_error_ppm(gallery, fleet, bursts):.3f} ppm",
            ]


def retuned(recording: Recording) -> Recording:
    """The same bursts as a receiver would hear them 100 kHz higher, at 2.4 times the rate."""
    assert recording.sample_rate_hz and recording.frequency_hz
    rate_hz = 2.4 * recording.sample_rate_hz
    samples = resample(recording.samples[:], recording.sample_rate_hz, rate_hz)
    return replace(
        recording,
        samples=mix_down(samples, 100e3, rate_hz),
        sample_rate_hz=rate_hz,
        frequency_hz=recording.frequency_hz + 100e3,
    )


def carrier_error_ppm(gallery: Gallery, fleet: Fleet, bursts: int) -> float:
    """The RMS error of one burst's carrier offset, over five devices that do not drift."""
    steady, errors = replace(fleet, drift=0), []
    for device in range(5):
        found = read_bursts([steady.bursts(device, TEST_DAY, bursts)], gallery.front_end)
        ppm = Bursts.join(list(found)).features[:, 0] / fleet.transmitter.frequency_hz * 1e6
        errors.append(ppm - fleet.flaws(device)["cfo_ppm"])
    return float(np.sqrt(np.mean(np.square(errors))))


if __name__ == "__main__":
    main()
