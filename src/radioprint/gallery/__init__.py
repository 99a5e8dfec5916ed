"""Enroll, remove, score, decide and store."""

from radioprint.gallery.enrollment import Enrollment
from radioprint.gallery.evidence import Evidence
from radioprint.gallery.gallery import Gallery
from radioprint.gallery.verdicts import Verdict, Verdicts

__all__ = ["Enrollment", "Evidence", "Gallery", "Verdict", "Verdicts"]
