"""Arguments and options that several commands share."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

GalleryPath = Annotated[Path, Argument(metavar="GALLERY", help="The gallery file.")]
Paths = Annotated[list[Path], Argument(metavar="PATH...", help="Recordings, or folders of them.")]

Signal = Annotated[str | None, Option(help="lora, adsb, wifi, generic or raw.")]
Rate = Annotated[str | None, Option(help="Sample rate, such as 250k or 2.4M.")]
Frequency = Annotated[str | None, Option(help="Where the receiver was tuned, such as 1090M.")]
Dtype = Annotated[str | None, Option(help="Sample type of raw files: cu8, cs8, cs16, cf32, cf64.")]
Key = Annotated[str | None, Option(help="Which array to read from a file that holds several.")]
SpreadingFactor = Annotated[int | None, Option("--sf", help="LoRa spreading factor, 7 to 12.")]
Bandwidth = Annotated[str | None, Option(help="LoRa bandwidth, such as 125k.")]

Backbone = Annotated[str | None, Option(help="The experts' network: compact or resnext50.")]
Experts = Annotated[int | None, Option(help="Number of independent experts. [default: 10]")]
Score = Annotated[str | None, Option(help="fused (the default), entropy or agreement.")]
Growth = Annotated[str | None, Option(help="How devices are added: statistics (default) or csil.")]
FalseReject = Annotated[
    float | None, Option(help="Share of genuine bursts that may be turned away. [default: 0.05]")
]
Seed = Annotated[int, Option(min=0, help="Seed of all random choices.")]
Device = Annotated[Literal["auto", "cpu", "cuda"], Option(help="Where to train.")]

Pool = Annotated[int, Option(min=1, help="Give one verdict for every N consecutive bursts.")]
Claim = Annotated[str | None, Option(help="Check every burst against this enrolled device.")]
Reference = Annotated[
    str | None, Option(help="Cancel the receiver's clock error against this trusted device.")
]
Format = Annotated[
    Literal["table", "jsonl", "csv"],
    Option("--format", help="table for people, else for programs."),
]
Report = Annotated[Path | None, Option(metavar="FILE.html", help="Also write a report page.")]
Ray = Annotated[
    str | None, Option(metavar="ADDRESS", help="Spread the work over a Ray cluster, or 'local'.")
]

_READING = {
    "signal": Signal,
    "rate": Rate,
    "frequency": Frequency,
    "dtype": Dtype,
    "key": Key,
    "sf": SpreadingFactor,
    "bandwidth": Bandwidth,
}


def reading(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the input options, which arrive as its ``**reading``."""
    signature = inspect.signature(command)
    own = [each for each in signature.parameters.values() if each.kind != each.VAR_KEYWORD]
    added: dict[str, Any] = {k: v for k, v in _READING.items() if k not in signature.parameters}
    shared = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in added.items()
    ]
    command.__signature__ = signature.replace(parameters=own + shared)  # type: ignore[attr-defined]
    command.__annotations__ |= added
    return command
