"""The LoRa front end: decoding and errors by SNR, clones, speed, and steadiness on real boards."""

import argparse
import os
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from math import ceil
from pathlib import Path

import numpy as np

from benchmarks.common import command_seconds, print_table, temporary_gallery
from radioprint.dsp import mix_down, resample
from radioprint.gallery import Contents
from radioprint.identification import Alert, Identifier
from radioprint.recordings import read
from radioprint.signals import Bursts, Tuning, choose_front_end, read_bursts, scan
from radioprint.signals.lora import LoRa
from radioprint.simulate import Fleet, Site
from radioprint.simulate.impairments import white_noise
from radioprint.simulate.lora import LoRaTransmitter

RATE_HZ = 1e6
DEVICES, PACKETS_EACH = 10, 20
SNRS_DB = {7: (20, 4, -4, -6, -8), 9: (-12,)}
CHANNELS_HZ = 867.1e6 + 200e3 * np.arange(8)
SITE = Tuning(2e6, 867.8e6)
LOOP_S, SECONDS_AN_SF = 10, 3
COPIERS = 9
PARTS = ("accuracy", "copiers", "speed")


def accuracy_row(sf: int, snr_db: float) -> list[object]:
    """Search simulated air whose SNR, within the channel, is `snr_db`."""
    model = LoRaTransmitter(sample_rate_hz=RATE_HZ / 2, sf=sf, delay_spread_s=0)
    wideband_db = snr_db - 10 * np.log10(model.sample_rate_hz / model.bandwidth_hz)
    fleet = Fleet(replace(model, snr_db=(wideband_db, wideband_db)), drift=0)
    lora, tuning = LoRa(model.sample_rate_hz, model.frequency_hz, sf), Tuning(model.sample_rate_hz)
    read_ones = []
    for device in range(DEVICES):
        found = scan(fleet.air([device], 0, PACKETS_EACH, duty=0.8).samples, lora, tuning)
        found.features[:, 0] -= fleet.flaws(device)["cfo_ppm"] * 1e-6 * model.frequency_hz
        read_ones.append(found[found.claimed == model.dev_addr(fleet.address(device))])
    found = Bursts.join(read_ones)
    cfo_hz, *_, mismatch_ppm = np.sqrt(np.mean(found.features**2, axis=0))
    stated_ppm = np.sqrt(found.variance["clock_mismatch_ppm"].mean())
    return [sf, snr_db, len(found), f"{cfo_hz:.2f}", f"{mismatch_ppm:.2f}", f"{stated_ppm:.2f}"]


def back_to_back() -> tuple[np.ndarray, int]:
    """SF7 packets on one channel, and their number."""
    fleet = Fleet(LoRaTransmitter(sample_rate_hz=RATE_HZ, snr_db=(5, 15)))
    return fleet.air(range(DEVICES), 2, 5, duty=0.99).samples, 5 * DEVICES


def eight_channels() -> tuple[np.ndarray, int]:
    """Channels that are each busy a quarter of the time, at SF7 to SF12 and 4 to 22 dB."""
    rng, rate_hz = np.random.default_rng(0), SITE.sample_rate_hz
    queues: list[list[np.ndarray]] = [[] for _ in CHANNELS_HZ]
    for sf in range(12, 6, -1):
        airtime_s = 0.0
        while airtime_s < SECONDS_AN_SF:
            number = int(np.argmin([sum(map(len, queue)) for queue in queues]))
            model = LoRaTransmitter(frequency_hz=CHANNELS_HZ[number], sf=sf, snr_db=(50, 50))
            sent = Fleet(model).bursts(int(rng.integers(DEVICES)), 2, 1).samples[0]
            airtime_s += len(sent) / model.sample_rate_hz
            sent = resample(sent / sent.std(), model.sample_rate_hz, rate_hz)
            sent *= 10 ** (rng.uniform(4, 22) / 20) * (model.bandwidth_hz / rate_hz) ** 0.5
            queues[number].append(mix_down(sent, SITE.frequency_hz - model.frequency_hz, rate_hz))
    air = white_noise((int(LOOP_S * rate_hz),), rng)
    for queue in queues:
        gaps = rng.dirichlet(np.ones(len(queue) + 1)) * (len(air) - sum(map(len, queue)))
        position = 0
        for gap, index in zip(gaps, rng.permutation(len(queue)), strict=False):
            position += int(gap) + len(queue[index])
            air[position - len(queue[index]) : position] += queue[index]
    return air, sum(map(len, queues))


