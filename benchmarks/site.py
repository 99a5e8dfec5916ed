"""Simulated sites: an outdoor LoRaWAN with clones, small fleets, and learning from nothing.

python -m benchmarks.site [--seeds N] [--fleets N] [--aircraft N] [outdoor] [small] [learn] [sky]
"""

import argparse
import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.common import print_table, temporary_gallery
from radioprint import Alert, Verdicts, watch
from radioprint.recordings import write_sigmf
from radioprint.simulate import Fleet, Site, Sky, simulate, transmitter_class

Row = list[object]
CLONES = {"spoofers": 3, "copiers": 3}


def outdoor_site(seed: int, **options: float) -> Site:
    radio = transmitter_class("lora")(snr_db=(4, 22), payload_bytes=12)
    return Site(Fleet(radio, seed), **CLONES, **options)


def heard_as_iq(site: Site) -> Verdicts:
    with temporary_gallery() as gallery:
        gallery.enroll([site.recording(0), site.recording(1)], signal="lora")
        return gallery.identify(site.recording(2))


def daily_logs(site: Site, folder: Path) -> list[Path]:
    scene = {"strangers": 0, "warm_up_ppm": site.warm_up_ppm, **CLONES}
    simulate(folder, signal="log", seed=site.fleet.seed, **scene)
    return sorted(folder.glob("*/day*.csv"))


def heard_as_log(site: Site) -> Verdicts:
    with temporary_gallery() as gallery:
        *earlier, last = daily_logs(site, gallery.path.parent)
        gallery.enroll(earlier, signal="log")
        return gallery.identify(last)


def site_shares(site: Site, verdicts: Verdicts) -> list[float]:
    """A burst that was skipped counts as neither named nor flagged."""
    truth = site.traffic(site.attack_day)
    assert len(verdicts) == len(truth)
    own, copied = truth.sender < site.devices, np.isin(truth.sender, site.copying)
    named, flagged = verdicts.device == site.names[truth.sender], verdicts.spoofed.astype(bool)
    misnamed = verdicts.device.astype(bool) & ~named
    caught = flagged[~own & ~copied], flagged[copied]
    return [each.mean() for each in (named[own], misnamed[own], flagged[own], *caught)]


def outdoor_rows(seeds: range) -> Iterator[Row]:
    """Two days are enrolled; on the third, six of the 18 nodes are cloned."""
    cases = {
        "Gateway log": (heard_as_log, {}),
        "Gateway log, warming up by 1 ppm": (heard_as_log, {"warm_up_ppm": 1.0}),
        "IQ": (heard_as_iq, {}),
    }
    for name, (heard, options) in cases.items():
        sites = [outdoor_site(seed, **options) for seed in seeds]
        shares = np.mean([site_shares(site, heard(site)) for site in sites], axis=0)
        yield [name, *(f"{share:.1%}" for share in shares)]


def small_fleet(fleet: Fleet, counts: Counter[str]) -> None:
    """Enroll 1 to 3 devices from 8 to 20 bursts of one day, and hear them on two later days."""
    rng = np.random.default_rng(fleet.seed)
    devices, bursts = int(rng.integers(1, 4)), int(rng.integers(8, 21))
    later = fleet.captures(range(devices), (1, 2), 10)
    with temporary_gallery() as gallery:
        gallery.enroll(fleet.captures(range(devices), [0], bursts), signal=fleet.transmitter.signal)
        verdicts = gallery.identify(later, claims="labels")
        posing = [replace(fleet.bursts(9, 1, 10, posing_as=0), label=fleet.name(0))]
        spoofs = gallery.identify(posing, claims="labels")
    counts.update(verdicts.status.tolist())
    counts["misnamed"] += (verdicts.device.astype(bool) & (verdicts.device != verdicts.label)).sum()
    counts["alarms"] += verdicts.spoofed.astype(bool).sum()
    counts["bursts"] += len(verdicts)
    counts["caught"] += spoofs.spoofed.astype(bool).mean()


