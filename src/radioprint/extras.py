"""Optional packages."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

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


def require_training(purpose: str) -> None:
    """Give that advice for the ``train`` extra, without the seconds that importing it takes."""
    with needing_extra("train", purpose):
        for package in ("torch", "onnxscript", "sklearn", "joblib"):
            if find_spec(package) is None:
                raise ModuleNotFoundError(name=package)