def speed_rows(seconds: float) -> Iterator[list[object]]:
    """Whole processes on 8-bit samples, start-up included."""
    fleet = Fleet(LoRaTransmitter())
    with temporary_gallery() as gallery, tempfile.TemporaryDirectory() as folder:
        gallery.enroll(fleet.captures(range(DEVICES), range(2), 16), signal="lora")
        path = Path(folder, "air.cs8")
        for command, scene, tuning in [
            ("identify", back_to_back, Tuning(RATE_HZ, fleet.transmitter.frequency_hz)),
            ("watch", eight_channels, SITE),
        ]:
            air, sent = scene()
            read_ones = scan(air, LoRa(RATE_HZ, tuning.frequency_hz), tuning).claimed.astype(bool)
            loops = ceil(seconds * tuning.sample_rate_hz / len(air))
            values = air.view(np.float32)
            path.write_bytes(
                np.rint(values * (127 / abs(values).max())).astype("i1").data.tobytes() * loops
            )
            source = ["-", "--dtype", "cs8"] if command == "watch" else [path]
            options = ["--rate", tuning.sample_rate_hz, "--frequency", tuning.frequency_hz]
            command_seconds(command, gallery.path, *source, *options, stdin=path)  # may compile
            before_s = sum(os.times()[2:4])
            wall_s = command_seconds(command, gallery.path, *source, *options, stdin=path)
            cpu_s, air_s = sum(os.times()[2:4]) - before_s, loops * len(air) / tuning.sample_rate_hz
            speeds = [f"{air_s / each:.1f}" for each in (wall_s, cpu_s)]
            yield [command, scene.__name__, f"{read_ones.sum()} of {sent}", *speeds]


def copier_trials(seed: int) -> tuple[list[float], int]:
    """How many packets each copier sent before its victim's alert, and the alerts on others."""
    model = LoRaTransmitter(snr_db=(1, 19))  # 4 to 22 dB within the channel
    site = Site(Fleet(model, seed=seed), copiers=COPIERS)
    with temporary_gallery() as gallery:
        gallery.enroll([site.recording(day) for day in range(site.attack_day)], signal="lora")
        contents = gallery.contents
    heard = read_bursts([site.recording(site.attack_day)], contents.front_end)
    return packets_until_alerts(site, contents, Bursts.join(list(heard)))


def packets_until_alerts(site: Site, contents: Contents, heard: Bursts) -> tuple[list[float], int]:
    outputs = Identifier(contents, alerts=True).feed(heard).outputs
    spoofs = [each for each in outputs if isinstance(each, Alert) and each.event == "spoof"]
    raised = {each.device: each.start for each in reversed(spoofs)}
    senders, counts = site.traffic(site.attack_day).sender, []
    for copier in site.copying:
        start = raised.pop(site.names[site.identity(copier)], None)
        sent = 0 if start is None else np.count_nonzero(senders[heard.start <= start] == copier)
        counts.append(sent or np.inf)
    return counts, len(raised)


def copier_row(sites: int) -> list[object]:
    """Clones that tune their carrier onto a node of the outdoor site."""
    counts, false_alerts = zip(*map(copier_trials, range(sites)), strict=True)
    sent = np.concatenate(counts)
    shares = [f"{np.mean(sent <= most):.0%}" for most in (10, 20)]
    return [len(sent), *shares, np.median(sent), sum(false_alerts)]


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
    parser.add_argument("--only", choices=PARTS, nargs="+", default=PARTS)
    parser.add_argument("--sites", type=int, default=4, help="each with nine copiers")
    parser.add_argument("--seconds", type=float, default=60, help="of air for each speed")
    options = parser.parse_args()
    if "accuracy" in options.only:
        read_of = f"Senders read, of {DEVICES * PACKETS_EACH}"
        print_table(
            ("SF", "SNR, dB", read_of, "Offset error, Hz", "Clock error, ppm", "As stated, ppm"),
            (accuracy_row(sf, snr_db) for sf, snrs_db in SNRS_DB.items() for snr_db in snrs_db),
        )
    if "copiers" in options.only:
        header = ("Copiers", "Caught in 10 packets", "In 20", "Median packets", "False alerts")
        print_table(header, [copier_row(options.sites)])
    if "speed" in options.only:
        header = ("Command", "Simulated air", "Senders read", "Times real time", "By CPU time")
        print_table(header, speed_rows(options.seconds))
    if boards := options.boards:
        header = ("Board", "Offset, Hz", "Burst to burst, Hz", "First to last tenth, Hz")
        print_table(header, board_rows(boards))


if __name__ == "__main__":
    main()