def small_rows(fleets: int) -> Iterator[Row]:
    for signal in ("wifi", "adsb"):
        counts: Counter[str] = Counter()
        for seed in range(fleets):
            small_fleet(Fleet.of(signal, seed), counts)
        shares = [
            counts[k] / counts["bursts"] for k in ("unknown", "undecided", "misnamed", "alarms")
        ]
        yield [signal, *(f"{share:.1%}" for share in (*shares, counts["caught"] / fleets))]


def learning_alerts(source: Path, signal: str, gallery: Path) -> list[Alert]:
    """One run of ``watch --learn``, which goes on from the run before it."""
    history = gallery.with_suffix(".db")
    heard = watch(gallery, source, signal=signal, learn=True, history=history)
    return [each for each in heard if isinstance(each, Alert)]


def claimed(alerts: list[Alert], event: str) -> list[str]:
    return [each.claimed for each in alerts if each.event == event]


def learned_site(site: Site, signal: str) -> list[int]:
    """From no gallery, with a restart each day."""
    with temporary_gallery() as gallery:
        folder, radio = gallery.path.parent, site.fleet.transmitter
        if signal == "log":
            days, identities = daily_logs(site, folder), site.names
        else:
            days = (write_sigmf(folder / f"day{day}", site.recording(day)) for day in range(3))
            identities = [radio.dev_addr(site.fleet.address(each)) for each in site.senders]
        first, second, attacked = (learning_alerts(day, signal, gallery.path) for day in days)
    cloned = {identities[site.identity(each)] for each in site.senders[site.devices :]}
    reported, quiet = set(claimed(attacked, "spoof")), first + second
    counts = (
        claimed(quiet, "learned"),
        claimed(quiet, "spoof"),
        reported & cloned,
        reported - cloned,
    )
    return list(map(len, counts))


def learn_rows(seeds: range) -> Iterator[Row]:
    for name, signal in {"Gateway log": "log", "IQ": "lora"}.items():
        counts = np.sum([learned_site(outdoor_site(seed), signal) for seed in seeds], axis=0)
        learned, quiet, cloned, others = counts.tolist()
        yield [
            name,
            f"{learned} of {18 * len(seeds)}",
            quiet,
            f"{cloned} of {6 * len(seeds)}",
            others,
        ]


def sky_rows(aircraft: int) -> Iterator[Row]:
    """One day at an RTL-SDR's rate, in which one aircraft in thirty gets an impostor."""
    fleet = Fleet(transmitter_class("adsb")(sample_rate_hz=2.4e6))
    sky = Sky(fleet, aircraft, spoofers=aircraft // 30, attack_day=0)
    with temporary_gallery() as gallery:
        day = write_sigmf(gallery.path.with_name("sky"), sky.recording(0))
        alerts = learning_alerts(day, "adsb", gallery.path)
    victims, learned = set(sky.names[: sky.spoofers]), set(claimed(alerts, "learned"))
    spoofs = claimed(alerts, "spoof")
    false = sum(each not in victims for each in spoofs)
    yield [aircraft, len(learned), false, f"{len(victims & set(spoofs))} of {len(victims)}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3, help="sites for each row")
    parser.add_argument("--fleets", type=int, default=100, help="small fleets for each signal")
    parser.add_argument("--aircraft", type=int, default=3000)
    parser.add_argument("tables", nargs="*")
    given = parser.parse_args()
    logging.disable(logging.WARNING)
    outdoor = "Named", "Misnamed", "False alarms", "Spoofers flagged", "Copiers flagged"
    small = "Turned away", "Undecided", "Misnamed", "False alarms", "Spoofs flagged"
    learn = "Learned", "Alerts in two quiet days", "Cloned nodes reported", "Other nodes reported"
    sky = "Simulated aircraft", "Learned", "False alerts", "Impostors reported"
    tables = {
        "outdoor": (("Simulated site", *outdoor), outdoor_rows(range(given.seeds))),
        "small": (("Simulated small fleets", *small), small_rows(given.fleets)),
        "learn": (("Simulated site, learned", *learn), learn_rows(range(given.seeds))),
        "sky": (sky, sky_rows(given.aircraft)),
    }
    for name in given.tables or tables:
        print_table(*tables[name])


if __name__ == "__main__":
    main()
