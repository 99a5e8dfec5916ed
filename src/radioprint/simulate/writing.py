"""`simulate`: a fleet's recordings as labelled SigMF, laid out for enrolling and identifying."""

import os
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

from radioprint import progress
from radioprint.errors import InputError
from radioprint.recordings.sigmf_writer import write_sigmf
from radioprint.signals import Tuning, front_end_class
from radioprint.signals.settings import own_options
from radioprint.simulate.fleet import Fleet
from radioprint.simulate.transmitter import Transmitter, transmitter_class
from radioprint.text import file_stem
from radioprint.units import Hertz, format_hertz, parse_hertz

MOST_SAMPLES_A_CAPTURE = 1 << 24
_MOST_OVERSAMPLING = 64  # times the signal's default rate


@dataclass(frozen=True)
class Simulation:
    """Where `simulate` put its recordings, and who is in them."""

    enroll: Path
    """The known devices on every day but the last."""
    identify: Path
    """The known devices and the strangers on the last day."""
    devices: list[str]
    strangers: list[str]
    recordings: int


def simulate(
    out: str | os.PathLike[str],
    *,
    signal: str = "lora",
    devices: int = 8,
    strangers: int = 2,
    days: int = 3,
    receivers: int = 1,
    bursts: int = 50,
    drift: float = 1.0,
    continuous: bool = False,
    seed: int = 0,
    rate: Hertz | None = None,
    frequency: Hertz | None = None,
    **model_options: Any,
) -> Simulation:
    """Write one recording of `bursts` bursts for each device, day and receiver.

    Bursts lie back to back, each annotated, unless `continuous` asks for gaps and no annotations.
    `model_options` set fields of the signal's `Transmitter`, such as ``snr_db=(10, 20)``.
    """
    if min(devices, receivers, bursts) < 1 or min(strangers, seed) < 0 or days < 2:
        raise InputError("simulate at least 1 device, receiver and burst, over at least 2 days")
    if not 0 <= drift <= 1000:
        raise InputError(f"the drift {drift} is out of range; give 0 to 1000")
    model = _transmitter(signal, rate, frequency, model_options)
    fleet = Fleet(model, seed=seed, drift=drift)
    enroll, identify = Path(out, "enroll"), Path(out, "identify")
    _require_room(fleet, bursts, [enroll, identify])
    captures = [
        (device, day, receiver)
        for day in range(days)
        for device in range(devices + strangers * (day == days - 1))
        for receiver in range(receivers)
    ]
    for device, day, receiver in progress.track(captures, "Simulating", len(captures)):
        if continuous:
            heard = replace(fleet.air([device], day, bursts, receiver=receiver), annotations=())
        else:
            heard = fleet.bursts(device, day, bursts, receiver=receiver)
        folder = (identify if day == days - 1 else enroll) / file_stem(fleet.name(device))
        truth = {"signal": signal, "stranger": device >= devices, "flaws": fleet.flaws(device)}
        write_sigmf(folder / f"{heard.day}-{heard.receiver}", heard, truth)
    names = [fleet.name(device) for device in range(devices + strangers)]
    return Simulation(enroll, identify, names[:devices], names[devices:], len(captures))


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


def _require_room(fleet: Fleet, bursts: int, folders: list[Path]) -> None:
    for folder in folders:
        if folder.exists():
            raise InputError(f"{folder} already exists; choose another folder, or remove it")
    most = MOST_SAMPLES_A_CAPTURE // fleet.bursts(0, 0, 1).samples.shape[1]
    if bursts > most:
        raise InputError(
            f"{bursts} bursts are past the limit of {MOST_SAMPLES_A_CAPTURE:,} samples a "
            f"recording; ask for at most {most}, or for more days"
        )
