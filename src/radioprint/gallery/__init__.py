"""Device records, enrollment, the gallery's file and its export."""

from radioprint.gallery.admission import admitted, main_sender
from radioprint.gallery.arrivals import Arrival, labelled, new_arrivals, take_in, with_digests
from radioprint.gallery.columns import Columns
from radioprint.gallery.editing import remove_capture, remove_devices, rename_device
from radioprint.gallery.enrollment import Enrollment, extend_gallery, founded, start_gallery
from radioprint.gallery.exporting import write_export
from radioprint.gallery.learned import learn
from radioprint.gallery.listing import Listing, Neighbour, closest_pairs
from radioprint.gallery.model import Contents, Model
from radioprint.gallery.records import Capture, Device, checked_name
from radioprint.gallery.settings import MOST_EXPERTS, Settings, check_count, given
from radioprint.gallery.storage.database import (
    CreatedMeanwhileError,
    check_writable,
    is_gallery,
    transaction,
)
from radioprint.gallery.storage.store import Store

__all__ = [
    "MOST_EXPERTS",
    "Arrival",
    "Capture",
    "Columns",
    "Contents",
    "CreatedMeanwhileError",
    "Device",
    "Enrollment",
    "Listing",
    "Model",
    "Neighbour",
    "Settings",
    "Store",
    "admitted",
    "check_count",
    "check_writable",
    "checked_name",
    "closest_pairs",
    "extend_gallery",
    "founded",
    "given",
    "is_gallery",
    "labelled",
    "learn",
    "main_sender",
    "new_arrivals",
    "remove_capture",
    "remove_devices",
    "rename_device",
    "start_gallery",
    "take_in",
    "transaction",
    "with_digests",
    "write_export",
]
