"""LoRa written straight from its formula, sharing no code with the package."""

import numpy as np

DOWN, QUARTER_DOWN = "down", "quarter"


def frame(rng, sf=7, upchirps=8, sync_word=0x34, data=12):
    """The symbols of a whole packet."""
    sync = [8 * (sync_word >> 4), 8 * (sync_word & 15)]
    return [0] * upchirps + sync + [DOWN, DOWN, QUARTER_DOWN] + payload(rng, sf, data)


def payload(rng, sf=7, count=8):
    return rng.integers(1 << sf, size=count).tolist()


def header(rng, sf=7):
    return (4 * rng.integers(1 << sf - 2, size=8)).tolist()


def send(symbols, rate, *, sf=7, bandwidth=125e3, cfo=0.0, lead=0.0, tail=0.0, clock_ppm=0.0):
    """Symbols at unit power, with `lead` and `tail` chips of silence; a negative one cuts in."""
    n = 1 << sf
    lengths = [n / 4 if symbol == QUARTER_DOWN else n for symbol in symbols]
    samples = np.arange(round((lead + sum(lengths) + tail) * rate / bandwidth))
    chips = samples * bandwidth / rate * (1 + clock_ppm * 1e-6) - lead
    iq = np.zeros(len(samples), complex)
    for symbol, length, begin in zip(symbols, lengths, np.cumsum([0, *lengths]), strict=False):
        span = slice(*np.searchsorted(chips, [begin, begin + length]))
        u, s = chips[span] - begin, 0 if isinstance(symbol, str) else symbol
        iq[span] = np.exp(2j * np.pi * (u**2 / (2 * n) + (s / n - 0.5 - (u >= n - s)) * u))
        if isinstance(symbol, str):
            iq[span] = iq[span].conj()
    return shifted(iq, cfo, rate)


def shifted(iq, hertz, rate):
    return iq * np.exp(2j * np.pi * hertz / rate * np.arange(iq.shape[-1]))


def heard(iq, rng, snr_db=30.0, oversampling=1.0):
    """At a random phase and in noise. The SNR counts the noise in the signal's bandwidth."""
    noise = rng.standard_normal((*np.shape(iq), 2)) @ [1, 1j] * np.sqrt(oversampling / 2)
    turned = np.asarray(iq) * np.exp(2j * np.pi * rng.random())
    return (turned + noise * 10 ** (-snr_db / 20)).astype(np.complex64)
