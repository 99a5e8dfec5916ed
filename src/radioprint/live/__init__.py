"""Verdicts and alerts from a live source, and the history that they leave."""

from radioprint.identification import Alert
from radioprint.live.history import History
from radioprint.live.sinks import Batch, Sink
from radioprint.live.watcher import Watch, watch

__all__ = ["Alert", "Batch", "History", "Sink", "Watch", "watch"]
