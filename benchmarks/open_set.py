"""The measured tables of the open-set study, on the real LoRa set and on simulated Wi-Fi."""

import argparse
from pathlib import Path

from benchmarks.common import print_table
from radioprint.evaluation import percent
from radioprint.studies.open_set.settings import Settings
from radioprint.studies.open_set.study import run_open_set
from radioprint.studies.runner import Runner

METRICS = ("ccr", "auroc", "oscr")
LORA = {"signal": "lora", "bursts": 800}
RUNS = {
    "lora": ("LoRa, raw IQ", LORA),
    "lora-fe": ("LoRa, front end", LORA | {"front_end": True}),
    "wifi": ("Wi-Fi, raw IQ", {}),
    "wifi-fe": ("Wi-Fi, front end", {"front_end": True}),
    "wifi-random": ("Wi-Fi, raw IQ, random split", {"split": "random"}),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lora", type=Path, help="holds the folders wired and air")
    parser.add_argument("--out", type=Path, required=True, help="the studies resume from here")
    options = parser.parse_args()
    rows = {}
    for name, (_, choices) in RUNS.items():
        data = [options.lora / "wired", options.lora / "air"] if "signal" in choices else []
        runner, settings = Runner(options.out / name), Settings(quick=True, **choices)
        rows[name] = run_open_set(runner, settings, data, rate="250k")["rows"]
    print_tables(rows)


def print_tables(rows: dict[str, list[dict]]) -> None:
    errors = [[RUNS[name][0], *_errors(each)] for name, each in rows.items()]
    print_table(["Run", "radioprint's error", "Best other method", "Its error"], errors)
    for signal in ("lora", "wifi"):
        runs = [name for name in rows if name.startswith(signal)]
        lines = [
            [same[0]["method"], *(" / ".join(percent(row[m]) for m in METRICS) for row in same)]
            for same in zip(*(rows[name] for name in runs), strict=True)
        ]
        print_table(["Method", *(RUNS[name][0] for name in runs)], lines)


def _errors(rows: list[dict]) -> list[str]:
    *others, own = rows
    best = max(others, key=lambda row: row["oscr"])
    return [percent(1 - own["oscr"]), best["method"], percent(1 - best["oscr"])]


if __name__ == "__main__":
    main()
