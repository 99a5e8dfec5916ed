"""Identities that come from outside the signal's own decoding: ``--claims``."""

from collections.abc import Iterator
from dataclasses import replace

from radioprint.errors import InputError
from radioprint.signals.bursts import Bursts


def with_claims(batches: Iterator[Bursts], source: str) -> Iterator[Bursts]:
    """Give located bursts the identities that `source` states for them."""
    if source != "labels":
        raise InputError(f"--claims {source} is not known; use --claims labels")
    return (replace(each, claimed=each.origin.label, changing=None) for each in batches)
