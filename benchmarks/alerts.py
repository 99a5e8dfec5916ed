"""False alerts, time to an alert, and drift warnings, on fleets with drift.

Each simulated one enrolls three days and watches later ones, with all senders' bursts interleaved.
"""

import argparse
import shutil
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.common import print_table, temporary_gallery
from radioprint import Alert, Gallery
from radioprint.identification import Identifier
from radioprint.recordings import Source
from radioprint.signals import Bursts
from radioprint.simulate import Fleet
from radioprint.table import rows_by_text, text_column

ENROLLED_DAYS = 3
INTRUDER_BURSTS = 20
PROMPT_BURSTS = 10
WATCHED_S = 3600
"""How long a day's bursts take."""
MONTH_DAYS = 30
DRIFTS_IN_A_MONTH = 20
"""How far a drifting device's carrier moves, in standard deviations of one day's drift."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--signals", nargs="*", default=["lora", "adsb", "wifi"])
    parser.add_argument("--devices", type=int, default=40)
    parser.add_argument("--bursts", type=int, default=INTRUDER_BURSTS, help="a device and day")
    parser.add_argument("--days", type=int, default=5, help="watched for false alerts")
    parser.add_argument("--intruders", type=int, default=20)
    parser.add_argument("--drifters", type=int, default=6)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--lora", type=Path, help="the real set's folder, holding wired and air")
    options = parser.parse_args()
    if options.lora:
        header = ("Board left out (real)", "Its bursts before the alert", "Other alerts")
        print_table(header, real_boards(options.lora))
    header = (
        "Signal (simulated)",
        "False stranger or spoof alerts, day by day",
        "Drift warnings, day by day",
        f"Strangers flagged within {PROMPT_BURSTS} bursts",
        f"Spoofers flagged within {PROMPT_BURSTS} bursts",
        "Drifters warned of before they are lost",
    )
    print_table(header, (measure(signal, options) for signal in options.signals))


def measure(signal: str, options: argparse.Namespace) -> list[str]:
    fleet, devices = Fleet.of(signal, options.seed), range(options.devices)
    rng = np.random.default_rng(options.seed)
    with temporary_gallery() as gallery:
        gallery.enroll(fleet.captures(devices, range(ENROLLED_DAYS), 30), signal=signal)
        false_alerts, warnings = [], []
        for day in range(ENROLLED_DAYS, ENROLLED_DAYS + options.days):
            genuine = heard(gallery, fleet.captures(devices, [day], options.bursts))
            events = Counter(each.event for each in watched(gallery, mixed([genuine], rng)))
            false_alerts.append(events["stranger"] + events["spoof"])
            warnings.append(events["drift"])
        numbers = range(options.devices, options.devices + options.intruders)
        intrusions = [
            [intrusion(gallery, fleet, genuine, day, each, posing, rng) for each in numbers]
            for posing in (False, True)
        ]
        drifters = [month(gallery, fleet, each, rng) for each in devices[: options.drifters]]
    lost = [(warned, lost) for warned, lost in drifters if lost < MONTH_DAYS]
    return [
        signal,
        " ".join(map(str, false_alerts)),
        " ".join(map(str, warnings)),
        *(describe_delays(np.array(delays)) for delays in intrusions),
        f"{sum(warned < day for warned, day in lost)} of {len(lost)}; "
        f"{sum(warned == day for warned, day in lost)} more on that day",
    ]


def real_boards(folder: Path) -> Iterator[list[str]]:
    """Enroll the cabled recordings, and watch the later ones with each board in turn removed."""
    with temporary_gallery() as whole:
        whole.enroll(folder / "wired", signal="lora", rate="250k")
        bursts = mixed([heard(whole, folder / "air")], np.random.default_rng(0))
        for board in ["none", *whole.devices]:
            gallery = Gallery.open(shutil.copy(whole.path, whole.path.with_stem("without")))
            if board != "none":
                gallery.remove(board)
            alerts, labels = watched(gallery, bursts), bursts.origin.label
            others = [f"{a.event} ({labels[a.start]})" for a in alerts if labels[a.start] != board]
            sent = "-" if board == "none" else f"{delay(alerts, labels == board):g}"
            yield [board, sent, ", ".join(others) or "none"]


def intrusion(
    gallery: Gallery,
    fleet: Fleet,
    genuine: Bursts,
    day: int,
    number: int,
    posing: bool,
    rng: np.random.Generator,
) -> float:
    """How many bursts one intruder sends before its alert, among those of all the devices.

    On a signal without addresses, a spoofer takes turns with its victim under `--claim`.
    """
    victim, claim = number % len(gallery.devices) if posing else None, None
    own = heard(gallery, fleet.bursts(number, day, INTRUDER_BURSTS, posing_as=victim))
    if victim is not None and not gallery.model.identities:
        claim = fleet.name(victim)
        genuine = genuine[genuine.origin.label == claim]
    bursts = mixed([own, genuine], rng)
    return delay(watched(gallery, bursts, claim), bursts.origin.label == fleet.name(number))


def delay(alerts: list[Alert], its_own: np.ndarray) -> float:
    rows = (each.start for each in alerts if its_own[each.start] and each.event != "drift")
    return next((its_own[: row + 1].sum() for row in rows), np.inf)


def month(
    gallery: Gallery, fleet: Fleet, device: int, rng: np.random.Generator
) -> tuple[float, float]:
    """The day of a drifting device's warning, and the first on which most of its bursts fail."""
    step_ppm = (
        (-1) ** device * DRIFTS_IN_A_MONTH * fleet.transmitter.flaws["cfo_ppm"].drift / MONTH_DAYS
    )
    identifier = Identifier(gallery.contents, alerts=True)
    name, warned = fleet.name(device), np.inf
    for day in range(MONTH_DAYS):
        cfo_ppm = fleet.flaws(device)["cfo_ppm"] + day * step_ppm
        aged = replace(fleet, overrides={device: {"cfo_ppm": cfo_ppm}})
        bursts = heard(gallery, aged.bursts(device, ENROLLED_DAYS + day, 30))
        verdicts = identifier.feed(mixed([bursts], rng)).singles
        if name in identifier.drifting:
            warned = min(warned, day)
        if np.mean(verdicts.device == name) < 0.5:
            return warned, day
    return warned, np.inf


def heard(gallery: Gallery, source: Source) -> Bursts:
    return Bursts.join(list(gallery.measure(source)))


def mixed(parts: list[Bursts], rng: np.random.Generator) -> Bursts:
    """One stream, whose `start` counts its rows. Each sender keeps its order and so its warm-up."""
    bursts = Bursts.join(parts)
    elapsed_s, origin = WATCHED_S * rng.random(len(bursts)), bursts.origin
    for own in rows_by_text(origin.label):
        elapsed_s[own] = np.sort(elapsed_s[own])
    time, file = origin.time.min() + elapsed_s, text_column(len(bursts), "air")
    ordered = bursts.with_origin(file=file, time=time, elapsed_s=elapsed_s)[elapsed_s.argsort()]
    return replace(ordered, start=np.arange(len(ordered)))


def watched(gallery: Gallery, bursts: Bursts, claim: str | None = None) -> list[Alert]:
    outputs = Identifier(gallery.contents, claim=claim, alerts=True).feed(bursts).outputs
    return [each for each in outputs if isinstance(each, Alert)]


def describe_delays(delays: np.ndarray) -> str:
    prompt = np.count_nonzero(delays <= PROMPT_BURSTS)
    return f"{prompt} of {len(delays)}; median {np.median(delays):g} bursts"


if __name__ == "__main__":
    main()
