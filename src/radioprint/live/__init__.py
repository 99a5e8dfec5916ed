"""Verdicts and alerts from a live stream of samples."""

from radioprint.live.alerts import Alert
from radioprint.live.watcher import Watch, watch

__all__ = ["Alert", "Watch", "watch"]
