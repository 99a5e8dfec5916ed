"""Identities that come from outside the signal's own decoding: ``--claims``."""

from radioprint.signals.claims.files import with_claims
from radioprint.signals.claims.streams import StreamClaims

__all__ = ["StreamClaims", "with_claims"]
