"""False alerts, time to an alert, and drift warnings, on fleets with drift.

Each simulated one enrolls three days and watches later ones, with all senders' bursts interleaved.
"""

import argparse
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.common import print_table, temporary_gallery
from radioprint import Gallery, Recording, Verdicts
from radioprint.live import Alert
from radioprint.live.alerts import Monitor
from radioprint.simulate import Fleet, transmitter_class

ENROLLED_DAYS = 3
INTRUDER_BURSTS = 20
PROMPT_BURSTS = 10
MONTH_DAYS = 30
DRIFTS_IN_A_MONTH = 20
"""How far a drifting device's carrier moves, in standard deviations of one day's drift."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--signals", nargs="*", default=["lora", "adsb", "wifi"])
    parser.add_argument("--devices", type=int, default=100)
    parser.add_argument("--bursts", type=int, default=100, help="a device and day")
    parser.add_argument("--days", type=int, default=10, help="watched for false alerts")
    parser.add_argument("--intruders", type=int, default=40)
    parser.add_argument("--drifters", type=int, default=20)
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
    fleet = Fleet(transmitter_class(signal)(), seed=options.seed)
    devices, rng = range(options.devices), np.random.default_rng(options.seed)
    with temporary_gallery() as gallery:
        gallery.enroll(fleet.captures(devices, range(ENROLLED_DAYS), 50), signal=signal)
        false_alerts, warnings = [], []
        for day in range(ENROLLED_DAYS, ENROLLED_DAYS + options.days):
            genuine = heard(gallery, (fleet.bursts(each, day, options.bursts) for each in devices))
            events = Counter(
                alert.event for alert in watched(gallery, mixed([genuine], rng)).values()
            )
            false_alerts.append(events["stranger"] + events["spoof"])
            warnings.append(events["drift"])
        numbers = range(options.devices, options.devices + options.intruders)
        intrusions = [
            [intrusion(gallery, fleet, genuine, day, each, posing, rng) for each in numbers]
            for posing in (False, True)
        ]
        drifters = [month(gallery, fleet, each) for each in devices[: options.drifters]]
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
    rng = np.random.default_rng(0)
    with temporary_gallery() as whole:
        whole.enroll(folder / "wired", signal="lora", rate="250k")
        for board in ["none", *whole.devices]:
            gallery = Gallery.open(shutil.copy(whole.path, whole.path.with_stem("without")))
            if board != "none":
                gallery.remove(board)
            verdicts = mixed([gallery.identify(folder / "air")], rng)
            alerts, delay = watched(gallery, verdicts), "-"
            if (row := first_alert(alerts, verdicts.label == board)) is not None:
                del alerts[row]
                delay = str(np.count_nonzero(verdicts.label[: row + 1] == board))
            others = [f"{alert.event} ({verdicts.label[row]})" for row, alert in alerts.items()]
            yield [board, delay, ", ".join(others) or "none"]


def intrusion(
    gallery: Gallery,
    fleet: Fleet,
    genuine: Verdicts,
    day: int,
    number: int,
    posing: bool,
    rng: np.random.Generator,
) -> float:
    """How many bursts one intruder sends before its alert, while every device sends as many.

    On a signal without addresses, a spoofer takes turns with its victim under `--claim`.
    """
    victim = number % len(gallery.devices) if posing else None
    bursts = fleet.bursts(number, day, INTRUDER_BURSTS, posing_as=victim)
    if victim is None or gallery.model.identities:
        count = INTRUDER_BURSTS * len(gallery.devices)
        parts = [gallery.identify(bursts), genuine[rng.permutation(len(genuine))[:count]]]
    else:
        both = [bursts, fleet.bursts(victim, day, INTRUDER_BURSTS)]
        parts = [gallery.identify(both, claim=fleet.name(victim))]
    verdicts = mixed(parts, rng)
    its_own = verdicts.label == fleet.name(number)
    row = first_alert(watched(gallery, verdicts), its_own)
    return np.inf if row is None else its_own[: row + 1].sum()


def first_alert(alerts: dict[int, Alert], its_own: np.ndarray) -> int | None:
    rows = (row for row, alert in alerts.items() if its_own[row] and alert.event != "drift")
    return next(rows, None)


def month(gallery: Gallery, fleet: Fleet, device: int) -> tuple[float, float]:
    """The day of a drifting device's warning, and the first on which most of its bursts fail."""
    step_ppm = (
        (-1) ** device * DRIFTS_IN_A_MONTH * fleet.transmitter.flaws["cfo_ppm"].drift / MONTH_DAYS
    )
    monitor = Monitor(gallery.model, gallery.state.method)
    name, warned = fleet.name(device), np.inf
    for day in range(MONTH_DAYS):
        cfo_ppm = fleet.flaws(device)["cfo_ppm"] + day * step_ppm
        aged = replace(fleet, overrides={device: {"cfo_ppm": cfo_ppm}})
        verdicts = gallery.identify(aged.bursts(device, ENROLLED_DAYS + day, 30))
        alerts = monitor.feed(verdicts).alerts.values()
        if any(alert.event == "drift" and alert.device == name for alert in alerts):
            warned = min(warned, day)
        if np.mean(verdicts.device == name) < 0.5:
            return warned, day
    return warned, np.inf


def heard(gallery: Gallery, recordings: Iterable[Recording]) -> Verdicts:
    return Verdicts.join([gallery.identify(recording) for recording in recordings])


def mixed(parts: list[Verdicts], rng: np.random.Generator) -> Verdicts:
    """Interleave the senders at random, keeping each one's own order and so its warming up."""
    verdicts = Verdicts.join(parts)
    moments = rng.random(len(verdicts))
    for label in set(verdicts.label):
        own = np.flatnonzero(verdicts.label == label)
        moments[own] = np.sort(moments[own])
    return verdicts[moments.argsort()]


def watched(gallery: Gallery, verdicts: Verdicts) -> dict[int, Alert]:
    return Monitor(gallery.model, gallery.state.method).feed(verdicts).alerts


def describe_delays(delays: np.ndarray) -> str:
    prompt = np.count_nonzero(delays <= PROMPT_BURSTS)
    return f"{prompt} of {len(delays)}; median {np.median(delays):g} bursts"


if __name__ == "__main__":
    main()
