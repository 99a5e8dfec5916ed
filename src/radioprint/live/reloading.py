"""Noticing that the gallery has changed."""

import logging
import threading
from collections.abc import Callable

from radioprint.errors import RadioprintError
from radioprint.gallery import Gallery
from radioprint.gallery.store import State

logger = logging.getLogger(__name__)

_INTERVAL_S = 0.5


class Reloader:
    """Keeps `state` at the gallery's last usable contents.

    It reads in the background, because another command can keep the file locked for a while.
    `adapt` applies the watch's options to the contents, and raises if it cannot use them.
    """

    def __init__(self, gallery: Gallery, adapt: Callable[[Gallery], State]) -> None:
        self.gallery, self.state = gallery, adapt(gallery)
        self._adapt = adapt
        self._problem: str | None = None
        self._stopping = threading.Event()

    def start(self) -> None:
        """Begin looking at the file."""
        threading.Thread(target=self._run, name="radioprint-gallery", daemon=True).start()

    def stop(self) -> None:
        """Look no more."""
        self._stopping.set()

    def _run(self) -> None:
        while not self._stopping.wait(_INTERVAL_S):
            try:
                self._reload()
                self._problem = None
            except (RadioprintError, OSError) as error:
                if str(error) != self._problem:
                    logger.warning("%s; watching on with the gallery as it was", error)
                self._problem = str(error)

    def _reload(self) -> None:
        self.gallery.refresh()
        if self.gallery.state.revision != self.state.revision:
            self.state = self._adapt(self.gallery)
