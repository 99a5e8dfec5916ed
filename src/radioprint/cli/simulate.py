"""`radioprint simulate`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from radioprint.cli import options


def simulate(
    out: Annotated[Path, Argument(metavar="DIR", help="The folder to write to.")],
    signal: Annotated[str, Option(help="lora, adsb, wifi or generic.")] = "lora",
    devices: Annotated[int, Option(min=1, help="Devices heard on every day.")] = 8,
    strangers: Annotated[int, Option(min=0, help="Devices heard on the last day only.")] = 2,
    days: Annotated[int, Option(min=2, help="Each day brings new drift and a new channel.")] = 3,
    receivers: Annotated[int, Option(min=1, help="Each has flaws of its own.")] = 1,
    bursts: Annotated[int, Option(min=1, help="Bursts in each recording.")] = 50,
    snr: Annotated[
        tuple[float, float] | None,
        Option(metavar="LOW HIGH", min=-30, max=100, help="The range of the SNR, in dB."),
    ] = None,
    drift: Annotated[float, Option(help="Scales how far the flaws move between days.")] = 1.0,
    continuous: Annotated[
        bool, Option("--continuous", help="Leave gaps between the bursts, and mark none.")
    ] = False,
    modulation: Annotated[
        str | None, Option(help="Of the generic signal: ook, fsk, gfsk, msk or qpsk.")
    ] = None,
    rate: options.Rate = None,
    frequency: options.Frequency = None,
    sf: options.SpreadingFactor = None,
    bandwidth: options.Bandwidth = None,
    seed: options.Seed = 0,
) -> None:
    """Write labelled SigMF recordings of a simulated fleet, over days and receivers."""
    from radioprint.simulate import writing
    from radioprint.text import printable

    done = writing.simulate(
        out,
        signal=signal,
        devices=devices,
        strangers=strangers,
        days=days,
        receivers=receivers,
        bursts=bursts,
        drift=drift,
        continuous=continuous,
        seed=seed,
        rate=rate,
        frequency=frequency,
        snr_db=snr and (min(snr), max(snr)),
        modulation=modulation,
        sf=sf,
        bandwidth=bandwidth,
    )
    gallery = str(out / "fleet.gallery")
    lines = [
        f"Wrote {done.recordings} recordings of {devices} devices and {strangers} strangers.",
        f"Strangers, on the last day only: {', '.join(done.strangers) or 'none'}",
        "Next:",
        "  " + shlex.join(["radioprint", "enroll", gallery, str(done.enroll), "--signal", signal]),
        "  " + shlex.join(["radioprint", "identify", gallery, str(done.identify)]),
    ]
    print("\n".join(map(printable, lines)))
