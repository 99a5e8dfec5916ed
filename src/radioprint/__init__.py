"""Tell radio transmitters apart by the flaws of their hardware."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from radioprint.errors import GalleryError, InputError, RadioprintError

if TYPE_CHECKING:
    from radioprint.api import Gallery as Gallery
    from radioprint.api import discover as discover
    from radioprint.api import export as export
    from radioprint.evaluation import demo as demo
    from radioprint.evaluation import evaluate as evaluate
    from radioprint.identification import Alert as Alert
    from radioprint.identification import Verdict as Verdict
    from radioprint.identification import Verdicts as Verdicts
    from radioprint.live import History as History
    from radioprint.live import watch as watch
    from radioprint.recordings import Recording as Recording
    from radioprint.recordings import read as read
    from radioprint.signals import extract as extract
    from radioprint.signals import inspect as inspect

# Loaded on first use, so that the command line starts quickly.
_HOMES = {
    "Gallery": "api",
    "Verdict": "identification",
    "Verdicts": "identification",
    "discover": "api",
    "export": "api",
    "Alert": "identification",
    "History": "live",
    "watch": "live",
    "Recording": "recordings",
    "read": "recordings",
    "demo": "evaluation",
    "evaluate": "evaluation",
    "extract": "signals",
    "inspect": "signals",
}

__all__ = ["GalleryError", "InputError", "RadioprintError"]
__all__ += list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'radioprint' has no attribute {name!r}")
    return getattr(import_module(f"radioprint.{_HOMES[name]}"), name)
