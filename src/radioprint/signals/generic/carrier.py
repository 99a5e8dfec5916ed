"""The carrier of a burst of unknown modulation: the first model that fits it decides."""

from collections.abc import Callable

from radioprint.signals.generic.baseband import Baseband
from radioprint.signals.generic.fit import Fit
from radioprint.signals.generic.fsk import equalised, fit_fsk, has_even_envelope
from radioprint.signals.generic.ook import fit_ook
from radioprint.signals.generic.psk import fit_psk


def fit_carrier(burst: Baseband, expected: str = "other") -> Fit:
    """Fit the `expected` modulation, then the others; if none fits, take the band's middle."""
    models: dict[str, Callable[[Baseband], Fit | None]] = {
        "fsk": _fit_expected_fsk if expected == "fsk" else _fit_evident_fsk,
        "ook": fit_ook,
        "psk": fit_psk,
    }
    for name in sorted(models, key=lambda name: name != expected):
        if fit := models[name](burst):
            return fit
    return Fit("other", 0.0, burst.body)


def _fit_expected_fsk(burst: Baseband) -> Fit | None:
    """With one tone in a fade, FSK would pass for the other tone keyed on and off."""
    return fit_fsk(burst) or fit_fsk(equalised(burst))


def _fit_evident_fsk(burst: Baseband) -> Fit | None:
    return fit_fsk(burst) if has_even_envelope(burst) else None
