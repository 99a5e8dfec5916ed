"""The `history` command."""

from pathlib import Path
from typing import Annotated, Any

import orjson
from typer import Argument, Option

from radioprint.cli import options
from radioprint.cli.output import write_rows
from radioprint.cli.terminal import note
from radioprint.errors import InputError

_WHEN = "a date and time in UTC, or a duration ago such as 24h"
_TABLE_ALERT = ("id", "time", "event", "acknowledged", "message", "reason")
_TIMES = ("time", "acknowledged", "first_seen", "last_seen")


def history(
    file: Annotated[Path, Argument(metavar="FILE", help="What watch --history wrote.")],
    alerts: Annotated[bool, Option("--alerts", help="List the alerts.")] = False,
    sightings: Annotated[
        bool, Option("--sightings", help="List each second, minute or hour of each sender.")
    ] = False,
    device: Annotated[
        str | None, Option(metavar="NAME", help="Only this device, stranger or identity.")
    ] = None,
    since: Annotated[str | None, Option(metavar="WHEN", help=f"From {_WHEN}.")] = None,
    until: Annotated[str | None, Option(metavar="WHEN", help="Up to such a time.")] = None,
    event: Annotated[str | None, Option(help="Only such alerts, such as spoof.")] = None,
    open_only: Annotated[bool, Option("--open", help="Only unacknowledged alerts.")] = False,
    ack: Annotated[
        list[int] | None,
        Option("--ack", "--acknowledge", metavar="ID", help="Close this alert; repeatable."),
    ] = None,
    output_format: options.Format = "table",
) -> None:
    """List who was heard and what was raised, and acknowledge alerts."""
    from radioprint.live import History

    record, wants_alerts = History(file), alerts or open_only or event is not None
    if sightings and wants_alerts:
        raise InputError("choose --sightings or --alerts, not both")
    if ack:
        record.acknowledge(*ack)
        note(f"note: acknowledged {', '.join(map(str, ack))}")
        if not (wants_alerts or sightings):
            return
    if wants_alerts:
        rows = record.alerts(device, since, until, event=event, open_only=open_only)
    else:
        rows = (record.sightings if sightings else record.senders)(device, since, until)
    if output_format == "table" and wants_alerts:
        rows = [{key: row[key] for key in _TABLE_ALERT} for row in rows]
    if output_format != "jsonl":
        rows = [{k: _cell(k, v, output_format) for k, v in row.items()} for row in rows]
    write_rows(rows, output_format)
    if not rows:
        note("note: the history holds nothing of the kind")


def _cell(key: str, value: Any, output_format: str) -> Any:
    if output_format == "table" and key in _TIMES and value:
        return f"{value[:19]}Z"
    return orjson.dumps(value).decode() if isinstance(value, list) else value
