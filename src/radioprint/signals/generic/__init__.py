"""Bursts of any radio, with no knowledge of its protocol."""

from radioprint.signals.generic.front_end import Generic

__all__ = ["Generic"]
