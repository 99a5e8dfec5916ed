"""One event for each stranger, spoofed identity or drifting device, out of many verdicts."""

from radioprint.live.alerts.alert import Alert
from radioprint.live.alerts.monitor import Findings, Monitor

__all__ = ["Alert", "Findings", "Monitor"]
