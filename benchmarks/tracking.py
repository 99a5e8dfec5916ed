"""Real radios over time: a gateway's weeks, a running receiver, a copier, a dirty enrollment.

python -m benchmarks.tracking DATA, the folder that holds lora-lyon and lora-heltec
"""

import csv
import itertools
import logging
import shutil
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.common import print_table, temporary_gallery
from radioprint import Alert, Gallery, Verdicts
from radioprint.identification import Identifier
from radioprint.signals import Bursts
from radioprint.table import text_column

NODES = np.array(["node-1", "node-2", "node-3", "node-4"], object)
BOARDS = {"signal": "lora", "rate": "250k"}
ONE_PPM_HZ = 907.0
BASELINES = {"Nearest enrolled offset": (0, 0), "Running means, told each true sender": (0.3, 0.4)}


def measured(gallery: Gallery, source: Path, **options: str) -> Bursts:
    return Bursts.join(list(gallery.measure(source, **options)))


def decided(gallery: Gallery, bursts: Bursts, **options: object) -> tuple[Verdicts, list[Alert]]:
    step = Identifier(gallery.contents, alerts=True, **options).feed(bursts)
    return step.singles, [each for each in step.outputs if isinstance(each, Alert)]


def lyon(gallery: Gallery, packets: Path) -> Bursts:
    """Enroll nodes 1 to 4 from the first two days, and return their later packets."""
    with packets.open() as file:
        header, *rows = csv.reader(file)
    rows = [row for row in rows if row[1] in NODES]
    times = np.array([row[0].rstrip("Z") for row in rows], "datetime64[s]")
    cut = np.searchsorted(times, times[0] + np.timedelta64(2, "D"))
    earlier, later = (gallery.path.with_name(name) for name in ("earlier.csv", "later.csv"))
    for path, part in ((earlier, rows[:cut]), (later, rows[cut:])):
        with path.open("w", newline="") as file:
            csv.writer(file).writerows([header, *part])
    gallery.enroll(earlier, signal="log")
    return measured(gallery, later)


def swapped_shares(gallery: Gallery, later: Bursts) -> np.ndarray:
    """Accuracy, named, misnamed, caught and false alarms, as means over the nodes.

    One packet in fifty bears another node's identity.
    """
    rng, sender = np.random.default_rng(0), later.claimed
    swapped = rng.random(len(later)) < 0.02
    step = swapped * rng.integers(1, len(NODES), len(later))
    claimed = NODES[(np.searchsorted(NODES, sender) + step) % len(NODES)]
    verdicts = decided(gallery, replace(later, claimed=claimed))[0]
    named, flagged = verdicts.device == sender, verdicts.spoofed.astype(bool)
    cases = (
        (verdicts.nearest == sender, True),
        (named, ~swapped),
        (verdicts.device.astype(bool) & ~named, True),
        (flagged, swapped),
        (flagged, ~swapped),
    )
    shares = [[hit[among & (sender == node)].mean() for hit, among in cases] for node in NODES]
    return np.mean(shares, axis=0)


def baseline_accuracy(
    gallery: Gallery, later: Bursts, own_gain: float, shared_gain: float
) -> float:
    """Of the nearest offset, where running means follow each node and what they share."""
    earlier = measured(gallery, gallery.path.with_name("earlier.csv"))
    means = np.array([np.median(earlier.features[earlier.claimed == node, 0]) for node in NODES])
    sender, right = np.searchsorted(NODES, later.claimed), []
    for offset, own in zip(later.features[:, 0], sender, strict=True):
        right.append(np.abs(offset - means).argmin() == own)
        miss = np.clip(offset - means[own], -30, 30)  # a few offsets are wild
        means += shared_gain * miss
        means[own] += own_gain * miss
    return np.mean(np.bincount(sender, right) / np.bincount(sender))


def on_air(bursts: Bursts, seconds: np.ndarray, shift_hz: np.ndarray | float = 0.0) -> Bursts:
    """The bursts as one stream, sent at these times and with their carriers shifted."""
    features, stream = bursts.features.copy(), text_column(len(bursts), "air")
    features[:, 0] += shift_hz
    timed = replace(bursts, features=features).with_origin(
        time=1.8e9 + seconds, elapsed_s=seconds, file=stream, capture=stream
    )
    return timed[np.argsort(seconds, kind="stable")]


def untimed(bursts: Bursts) -> Bursts:
    """Bursts of unknown time are held to the enrollment alone."""
    return bursts.with_origin(elapsed_s=np.full(len(bursts), np.nan))


