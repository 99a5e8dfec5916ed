"""The `watch` command."""

import signal as signals
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from radioprint.cli import options
from radioprint.cli.terminal import note
from radioprint.text import printable

if TYPE_CHECKING:
    from radioprint.live import Alert

Source = Annotated[
    str,
    Argument(
        metavar="SOURCE", help="- for standard input, rtl_tcp://HOST:PORT or zmq://HOST:PORT."
    ),
]
Dtype = Annotated[
    str | None,
    Option(help="Sample type: cu8, cs8, cs16, cf32 or cf64. Standard input needs it."),
]
Gain = Annotated[float | None, Option(help="The tuner's gain in dB, for rtl_tcp. [default: 30]")]
Stall = Annotated[float, Option(help="Reconnect after so many seconds without samples.")]
Mqtt = Annotated[
    str | None,
    Option(metavar="URL", help="Also publish to mqtt://[USER:PASSWORD@]HOST[:PORT][/TOPIC]."),
]
Serve = Annotated[
    str | None,
    Option(metavar="[HOST:]PORT", help="Serve a live page; without HOST, to this machine only."),
]


def watch(
    gallery: options.GalleryPath,
    source: Source,
    rate: options.Rate = None,
    frequency: options.Frequency = None,
    dtype: Dtype = None,
    gain: Gain = None,
    stall: Stall = 5.0,
    signal: options.Signal = None,
    sf: options.SpreadingFactor = None,
    bandwidth: options.Bandwidth = None,
    pool: options.Pool = 1,
    claim: options.Claim = None,
    reference: options.Reference = None,
    score: options.Score = None,
    false_reject: options.FalseReject = None,
    mqtt: Mqtt = None,
    serve: Serve = None,
    output_format: options.Format = "table",
) -> None:
    """Name bursts as they arrive, and alert on strangers, spoofers and drift."""
    with _interruptible() as interrupted:
        from radioprint import live
        from radioprint.cli.verdict_output import VerdictWriter

        writer = VerdictWriter(output_format)
        with live.watch(
            gallery,
            source,
            rate=rate,
            frequency=frequency,
            dtype=dtype,
            gain=gain,
            stall=stall,
            signal=signal,
            sf=sf,
            bandwidth=bandwidth,
            pool=pool,
            claim=claim,
            reference=reference,
            score=score,
            false_reject=false_reject,
            mqtt=mqtt,
            serve=serve,
            until=interrupted,
        ) as watching:
            for output in watching:
                if isinstance(output, live.Alert):
                    _write_alert(output, output_format)
                else:
                    writer.write(output)


def _write_alert(alert: "Alert", output_format: str) -> None:
    from radioprint.cli.output import write_json_lines

    line = f"ALERT {alert.event}: {alert.message}"
    if output_format == "jsonl":
        write_json_lines([alert.row()])
    elif output_format == "csv":
        note(line)  # it has no place among the verdicts' columns
    else:
        print(printable(line), flush=True)


@contextmanager
def _interruptible() -> Iterator[threading.Event]:
    """An event that the first Ctrl-C or SIGTERM sets; a second one ends the process at once."""
    interrupted = threading.Event()
    previous = {number: signals.getsignal(number) for number in (signals.SIGINT, signals.SIGTERM)}

    def handle(*_: object) -> None:
        for number in previous:
            signals.signal(number, signals.SIG_DFL)
        interrupted.set()

    for number in previous:
        signals.signal(number, handle)
    try:
        yield interrupted
    finally:
        for number, handler in previous.items():
            signals.signal(number, handler)
