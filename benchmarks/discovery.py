"""How well `discover` groups strangers, and how often `enroll` refuses a genuine capture.

python -m benchmarks.discovery [WIRED AIR]
"""

import shutil
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
from sklearn.metrics import adjusted_rand_score

import radioprint
from benchmarks.common import print_table, temporary_gallery
from radioprint import Gallery
from radioprint.gallery.admission import FALSE_REFUSAL
from radioprint.scoring import CONTRADICTED, Evidence
from radioprint.signals import Bursts
from radioprint.simulate import Fleet

KNOWN, STRANGERS, BURSTS, LATER_DAYS = 50, 10, 30, 10


def simulated_rows() -> Iterator[list[object]]:
    for signal in ("lora", "adsb", "wifi"):
        fleet = Fleet.of(signal, seed=33)
        with temporary_gallery() as gallery:
            gallery.enroll(fleet.captures(range(KNOWN), range(3), BURSTS), signal=signal)
            yield [signal, *grouping(gallery, fleet), refusals(gallery, fleet)]


def grouping(gallery: Gallery, fleet: Fleet) -> list[object]:
    """All devices' bursts in one array. A stranger's burst in no group counts as its own."""
    captures = fleet.captures(range(KNOWN + STRANGERS), [3], BURSTS)
    mixed = replace(captures[0], samples=np.vstack([each.samples for each in captures]), label=None)
    found = radioprint.discover(gallery, mixed)
    group = {row: number for number, each in enumerate(found) for _, row in each.members}
    rows = sorted({*group, *range(KNOWN * BURSTS, len(mixed.samples))})
    index = adjusted_rand_score([r // BURSTS for r in rows], [group.get(r, -1 - r) for r in rows])
    return [len(found), f"{index:.3f}"]


def refusals(gallery: Gallery, fleet: Fleet) -> str:
    """How many later captures fail the check that `enroll` makes of a known device's."""
    later = fleet.captures(range(KNOWN), range(4, 4 + LATER_DAYS), 10)
    batches = (Bursts.join(list(gallery.measure(each))) for each in later)
    evidence = map(gallery.contents.columns.evidence, batches)
    pools = Evidence.join([each.pooled(np.arange(len(each))[None]) for each in evidence])
    claimed = np.array([gallery.model.numbers[each.label] for each in later])
    scorer = gallery.model.scorer
    decisions = scorer.decide(pools, claimed)
    unfit = decisions.surprise > scorer.thresholds.surprise_at(FALSE_REFUSAL, pools.bursts)
    return f"{np.count_nonzero(unfit & (decisions.claim == CONTRADICTED))} of {len(pools)}"


def real_rows(wired: str, air: str) -> Iterator[list[object]]:
    recordings = radioprint.read(air)
    with temporary_gallery() as everyone, temporary_gallery() as four:
        everyone.enroll(wired, signal="lora", rate="250k")
        for pair in combinations(everyone.devices, 2):
            shutil.copy(everyone.path, four.path)
            four.remove(*pair)
            found = radioprint.discover(four, recordings)
            boards = [Counter(Path(file).parent.name for file, _ in each.members) for each in found]
            yield [", ".join(pair), "; ".join(str(dict(each)) for each in boards)]


if __name__ == "__main__":
    header = "Simulated", "Groups", "Adjusted Rand index", "Genuine captures refused"
    print_table(header, simulated_rows())
    if sys.argv[1:]:
        print_table(("Real: removed", "Groups"), real_rows(*sys.argv[1:]))
