"""The signals by name. Each is imported only when asked for."""

from pkgutil import resolve_name

from radioprint.errors import InputError
from radioprint.signals.front_end import FrontEnd

FRONT_ENDS = {
    "lora": "radioprint.signals.lora:LoRa",
    "adsb": "radioprint.signals.adsb:Adsb",
    "wifi": "radioprint.signals.wifi:WiFi",
    "generic": "radioprint.signals.generic:Generic",
    "raw": "radioprint.signals.raw:Raw",
}


def front_end_class(signal: str) -> type[FrontEnd]:
    """Look up the front end of a signal."""
    if signal not in FRONT_ENDS:
        raise InputError(f"unknown signal {signal!r}; choose one of {', '.join(FRONT_ENDS)}")
    return resolve_name(FRONT_ENDS[signal])