def sharing(air: Bursts, ppm: float) -> Bursts:
    """The boards taking turns for 20 minutes, while the receiver runs off by `ppm`."""
    seconds = np.zeros(len(air))
    for turn, board in enumerate(np.unique(air.origin.label)):
        own = air.origin.label == board
        seconds[own] = (np.arange(own.sum()) + turn / 6) * 1200 / own.sum()
    return on_air(air, seconds, ppm * ONE_PPM_HZ * seconds / 1200)


def named_shares(verdicts: Verdicts) -> tuple[float, float]:
    named = verdicts.device == verdicts.label
    return named.mean(), np.mean(verdicts.device.astype(bool) & ~named)


def copier_shares(gallery: Gallery, air: Bursts, every: int) -> np.ndarray:
    """Caught, false alarms and alerts, over all pairs of boards.

    After 30 of the victim's packets another board joins, tuned to the victim's enrolled offset.
    """
    model, shares = gallery.model, []
    for victim, copier in itertools.permutations(gallery.devices, 2):
        own, other = air[air.origin.label == victim], air[air.origin.label == copier][30::every]
        shift = model.scorer.oscillators.offset[model.numbers[victim]] - other.features[:, 0].mean()
        seconds = np.append(np.arange(len(own)), 30.5 + every * np.arange(len(other)))
        shifts = np.repeat([0, shift], [len(own), len(other)])
        bursts = on_air(Bursts.join([own, other]), seconds, shifts)
        verdicts, alerts = decided(gallery, bursts, claim=victim)
        flagged, copied = verdicts.spoofed.astype(bool), verdicts.label == copier
        alerted = any(each.event == "spoof" for each in alerts)
        shares.append([flagged[copied].mean(), flagged[~copied].mean(), alerted])
    return np.mean(shares, axis=0)


def enroll_dirty(gallery: Gallery, wired: Path) -> None:
    """Enroll captures in which every tenth packet is another board's."""
    dirty = shutil.copytree(wired, gallery.path.with_name("dirty"), copy_function=shutil.copyfile)
    rng, packets = np.random.default_rng(0), sorted(wired.glob("*/*.cfile"))
    for packet in packets[::10]:
        other = rng.choice([each for each in packets if each.parent != packet.parent])
        shutil.copyfile(other, dirty / packet.relative_to(wired))
    gallery.enroll(dirty, **BOARDS)


def percent(*shares: float) -> list[str]:
    return [f"{share:.1%}" for share in shares]


def board_rows(gallery: Gallery, air: Bursts, wired: Path) -> Iterator[list[str]]:
    cases = {
        "Taking turns": sharing(air, 0),
        "The receiver running off by 1 ppm": sharing(air, 1),
        "The same without tracks": untimed(sharing(air, 1)),
    }
    for name, bursts in cases.items():
        yield [name, *percent(*named_shares(decided(gallery, bursts)[0]))]
    with temporary_gallery() as dirty:
        enroll_dirty(dirty, wired)
        verdicts = dirty.identify(wired.with_name("air"), rate=BOARDS["rate"])
    yield ["A tenth of each enrollment foreign", *percent(*named_shares(verdicts))]


def main(data: Path) -> None:
    logging.disable(logging.WARNING)
    with temporary_gallery() as gallery:
        later = lyon(gallery, data / "lora-lyon" / "packets.csv")
        cases = {"radioprint": later, "The same without tracks": untimed(later)}
        rows = [[name, *percent(*swapped_shares(gallery, each))] for name, each in cases.items()]
        for name, gains in BASELINES.items():
            rows.append([name, *percent(baseline_accuracy(gallery, later, *gains)), *"----"])
        print_table(("Real Lyon", "Accuracy", "Named", "Misnamed", "Caught", "False alarms"), rows)
        print("Alerts with no identity swapped:", len(decided(gallery, later)[1]), end="\n\n")
    with temporary_gallery() as gallery:
        wired = data / "lora-heltec" / "wired"
        gallery.enroll(wired, **BOARDS)
        air = measured(gallery, wired.with_name("air"), rate=BOARDS["rate"])
        print_table(("Real boards", "Named", "Misnamed"), board_rows(gallery, air, wired))
        print_table(
            ("Victim's packets to each of the copier's", "Caught", "False alarms", "Alerted"),
            ([every, *percent(*copier_shares(gallery, air, every))] for every in (5, 2, 1)),
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
