"""Arguments and options that several commands share."""

import inspect
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

GalleryPath = Annotated[Path, Argument(metavar="GALLERY", help="The gallery file.")]
Paths = Annotated[list[Path], Argument(metavar="PATH...", help="Recordings, or folders of them.")]

Signal = Annotated[
    str | None, Option(help="lora, adsb, wifi, ble, generic, log, raw, or a plug-in's.")
]
Rate = Annotated[str | None, Option(help="Sample rate, such as 250k or 2.4M.")]
Frequency = Annotated[str | None, Option(help="Where the receiver was tuned, such as 1090M.")]
Dtype = Annotated[str | None, Option(help="Sample type of raw files: cu8, cs8, cs16, cf32, cf64.")]
Key = Annotated[str | None, Option(help="Which array to read from a file that holds several.")]
Claims = Annotated[
    str | None,
    Option(
        help="Take identities from the input's labels, from rtl_433, or from a log.",
        metavar="labels|rtl_433|FILE",
    ),
]
SwapIq = Annotated[bool | None, Option("--swap-iq", help="The input has I and Q swapped.")]

Backbone = Annotated[str | None, Option(help="The experts' network: compact or resnext50.")]
Experts = Annotated[int | None, Option(help="Number of independent experts. [default: 10]")]
Score = Annotated[str | None, Option(help="fused (the default), entropy or agreement.")]
Growth = Annotated[str | None, Option(help="How devices are added: statistics (default) or csil.")]
FalseReject = Annotated[
    float | None, Option(help="Share of genuine bursts that may be turned away. [default: 0.05]")
]
FalseAccept = Annotated[
    float | None, Option(help="Set the threshold by the share of strangers' bursts to let in.")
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
    "claims": Claims,
    "swap_iq": SwapIq,
}

Command = Callable[..., None]
Offered = Callable[[], Iterable[tuple[str, Any]]]
"""Gives pairs of a signal's name and a `SignalOption`."""
WITH_SIGNAL_OPTIONS: dict[Command, Offered] = {}


def reading(command: Command) -> Command:
    """Give a command the input options and the signals' own, which arrive as its ``**reading``."""
    return _with_options(of_signals(command, _front_end_options), _READING)


def of_signals(command: Command, offered: Offered) -> Command:
    """Give a command only the signals' own options. They are added if its arguments need them."""
    own = inspect.signature(command).parameters

    @wraps(command)
    def with_those_given(**options: Any) -> None:
        command(**{k: v for k, v in options.items() if k in own or v is not None})

    WITH_SIGNAL_OPTIONS[_with_options(with_those_given, {})] = offered
    return with_those_given


def add_signal_options(command: Command) -> None:
    """Load every signal, and give the command their options."""
    helps, kinds = defaultdict(list), {}
    for signal, option in WITH_SIGNAL_OPTIONS[command]():
        helps[option.name].append(f"{signal}: {option.help}.")
        kinds[option.name] = option.kind
    added = {k: Annotated[kinds[k] | None, Option(help=" ".join(v))] for k, v in helps.items()}
    _with_options(command, added)


def _front_end_options() -> Iterable[tuple[str, Any]]:
    from radioprint.signals import installed

    return [(signal.name, option) for signal in installed() for option in signal.options]


def _with_options(command: Command, options: dict[str, Any]) -> Command:
    signature = inspect.signature(command)
    own = [each for each in signature.parameters.values() if each.kind != each.VAR_KEYWORD]
    added = {k: v for k, v in options.items() if k not in signature.parameters}
    shared = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in added.items()
    ]
    command.__signature__ = signature.replace(parameters=own + shared)  # type: ignore[attr-defined]
    command.__annotations__ |= added
    return command
