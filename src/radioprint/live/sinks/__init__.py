"""Where a watch's results go. Sinks that need an extra are imported when they are asked for."""

from radioprint.live.sinks.sink import Batch, Output, Sink

__all__ = ["Batch", "Output", "Sink"]
