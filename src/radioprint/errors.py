"""The one exception family. A message names the file, the cause and the fix."""


class RadioprintError(Exception):
    """Something that the user can put right; the command line prints it and exits with 2."""


class InputError(RadioprintError, ValueError):
    """A recording, an array or an option cannot be used."""


class GalleryError(RadioprintError):
    """A gallery file is missing, damaged, too new or cannot be written."""
