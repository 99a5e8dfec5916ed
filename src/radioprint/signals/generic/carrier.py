"""The carrier of a burst of unknown modulation: the first model that fits it decides."""

from collections.abc import Callable

from radioprint.signals.generic.baseband import Baseband
from radioprint.signals.generic.fit import Fit
from radioprint.signals.generic.fsk import fit_fsk, has_even_envelope
from radioprint.signals.generic.ook import fit_ook
from radioprint.signals.generic.psk import fit_psk

MODELS: dict[str, Callable[[Baseband], Fit | None]] = {
    "fsk": fit_fsk,
    "ook": fit_ook,
    "psk": fit_psk,
}


def fit_carrier(burst: Baseband, expected: str = "other") -> Fit:
    """Fit the `expected` modulation, then the others; if none fits, take the band's middle."""
    for name in sorted(MODELS, key=lambda name: name != expected):
        if name == "fsk" and name != expected and not has_even_envelope(burst):
            continue
        if fit := MODELS[name](burst):
            return fit
    return Fit("other", 0.0, burst.body)
