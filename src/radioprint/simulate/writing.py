"""`simulate`: a scene as labelled SigMF or a log, laid out for enrolling and identifying."""

import csv
import os
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

from radioprint import progress
from radioprint.errors import InputError
from radioprint.recordings import write_sigmf
from radioprint.signals import Tuning, front_end_class, own_options
from radioprint.simulate.fleet import Fleet
from radioprint.simulate.scenes import Captures
from radioprint.simulate.site import Site, Sky
from radioprint.simulate.transmitter import Transmitter, transmitter_class
from radioprint.text import file_stem, iso_time
from radioprint.units import Hertz, format_hertz, parse_hertz

MOST_SAMPLES_A_CAPTURE = 1 << 24
MOST_SAMPLES_A_DAY = 1 << 27
MOST_BURSTS_A_DAY = 250_000
_MOST_OVERSAMPLING = 64  # times the signal's default rate
_OUTDOOR_LORA_SNR_DB = (4.0, 22.0)


@dataclass(frozen=True)
class Simulation:
    """Where `simulate` put its recordings, and who is in them."""

    enroll: Path
    """The known devices on every day but the last."""
    identify: Path
    """The last day, which also holds the strangers and the attackers."""
    devices: list[str]
    strangers: list[str]
    recordings: int
    victims: dict[str, str]
    """For each attacker, the device whose identity it sends."""


def simulate(
    out: str | os.PathLike[str],
    *,
    signal: str = "lora",
    scene: str | None = None,
    devices: int | None = None,
    strangers: int = 2,
    spoofers: int = 0,
    copiers: int = 0,
    days: int = 3,
    drift: float = 1.0,
    seed: int = 0,
    rate: Hertz | None = None,
    frequency: Hertz | None = None,
    **options: Any,
) -> Simulation:
    """Write the recordings of a `scene`: ``captures`` of one radio each, a ``site`` or a ``sky``.

    `options` set fields of the scene (`Captures`, `Site`, `Sky`) or of the signal's `Transmitter`,
    such as ``bursts=20`` or ``snr_db=(10, 20)``. The signal ``log`` is a LoRa gateway's CSV.
    """
    scene = scene or ("site" if signal == "log" else "captures")
    kind, chosen, own = _scene_options(scene, signal, options | {"devices": devices})
    if min(strangers, spoofers, copiers, seed) < 0 or days < 2:
        raise InputError("simulate at least 2 days, with no negative count or seed")
    if not 0 <= drift <= 1000:
        raise InputError(f"the drift {drift} is out of range; give 0 to 1000")
    if kind is Site and signal in ("lora", "log"):
        own.setdefault("snr_db", _OUTDOOR_LORA_SNR_DB)
    model = _transmitter("lora" if signal == "log" else signal, rate, frequency, own)
    fleet = Fleet(model, seed=seed, drift=drift)
    chosen |= {"strangers": strangers, "spoofers": spoofers, "copiers": copiers}
    staged = kind(fleet, attack_day=days - 1, **chosen)

    enroll, identify = Path(out, "enroll"), Path(out, "identify")
    for folder in (enroll, identify):
        if folder.exists():
            raise InputError(f"{folder} already exists; choose another folder, or remove it")
    folders = [enroll] * (days - 1) + [identify]
    if isinstance(staged, Site):
        written = _write_days(staged, folders, as_log=signal == "log")
    else:
        written = _write_captures(staged, folders)
    names = staged.names.tolist()
    known, honest = staged.devices, staged.devices + strangers
    victims = {names[each]: names[staged.identity(each)] for each in staged.senders[honest:]}
    return Simulation(enroll, identify, names[:known], names[known:honest], written, victims)


