"""`radioprint inspect`."""

from collections.abc import Mapping
from dataclasses import asdict
from itertools import islice
from typing import Any

from radioprint.cli import options
from radioprint.units import format_hertz

_TOO_MANY_FOR_A_TABLE = 41
_COUNTS_SHOWN = 5
_OF_SAMPLES = ("rate", "frequency", "samples", "level", "clipping")
_WIDE_COLUMNS = ("time", "samples", "rows", "annotations", "settings", "level")


@options.reading
def inspect(
    paths: options.Paths,
    output_format: options.Format = "table",
    **reading: Any,
) -> None:
    """Say what a file is, how it was read, and which bursts are in it."""
    from radioprint import signals
    from radioprint.cli.output import write_rows
    from radioprint.cli.terminal import print_table

    found = signals.inspect(
        paths,
        by_folder_from=_TOO_MANY_FOR_A_TABLE if output_format == "table" else None,
        **reading,
    )
    rows = [asdict(each) for each in found]
    if output_format == "jsonl":
        write_rows(rows, output_format)
    elif output_format == "csv":
        write_rows([_flattened(row) for row in rows], output_format)
    elif len(rows) == 1:
        (_, file), *facts = _for_people(rows[0]).items()
        print_table(["file", file], [fact for fact in facts if fact[1] is not None])
    else:
        shown = [_for_people(row).items() for row in rows]
        write_rows([{k: v for k, v in row if k not in _WIDE_COLUMNS} for row in shown], "table")


def brief_counts(counts: Mapping[str, int]) -> str | None:
    """Write the first few counts by name, for one cell of a table."""
    shown = [f"{name} ({count})" for name, count in islice(counts.items(), _COUNTS_SHOWN)]
    more = len(counts) - len(shown)
    return ", ".join(shown) + (f" and {more} more" if more else "") or None


def _flattened(row: dict[str, Any]) -> dict[str, Any]:
    settings = [
        f"{name}={value:g}" if isinstance(value, float) else f"{name}={value}"
        for name, value in row["settings"].items()
        if value is not None
    ]
    return row | {
        "settings": " ".join(settings) or None,
        "skipped": brief_counts(row["skipped"]),
        "labels": brief_counts(row["labels"]),
    }


def _for_people(row: dict[str, Any]) -> dict[str, Any]:
    row = _flattened(row)
    rate_hz, frequency_hz, files = row["sample_rate_hz"], row["frequency_hz"], row["files"]
    is_log = row["sample_type"] == "log"
    shown = {
        "file": row["file"] if files == 1 else f"{row['file']} ({files} files)",
        "type": row["sample_type"],
        "rate": format_hertz(rate_hz, "S/s") if rate_hz else "not stated",
        "frequency": format_hertz(frequency_hz) if frequency_hz else "not stated",
        "time": row["time"],
        "samples": f"{row['samples']:,}",
        "duration": row["duration_s"] and f"{row['duration_s']:.4g} s",
        "rows": row["rows"],
        "annotations": row["annotations"] or None,
        **{name: row[name] for name in ("signal", "settings", "bursts", "skipped", "labels")},
        "SNR": None if row["snr_db"] is None else f"{row['snr_db']} dB",
        "level": None if row["level_db"] is None else f"{row['level_db']} dBFS",
        "clipping": f"{row['clipped']:.0%}",
    }
    return {k: v for k, v in shown.items() if not (is_log and k in _OF_SAMPLES)}
