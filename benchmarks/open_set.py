"""The table of the open-set study, on the real LoRa boards and on simulated Wi-Fi."""

import argparse
from pathlib import Path

from benchmarks.common import print_table
from radioprint.studies import compare

RUNS = {
    "lora": {"signal": "lora", "rate": "250k", "bursts": 800},
    "wifi": {},
    "wifi-random": {"split": "random"},
}


def cells(row: dict) -> list[str]:
    return [
        f"{100 * row['ccr']:.1f}",
        f"{100 * row['oscr']:.1f}±{100 * row['oscr_std']:.1f}",
        f"{100 * row['train_ccr']:.0f}" if "train_ccr" in row else "-",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lora", type=Path, help="holds the folders wired and air")
    parser.add_argument("--out", type=Path, help="the studies resume from here")
    parser.add_argument("--runs", nargs="+", choices=RUNS, default=RUNS)
    parser.add_argument("--methods", nargs="+", default=(), help="all of them by default")
    options = parser.parse_args()
    for name in options.runs:
        data = [options.lora / "wired", options.lora / "air"] if name == "lora" else None
        out = options.out and options.out / name
        rows = compare(data, options.methods, out=out, quick=True, seeds=3, **RUNS[name])
        lines = [[row["method"], *cells(row)] for row in rows]
        print_table([name, "CCR", "OSCR", "Train CCR"], lines)


if __name__ == "__main__":
    main()