def _scene_options(
    scene: str, signal: str, options: dict[str, Any]
) -> tuple[type[Captures | Site], dict[str, Any], dict[str, Any]]:
    """The scene's class, the options that are its own, and the rest."""
    scenes: dict[str, type[Captures | Site]] = {"captures": Captures, "site": Site, "sky": Sky}
    if scene not in scenes or (signal, scene) == ("log", "captures"):
        raise InputError(f"cannot simulate {signal} as {scene!r}; choose site, sky or captures")
    owned = {name: {field.name for field in fields(kind)} for name, kind in scenes.items()}
    given = {name: value for name, value in options.items() if value is not None}
    chosen = {name: given.pop(name) for name in owned[scene] & set(given)}
    for name in given:
        if others := [other for other in scenes if name in owned[other]]:
            raise InputError(f"{name} does not apply to {scene}; pass --scene {others[0]}")
    return scenes[scene], chosen, given


def _write_captures(scene: Captures, folders: list[Path]) -> int:
    fleet = scene.fleet
    most = MOST_SAMPLES_A_CAPTURE // fleet.bursts(0, 0, 1).samples.shape[1]
    if scene.bursts > most:
        raise InputError(
            f"{scene.bursts} bursts are past the limit of {MOST_SAMPLES_A_CAPTURE:,} samples a "
            f"recording; ask for at most {most}, or for more days"
        )
    captures = [
        (sender, day, receiver)
        for day in range(len(folders))
        for sender in scene.present(day)
        for receiver in range(scene.receivers)
    ]
    for sender, day, receiver in progress.track(captures, "Simulating", len(captures)):
        heard = scene.recording(sender, day, receiver)
        truth = {
            "signal": fleet.transmitter.signal,
            "stranger": sender >= scene.devices,
            "flaws": scene.attacking_fleet.flaws(sender),
        }
        folder = folders[day] / file_stem(fleet.name(sender))
        write_sigmf(folder / f"{heard.day}-{heard.receiver}", heard, truth)
    return len(captures)


def _write_days(site: Site, folders: list[Path], *, as_log: bool) -> int:
    samples = 1 if as_log else site.fleet.bursts(0, 0, 1).samples.shape[1]
    most = min(MOST_BURSTS_A_DAY, MOST_SAMPLES_A_DAY // samples)
    if len(site.senders) * site.active_s / site.interval_s > most:
        raise InputError(
            f"that is past the limit of {most:,} bursts a day; ask for fewer devices, or a longer "
            "--interval"
        )
    if site.interval_s > site.active_s / 2:
        raise InputError(f"radios would go unheard; give an --interval up to {site.active_s / 2:g}")
    for day, folder in progress.track(list(enumerate(folders)), "Simulating", len(folders)):
        (_write_log if as_log else _write_dated)(site, day, folder / f"day{day:02d}")
    return len(folders)


def _write_dated(site: Site, day: int, stem: Path) -> None:
    truth = [{"sender": name} for name in site.names[site.traffic(day).sender]]
    write_sigmf(stem, site.recording(day), truth)


def _write_log(site: Site, day: int, stem: Path) -> None:
    log = site.log(day)
    columns = {name: each.tolist() for name, each in log.items()} | {"time": iso_time(log["time"])}
    stem.parent.mkdir(parents=True, exist_ok=True)
    with stem.with_suffix(".csv").open("x", newline="") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])


def _transmitter(
    signal: str, rate: Hertz | None, frequency: Hertz | None, options: dict[str, Any]
) -> Transmitter:
    kind = transmitter_class(signal)
    tuning = {
        "sample_rate_hz": parse_hertz(rate, "the sample rate"),
        "frequency_hz": parse_hertz(frequency, "the frequency"),
    }
    usual, model = (kind(**own_options(kind, given, signal)) for given in ({}, tuning | options))
    fastest_hz = _MOST_OVERSAMPLING * usual.sample_rate_hz
    if model.sample_rate_hz > fastest_hz:
        raise InputError(f"{signal} is simulated at up to {format_hertz(fastest_hz, 'S/s')}")
    _require_measurable(model)
    return model


def _require_measurable(model: Transmitter) -> None:
    """Let the signal's front end refuse what `enroll` would refuse afterwards."""
    kind, settings = front_end_class(model.signal), asdict(model)
    tuning = Tuning(settings.pop("sample_rate_hz"), settings.pop("frequency_hz"))
    shared = {field.name: settings[field.name] for field in fields(kind) if field.name in settings}
    kind.suited_to([], tuning, **shared)
