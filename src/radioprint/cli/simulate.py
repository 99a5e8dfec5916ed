"""`radioprint simulate`."""

import shlex
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from radioprint.cli import options

if TYPE_CHECKING:
    from radioprint.signals import SignalOption


def _transmitter_options() -> Iterator[tuple[str, "SignalOption"]]:
    from radioprint.simulate import simulated_options

    return simulated_options()


@partial(options.of_signals, offered=_transmitter_options)
def simulate(
    out: Annotated[Path, Argument(metavar="DIR", help="The folder to write to.")],
    signal: Annotated[str, Option(help="lora, adsb, wifi, ble, generic or log.")] = "lora",
    scene: Annotated[
        str | None,
        Option(help="captures (each radio alone; the default), site (outdoors, dated) or sky."),
    ] = None,
    devices: Annotated[
        int | None, Option(help="Heard on every day. [default: 8; site 18; sky 100]")
    ] = None,
    strangers: Annotated[int, Option(min=0, help="Heard on the last day only.")] = 2,
    spoofers: Annotated[int, Option(min=0, help="Send a device's identity on the last day.")] = 0,
    copiers: Annotated[int, Option(min=0, help="Spoofers that also copy its carrier offset.")] = 0,
    days: Annotated[int, Option(min=2, help="Each day brings new drift and a new channel.")] = 3,
    snr: Annotated[
        tuple[float, float] | None,
        Option(metavar="LOW HIGH", min=-30, max=100, help="The range of the SNR, in dB."),
    ] = None,
    drift: Annotated[float, Option(help="Scales how far the devices' flaws move.")] = 1.0,
    receivers: Annotated[
        int | None, Option(help="captures: each has flaws of its own. [default: 1]")
    ] = None,
    bursts: Annotated[int | None, Option(help="captures: in each recording. [default: 50]")] = None,
    continuous: Annotated[
        bool | None, Option("--continuous", help="captures: leave gaps, and mark no burst.")
    ] = None,
    neighbours: Annotated[
        float | None, Option(help="captures: the share of foreign bursts in each recording.")
    ] = None,
    interval: Annotated[
        float | None, Option(help="Seconds between a radio's bursts. [default: site 900; sky 30]")
    ] = None,
    temperature_swing: Annotated[
        float | None, Option(help="site, sky: the daily amplitude in °C. [default: 6]")
    ] = None,
    receiver_drift: Annotated[
        float | None, Option(help="site, sky: its daily amplitude in ppm. [default: 0.3]")
    ] = None,
    warm_up: Annotated[
        float | None, Option(help="site, sky: ppm by which the receiver starts each day off.")
    ] = None,
    rate: options.Rate = None,
    frequency: options.Frequency = None,
    seed: options.Seed = 0,
    **own: Any,
) -> None:
    """Write recordings of a simulated fleet, for enrolling and for identifying."""
    from radioprint import simulate as simulator
    from radioprint.text import printable

    done = simulator.simulate(
        out,
        signal=signal,
        scene=scene,
        devices=devices,
        strangers=strangers,
        spoofers=spoofers,
        copiers=copiers,
        days=days,
        snr_db=snr and (min(snr), max(snr)),
        drift=drift,
        receivers=receivers,
        bursts=bursts,
        continuous=continuous,
        neighbours=neighbours,
        interval_s=interval,
        temperature_swing_c=temperature_swing,
        receiver_drift_ppm=receiver_drift,
        warm_up_ppm=warm_up,
        rate=rate,
        frequency=frequency,
        seed=seed,
        **own,
    )
    gallery, count = str(out / "fleet.gallery"), len(done.devices)
    lines = [
        f"Wrote {done.recordings} recordings of {count} devices and {strangers} strangers.",
        f"Strangers, on the last day only: {', '.join(done.strangers) or 'none'}",
        *(f"On the last day {who} poses as {victim}." for who, victim in done.victims.items()),
        "Next:",
        "  " + shlex.join(["radioprint", "enroll", gallery, str(done.enroll), "--signal", signal]),
        "  " + shlex.join(["radioprint", "identify", gallery, str(done.identify)]),
    ]
    print("\n".join(map(printable, lines)))
