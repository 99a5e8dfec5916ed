"""Noticing that the gallery has changed."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from radioprint.api import Gallery
from radioprint.errors import RadioprintError
from radioprint.gallery import Contents
from radioprint.signals import FrontEnd, Reading

logger = logging.getLogger(__name__)

_INTERVAL_S = 0.5


class Reloader:
    """Keeps `contents` at the gallery's last usable ones, under the watch's input options.

    It reads in the background, because another command can keep the file locked for a while.
    """

    def __init__(self, path: Path, reading: Reading, *, may_be_absent: bool) -> None:
        self.path = path
        self.contents: Contents | None = None
        """None while there is no gallery yet."""
        self.problem: str | None = None
        self.check: Callable[[FrontEnd], None] = lambda _: None
        """Raises for a front end that the watch cannot go on with."""
        self._gallery, self._reading = Gallery(path), reading
        self._written = 0
        self._lock, self._stopping = threading.Lock(), threading.Event()
        if path.exists() or not may_be_absent:
            self._read()

    def start(self) -> None:
        """Begin looking at the file."""
        threading.Thread(target=self._run, name="radioprint-gallery", daemon=True).start()

    def close(self) -> None:
        """Look no more."""
        self._stopping.set()

    def catch_up(self) -> None:
        """Read the file now if it has just been written, so that no timing decides a result."""
        with suppress(OSError):
            if (written := self.path.stat().st_mtime_ns) != self._written:
                self._written = written
                self._reload()

    def _reload(self) -> None:
        with self._lock:
            try:
                if self.contents or self.path.exists():
                    self._read()
                self.problem = None
            except (RadioprintError, OSError) as error:
                if str(error) != self.problem:
                    logger.warning("%s; watching on with the gallery as it was", error)
                self.problem = str(error)

    def _run(self) -> None:
        while not self._stopping.wait(_INTERVAL_S):
            self._reload()

    def _read(self) -> None:
        self._gallery.refresh()
        latest = self._gallery.contents
        if self.contents is None or latest.revision != self.contents.revision:
            front_end = self._reading.applied_to(latest.front_end)
            self.check(front_end)
            self.contents = replace(latest, front_end=front_end)
