"""Optional packages."""

from collections.abc import Iterator
from contextlib import contextmanager

from radioprint.errors import InputError


@contextmanager
def needing_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turn a failed import inside the block into advice on what to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(
            f"{purpose} needs the {error.name} package; run pip install 'radioprint[{extra}]'"
        ) from error
