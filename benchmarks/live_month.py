"""Memory and CPU time of `watch --learn --history` over weeks of a simulated site's log."""

import argparse
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.common import print_table
from radioprint.simulate import Fleet, Site
from radioprint.text import iso_time

PASSER_BURSTS = 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=30)
    parser.add_argument("--passers", type=int, default=200, help="new identities a day")
    options = parser.parse_args()
    header = ("Day (simulated)", "Bursts", "Memory", "History", "CPU time")
    with tempfile.TemporaryDirectory() as folder:
        print_table(header, measure(Path(folder), options.days, options.passers))


def measure(folder: Path, days: int, passers: int) -> Iterator[list[str]]:
    site, sent = Site(Fleet.of("lora", seed=1), spoofers=2, strangers=2), 0
    words = [sys.executable, "-m", "radioprint", "watch", "site.gallery", "-", "--signal", "log"]
    words += ["--learn", "--expire", "2d", "--history", "site.db", "--serve", "0"]
    pipe, verdicts = subprocess.PIPE, folder / "verdicts"
    with (
        verdicts.open("wb") as output,
        subprocess.Popen(words, cwd=folder, stdin=pipe, stdout=output) as process,
    ):
        process.stdin.write(b"time,claimed,cfo_hz\n")
        for day in range(days):
            lines = day_of(site, day, passers)
            process.stdin.write("".join(lines).encode())
            process.stdin.flush()
            sent += len(lines)
            if (day + 1) % 5 == 0:
                wait_for_lines(verdicts, sent, process)
                history_mb = sum(each.stat().st_size for each in folder.glob("site.db*")) / 1e6
                memory_mb, cpu_s = usage(process.pid)
                figures = f"{memory_mb:.0f} MB", f"{history_mb:.1f} MB", f"{cpu_s:.0f} s"
                yield [str(day + 1), str(sent), *figures]


def day_of(site: Site, day: int, passers: int) -> list[str]:
    """The site's uplinks, and a few each from radios that are never heard again."""
    log, rng = site.log(day), np.random.default_rng(day)
    rows = list(zip(log["time"], log["claimed"], log["cfo_hz"], strict=True))
    for number in range(day * passers, (day + 1) * passers):
        time, cfo_hz = rng.uniform(log["time"][0], log["time"][-1] - 600), rng.normal(0, 6000)
        identity = f"{0x48000000 + number:08X}"
        rows += [(time + 60 * k, identity, rng.normal(cfo_hz, 5)) for k in range(PASSER_BURSTS)]
    return [f"{iso_time(time)},{claimed},{hz:.0f}\n" for time, claimed, hz in sorted(rows)]


def wait_for_lines(path: Path, count: int, process: subprocess.Popen) -> None:
    """Until the table holds its header and `count` verdicts."""
    while len(re.findall(rb"(?m)^(?!ALERT|NOTE).", path.read_bytes())) <= count:
        try:
            raise subprocess.CalledProcessError(process.wait(2), process.args)
        except subprocess.TimeoutExpired:
            continue


def usage(pid: int) -> tuple[float, float]:
    """Resident megabytes and CPU seconds, from Linux's /proc."""
    kilobytes = re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]
    ticks = Path(f"/proc/{pid}/stat").read_text().split()[13:15]
    return int(kilobytes) / 1024, sum(map(int, ticks)) / 100


if __name__ == "__main__":
    main()
