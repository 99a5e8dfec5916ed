"""The main job on six real LoRa boards, with its ablation; and the same on simulated drift.

python -m benchmarks.real_lora WIRED AIR
python -m benchmarks.real_lora
"""

import sys
from collections.abc import Iterator
from statistics import fmean

import radioprint
from benchmarks.common import OUTCOME_HEADER, outcome_cells, print_table, temporary_gallery
from radioprint.evaluation.assessment import Assessment, Trial
from radioprint.signals import Bursts
from radioprint.simulate import Fleet

DEVICES, STRANGERS, BURSTS, FLEETS = 20, 20, 12, 3


def real(wired: str, air: str) -> None:
    result = radioprint.evaluate([wired, air], signal="lora", rate="250k")
    rows = [["All six enrolled", *outcome_cells(result.everyone.outcome())]]
    for fold in result.folds:
        (stranger,) = set(result.everyone.model.names) - set(fold.model.names)
        rows.append([f"{stranger} as the stranger", *outcome_cells(fold.outcome())])
    print_table(
        ("Real", *OUTCOME_HEADER), [*rows, ["As evaluate reports", *outcome_cells(result.summary)]]
    )
    parts = Trial(result.everyone, result.folds).ablation()
    print_table(
        ("Evidence", *OUTCOME_HEADER[:2]),
        ([name, *outcome_cells(shares)[:2]] for name, shares in parts.items()),
    )


def drift_rows() -> Iterator[list[object]]:
    for name, drift in {"Usual (crystal 0.02 ppm)": 1, "A tenth": 0.1, "Ten times": 10}.items():
        for days in (3, 1):
            runs = [later_days(Fleet.of("lora", seed, drift), days) for seed in range(FLEETS)]
            means = {share: fmean(run[share] for run in runs) for share in runs[0]}
            yield [name, days, *outcome_cells(means), f"{min(run['named'] for run in runs):.1%}"]


def later_days(fleet: Fleet, days_enrolled: int) -> dict[str, float]:
    with temporary_gallery() as gallery:
        gallery.enroll(fleet.captures(range(DEVICES), range(days_enrolled), BURSTS), signal="lora")
        later = fleet.captures(range(DEVICES + STRANGERS), range(3, 8), 2)
        # The packets state their senders, and the table is about the hardware alone.
        bursts = Bursts.join(list(gallery.measure(later)))
        return Assessment(gallery.contents, [], bursts).anonymous().outcome()


if __name__ == "__main__":
    if sys.argv[1:]:
        real(*sys.argv[1:])
    else:
        header = "Simulated drift", "Days enrolled", *OUTCOME_HEADER, "Named, worst"
        print_table(header, drift_rows())
