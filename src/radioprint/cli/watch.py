"""The `watch` command."""

import signal as signals
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from radioprint import progress
from radioprint.cli import options

_SOURCE = (
    "- for standard input, a named pipe, rtl_tcp://HOST:PORT or zmq://HOST:PORT; "
    "or a recording, a folder or a log to replay."
)


def _text(metavar: str, meaning: str, **more: Any) -> Any:
    return Option(metavar=metavar, help=meaning, **more)


@options.reading
def watch(
    gallery: options.GalleryPath,
    source: Annotated[str, Argument(metavar="SOURCE", help=_SOURCE)],
    gain: Annotated[
        float | None, _text("DB", "The tuner's gain, for rtl_tcp. [default: 30]")
    ] = None,
    stall: Annotated[
        float | None,
        _text("SECONDS", "Report a source this long silent, and reconnect. [default: 5]"),
    ] = None,
    pool: options.Pool = 1,
    claim: options.Claim = None,
    reference: options.Reference = None,
    score: options.Score = None,
    false_reject: options.FalseReject = None,
    false_accept: options.FalseAccept = None,
    learn: Annotated[
        bool, Option("--learn", help="Enroll each identity that is heard; this trusts the first.")
    ] = False,
    expire: Annotated[
        str | None, _text("DURATION", "Drop a learned device so long unheard, such as 12h.")
    ] = None,
    history: Annotated[
        Path | None, _text("FILE", "Remember alerts, tracks and sightings across restarts.")
    ] = None,
    history_size: Annotated[str | None, _text("SIZE", "Its largest size. [default: 200M]")] = None,
    history_age: Annotated[str | None, _text("DURATION", "Its reach. [default: 1y]")] = None,
    evidence: Annotated[
        Path | None, _text("DIR", "Keep each alert's bursts as SigMF; they hold payloads.")
    ] = None,
    evidence_size: Annotated[str | None, _text("SIZE", "Its largest size. [default: 1G]")] = None,
    serve: Annotated[
        str | None, _text("[HOST:]PORT", "Serve a page and /metrics; without HOST, on loopback.")
    ] = None,
    stay: Annotated[bool, Option("--stay", help="Keep the page up after the input ends.")] = False,
    beast: Annotated[
        str | None, _text("[HOST:]PORT", "Serve Mode S frames; without HOST, on loopback.")
    ] = None,
    mqtt: Annotated[
        str | None, _text("URL", "Publish to mqtt[s]://[USER:PASSWORD@]HOST[:PORT][/TOPIC].")
    ] = None,
    mqtt_ca: Annotated[Path | None, _text("FILE", "The broker's private CA, as PEM.")] = None,
    notify: Annotated[
        list[str] | None,
        _text("URL", "Send alerts to an Apprise address; repeatable.", envvar="RADIOPRINT_NOTIFY"),
    ] = None,
    output_format: options.Format = "table",
    **reading: Any,
) -> None:
    """Name bursts as they arrive, and alert on strangers, spoofers and drift."""
    given = dict(locals())  # the options are those of the Python function
    for name in ("reading", "output_format"):
        del given[name]
    # A replay's bar would tear the lines of the verdicts.
    with _interruptible() as interrupted, progress.displayed_by(progress.unseen):
        from radioprint import live
        from radioprint.cli.watch_output import Terminal

        sinks = [Terminal(output_format)]
        deque(live.watch(**given, **reading, sinks=sinks, until=interrupted), maxlen=0)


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
