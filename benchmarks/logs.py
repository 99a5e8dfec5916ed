"""Rows a second that the reader of logs takes, from a file and as a stream.

python -m benchmarks.logs

The log is made up: 1,000 devices, and 200,000 rows of which some are out of order.
"""

import base64
import json
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.common import print_table
from radioprint.signals import Reading
from radioprint.signals.log import LogStream
from radioprint.text import iso_time

ROWS = 200_000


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


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        table = []
        for name, lines in layouts().items():
            Path(folder, "packets.log").write_text("\n".join(lines))
            table.append([name, *speeds(Path(folder, "packets.log"))])
    print_table(["layout", "file, rows/s", "stream, rows/s"], table)
