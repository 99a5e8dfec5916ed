"""The LoRa front end: packets found and offset error by SNR, and steadiness on real boards."""

import argparse
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.common import print_table
from radioprint.recordings import read
from radioprint.signals import Bursts, choose_front_end, read_bursts
from radioprint.signals.lora import LoRa
from radioprint.simulate import Fleet
from radioprint.simulate.lora import LoRaTransmitter

RATE_HZ = 1e6
DEVICES, PACKETS_EACH = 10, 10
SNRS_DB = {7: (20, 0, -4, -6, -8), 9: (0, -10, -12, -14)}


def search_row(sf: int, snr_db: float) -> list[object]:
    """Search a simulated recording whose SNR, within the channel, is `snr_db`."""
    model = LoRaTransmitter(sample_rate_hz=RATE_HZ, sf=sf)
    wideband_db = snr_db - 10 * np.log10(RATE_HZ / model.bandwidth_hz)
    fleet = Fleet(replace(model, snr_db=(wideband_db, wideband_db)), drift=0)
    air = fleet.air(range(DEVICES), day=0, count=PACKETS_EACH, duty=0.5)
    true_hz = {
        fleet.name(device): fleet.flaws(device)["cfo_ppm"] * 1e-6 * model.frequency_hz
        for device in range(DEVICES)
    }
    lora = LoRa(RATE_HZ, model.frequency_hz, sf=sf)
    began = time.process_time()
    found = Bursts.join([lora.unusable(0), *read_bursts([replace(air, annotations=())], lora)])
    speed = air.samples.shape[0] / RATE_HZ / (time.process_time() - began)
    sent = np.searchsorted([each.start for each in air.annotations], found.start + found.length) - 1
    errors_hz = found.features[:, 0] - [true_hz[air.annotations[each].label] for each in sent]
    return [sf, snr_db, len(set(sent)), f"{np.median(np.abs(errors_hz)):.1f}", f"{speed:.0f}x"]


def board_rows(folder: Path) -> Iterator[list[object]]:
    """The carrier offset of each board in a folder of the Heltec set."""
    lora = choose_front_end("lora", read(folder, rate="250k"))
    for board in sorted(folder.iterdir()):
        offsets_hz = Bursts.join(list(read_bursts(read(board), lora))).features[:, 0]
        tenth = len(offsets_hz) // 10
        scatter_hz = np.diff(offsets_hz).std() / np.sqrt(2)
        trend_hz = offsets_hz[-tenth:].mean() - offsets_hz[:tenth].mean()
        yield [board.name, f"{offsets_hz.mean():.0f}", f"{scatter_hz:.2f}", f"{trend_hz:+.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("boards", nargs="?", type=Path, help="one sub-folder of bursts a board")
    boards = parser.parse_args().boards
    found = f"Found of {DEVICES * PACKETS_EACH}"
    print_table(
        ("SF", "SNR, dB", found, "Median offset error, Hz", "Real time"),
        (search_row(sf, snr_db) for sf, snrs_db in SNRS_DB.items() for snr_db in snrs_db),
    )
    if boards:
        header = ("Board", "Offset, Hz", "Burst to burst, Hz", "First to last tenth, Hz")
        print_table(header, board_rows(boards))


if __name__ == "__main__":
    main()
