"""Rows a second that the reader of logs takes, and that `identify` takes as the fleet grows.

python -m benchmarks.logs [reading] [fleets]

The logs are made up. The reader's has 1,000 devices, and some of its rows are out of order.
"""

import base64
import json
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.common import command_cpu_seconds, cpu_seconds, print_table, temporary_gallery
from radioprint.signals import Reading
from radioprint.signals.log import LogStream
from radioprint.text import iso_time

ROWS = 200_000
FLEETS, FLEET_ROWS = (100, 1000, 5000), 100_000


def layouts() -> dict[str, list[str]]:
    """The lines of the same log in each layout."""
    rng = np.random.default_rng(0)
    times = iso_time(1.7e9 + np.arange(ROWS) + rng.normal(0, 2, ROWS))
    devices, offsets_hz = rng.integers(1000, size=ROWS), rng.integers(-9000, 9000, ROWS)
    rows = list(zip(times, devices.tolist(), offsets_hz.tolist(), strict=True))
    radio = {"channel_hz": 868_100_000, "snr_db": 7.5, "level_db": -90, "sf": 9}
    records = [{"time": t, "claimed": f"{d:08X}", "cfo_hz": hz, **radio} for t, d, hz in rows]
    usual = {"freq": 868.1, "stat": 1, "datr": "SF9BW125", "lsnr": 7.5, "rssi": -90}
    frames = [base64.b64encode(b"\x40" + d.to_bytes(20, "little")).decode() for d in range(1000)]
    received = [{"time": t, "foff": hz, "data": frames[d], **usual} for t, d, hz in rows]
    return {
        "CSV": [",".join(records[0]), *(",".join(map(str, each.values())) for each in records)],
        "JSON lines": list(map(json.dumps, records)),
        "rxpk": [json.dumps({"rxpk": [each]}) for each in received],
    }


def speeds(path: Path) -> list[str]:
    """Rows a CPU second, from the file and from its bytes in pieces of 64 kB."""
    reading, data, began = Reading(), path.read_bytes(), time.process_time()
    logs = reading.recordings(path)
    front_end = reading.new_front_end(logs)
    from_file = sum(map(len, reading.bursts(logs, front_end))) / (time.process_time() - began)
    stream, began = LogStream("input", front_end), time.process_time()
    count = sum(len(stream.feed(data[at : at + 65536])) for at in range(0, len(data), 65536))
    streamed = (count + len(stream.finish())) / (time.process_time() - began)
    return [f"{from_file:,.0f}", f"{streamed:,.0f}"]


def reading_rows() -> Iterator[list[str]]:
    with tempfile.TemporaryDirectory() as folder:
        for name, lines in layouts().items():
            Path(folder, "packets.log").write_text("\n".join(lines))
            yield [name, *speeds(Path(folder, "packets.log"))]


def write_day(folder: Path, devices: int, day: int, rows: int) -> Path:
    """The devices take turns. Their offsets spread by 7 ppm, and move by 20 Hz from day to day."""
    rng, senders = np.random.default_rng(day + 1), np.arange(rows) % devices
    offsets_hz = np.random.default_rng(0).normal(0, 6000, devices) + rng.normal(0, 20, devices)
    times = iso_time(1.7e9 + 86400 * (day + np.arange(rows) / rows))
    cells = zip(times, senders.tolist(), offsets_hz[senders] + rng.normal(0, 5, rows), strict=True)
    lines = (f"{t},{d:08X},{hz:.0f},868100000,7.5,9\n" for t, d, hz in cells)
    path = folder / f"day{day}.csv"
    path.write_text("time,claimed,cfo_hz,channel_hz,snr_db,sf\n" + "".join(lines))
    return path


def fleet_row(devices: int) -> list[str]:
    with temporary_gallery() as gallery:
        folder = gallery.path.parent
        earlier = [write_day(folder, devices, day, 10 * devices) for day in (0, 1)]
        enrolling = command_cpu_seconds("enroll", gallery.path, *earlier, "--signal", "log")
        gallery.identify(write_day(folder, devices, 2, 10))  # loads the compiled code
        later = write_day(folder, devices, 2, FLEET_ROWS)
        whole = command_cpu_seconds("identify", gallery.path, later, "--format", "jsonl")
        speeds = (FLEET_ROWS / each for each in (whole, cpu_seconds(gallery.identify, later)))
    return [f"{devices:,}", f"{enrolling:.1f}", *(f"{each:,.0f}" for each in speeds)]


if __name__ == "__main__":
    tables = {
        "reading": (["layout", "file, rows/s", "stream, rows/s"], reading_rows()),
        "fleets": (
            ["Devices", "`enroll`, CPU s", "`identify`, rows/s", "`Gallery.identify`, rows/s"],
            map(fleet_row, FLEETS),
        ),
    }
    for name in sys.argv[1:] or tables:
        print_table(*tables[name])
