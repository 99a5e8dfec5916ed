"""A watch's verdicts and alerts on standard output."""

from radioprint.cli.output import write_json_lines
from radioprint.cli.terminal import note
from radioprint.cli.verdict_output import VerdictWriter
from radioprint.live import Alert, Batch, Sink
from radioprint.text import printable


class Terminal(Sink):
    """Writes a table, JSON lines or CSV."""

    def __init__(self, output_format: str) -> None:
        self._format, self._verdicts = output_format, VerdictWriter(output_format)

    def write(self, batch: Batch) -> None:
        for output in batch.outputs:
            if isinstance(output, Alert):
                self._write_alert(output)
            else:
                self._verdicts.write(output)

    def _write_alert(self, alert: Alert) -> None:
        kind = "NOTE" if alert.event == "learned" else "ALERT"
        line = f"{kind} {alert.event}: {alert.message} ({alert.reason})"
        if self._format == "jsonl":
            write_json_lines([alert.row()])
        elif self._format == "csv":
            note(line)  # it has no place among the verdicts' columns
        else:
            print(printable(line), flush=True)
