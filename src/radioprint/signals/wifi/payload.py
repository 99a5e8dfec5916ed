"""The first symbols after the preamble: once decided, they are as good as training symbols.

Only BPSK and QPSK are decided, which covers the signal fields of every packet and the data of slow
ones. Whatever else follows a preamble fits no decision, and is left out from there on.
"""

from functools import cache

import numpy as np

from radioprint.signals.wifi.alignment import Preambles
from radioprint.signals.wifi.estimate import PhaseReading
from radioprint.signals.wifi.model import TERMS, UNKNOWNS, USABLE_END
from radioprint.signals.wifi.openings import LEAST_REALNESS, Openings, realness
from radioprint.signals.wifi.selection import Group
from radioprint.signals.wifi.waveform import (
    DATA_SYMBOL,
    EARLY,
    GUARD,
    IS_DATA,
    LONG_TONES,
    PREAMBLE,
    SUBCARRIERS,
    SYMBOL,
    energy,
    subcarrier_waves,
)

_WINDOW = slice(GUARD - EARLY, DATA_SYMBOL - EARLY)
_TONE_SIZE = float(SYMBOL / np.count_nonzero(LONG_TONES)) ** 0.5
_CONSTELLATIONS = np.tile(np.array([[1, 0], [0, 1], [0.5, 0.5]], np.float32) ** 0.5, IS_DATA.sum())
"""The size of each tone's I and Q in BPSK, in the turned BPSK of 802.11n's header, and in QPSK."""

_LEAST_TONE_SNR = 7.0
"""Under this, wrong decisions would hide more than 6% of a flaw."""
_FEWEST_TONES = 16
_MOST_EXCESS_NOISE = 1.7
_MOST_DISTORTION = 0.02
"""A symbol may leave that multiple of the preamble's misfit over, plus this. QAM leaves 0.2."""
_MOST_GAIN_ERROR = 0.35
_LEAST_NOISE = 0.004
"""Beyond this SNR of 24 dB, real data symbols are less true to the model than the preamble."""
_TINY = np.float32(1e-12)


class Payload:
    """The decided symbols of a group of bursts, and what they say about the unknowns.

    The amplifier is not asked about: data drives it harder than the preamble does, so the answer
    would depend on how much of a packet was recorded.
    """

    def __init__(self, preambles: Preambles, group: Group, slope: np.ndarray) -> None:
        """`slope` is the phase that each burst gains over its preamble, good to a few degrees."""
        self._group = group
        self._preambles = preambles
        self._centre = symbol_windows(preambles.centre, group.rows)
        ends = PREAMBLE + DATA_SYMBOL * np.arange(self._centre.shape[1]) + _WINDOW.stop
        self._time = ends - (SYMBOL + 1) / 2
        self._channel = _safe_channel(group)
        self._tones = np.count_nonzero(self._channel, axis=1, keepdims=True)

        expected = np.outer(slope, group.model.later_gains(self._time)[:, TERMS.index("slope")])
        spectra = _spectra(symbol_windows(preambles.iq, group.rows))
        self._centre_tone = spectra[..., -1]
        tones = spectra[..., :-1] * _turn(-expected)[..., None]
        self._sent, gain, self._error = _decide(tones, self._channel)
        recorded = ends <= preambles.stop[group.rows, None]
        self._weight = self._weights(gain, recorded, _preamble_noise(preambles, group))
        self._phase = expected + np.angle(gain) * (self._weight > 0)
        first = tones[:, :1] * np.compress(IS_DATA, group.response, axis=1).conj()[:, None]
        self._opens_with_bpsk = ((realness(first) > LEAST_REALNESS) & recorded[:, :1]).any(axis=1)

    @property
    def symbols(self) -> np.ndarray:
        """How many were decided in each burst."""
        return np.count_nonzero(self._weight, axis=1)

    def openings(self, among: np.ndarray) -> Openings | None:
        """The bursts `among` these whose first symbol may be a SIGNAL field."""
        (chosen,) = np.nonzero(among & self._opens_with_bpsk)
        if not len(chosen):
            return None
        group, rows = self._group, self._group.rows[chosen]
        tones = symbol_windows(self._preambles.iq, rows) @ _tone_analysis(every=True)
        phase = self._phase[chosen]
        tones *= (_turn(-phase) / _TONE_SIZE)[..., None]
        decided = self.symbols[chosen]
        return Openings(rows, tones, phase, decided, group.response[chosen], group.misfit[chosen])

    def add_to(self, gram: np.ndarray) -> None:
        """Add the symbols' share to the normal equations of the images, the leakage and the DC."""
        for names, share in (
            (("image", "receiver_image"), self._image_equations()),
            (("leakage", "receiver_dc"), self._centre_equations()),
        ):
            unknowns = np.array([UNKNOWNS.index(name) for name in names])
            gram[:, unknowns[:, None], np.append(unknowns, -1)] += share

    def phase_reading(self) -> PhaseReading:
        """The symbols' mean phase, which lengthens the lever on the carrier offset.

        Their amplitude is ignored, since not every radio sends data at the preamble's power.
        """
        model, total = self._group.model, self._weight.sum(axis=1, dtype=float) + _TINY
        share = self._weight / total[:, None]
        noise = 1 / (total * (energy(self._channel) + _TINY)) + model.gain_noise
        return PhaseReading(
            mixture=model.later_gains(share @ self._time),
            phase=np.vecdot(share, self._phase),
            variance=noise * self._group.misfit / 2,
            trust=total / np.maximum(self.symbols, 1),
        )

    def _weights(
        self, gain: np.ndarray, recorded: np.ndarray, preamble_noise: np.ndarray
    ) -> np.ndarray:
        """For each symbol, 1 if as clean as the preamble; 0 from the first that does not fit."""
        noise = energy(self._error) / np.maximum(self._tones - 1, 1)
        misfit = self._group.misfit[:, None]
        fits = noise < _MOST_EXCESS_NOISE * misfit + _MOST_DISTORTION
        fits &= (np.abs(gain - 1) < _MOST_GAIN_ERROR) & (self._tones >= _FEWEST_TONES) & recorded
        cleanness = preamble_noise[:, None] / np.maximum(noise, np.maximum(misfit, _LEAST_NOISE))
        return np.logical_and.accumulate(fits, axis=1) * cleanness

    def _image_equations(self) -> np.ndarray:
        """Both images mirror each tone: the sender's before the channel, the other after it."""
        channel, mirrored = self._channel, self._channel[:, ::-1].conj()
        turn = np.vecdot(self._centre.conj(), self._centre) / SYMBOL * _turn(-2 * self._phase)
        by_symbol = np.stack([np.ones_like(turn), turn], axis=1)
        by_tone = np.stack([channel, mirrored], axis=1)
        weighted = by_symbol * self._weight[:, None]
        heard = (self._error * self._sent[..., ::-1]) @ by_tone.conj().mT
        right = np.vecdot(weighted, heard.mT)[..., None]
        left = _products(weighted, by_symbol) * _products(by_tone, by_tone)
        # Each symbol's own gain has taken up the image on one pair of tones.
        left *= 1 - 2 / np.maximum(self._tones, _FEWEST_TONES)[..., None]
        return np.concatenate([left, right], axis=2)

    def _centre_equations(self) -> np.ndarray:
        """The centre subcarrier is sent empty, so it holds only the leakage and the DC."""
        dc = self._centre.sum(axis=2) / SYMBOL**0.5
        leakage = SYMBOL**0.5 * self._group.response[:, SUBCARRIERS == 0] * _turn(self._phase)
        columns = np.stack([leakage, dc, self._centre_tone], axis=1)
        return _products(columns[:, :2] * self._weight[:, None], columns)


def _turn(phase: np.ndarray) -> np.ndarray:
    return np.exp(1j * phase).astype(np.complex64)


def _products(these: np.ndarray, those: np.ndarray) -> np.ndarray:
    return np.vecdot(these[:, :, None], those[:, None])


def symbol_windows(iq: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """(rows, symbols, samples)."""
    return iq[:, PREAMBLE:].reshape(len(iq), -1, DATA_SYMBOL)[rows, :, _WINDOW]


def _spectra(windows: np.ndarray) -> np.ndarray:
    """The data tones of each window, and last its centre tone."""
    tones = windows.reshape(-1, SYMBOL) @ _tone_analysis()
    return tones.reshape(*windows.shape[:2], tones.shape[1])


@cache
def _tone_analysis(every: bool = False) -> np.ndarray:
    waves = subcarrier_waves(np.r_[_WINDOW] - GUARD)
    waves = waves if every else np.hstack([waves[:, IS_DATA], waves[:, SUBCARRIERS == 0]])
    return np.ascontiguousarray(waves.conj() / SYMBOL**0.5, np.complex64)


def _preamble_noise(preambles: Preambles, group: Group) -> np.ndarray:
    """The misfit, unless the two long symbols are so alike that it must be mostly flaws."""
    pair = preambles.iq[group.rows, USABLE_END - 2 * SYMBOL : USABLE_END]
    unlike = energy(pair) - 2 * np.abs(np.vecdot(pair[:, :SYMBOL], pair[:, SYMBOL:]))
    return np.clip(_MOST_EXCESS_NOISE * unlike / (2 * SYMBOL), _TINY, group.misfit)


def _safe_channel(group: Group) -> np.ndarray:
    """The gain of each data tone; 0 where it or its mirror has faded too far to be decided."""
    channel = _TONE_SIZE * np.compress(IS_DATA, group.response, axis=1)
    safe = np.abs(channel) ** 2 > _LEAST_TONE_SNR * group.misfit[:, None]
    return channel * (safe & safe[:, ::-1])


def _decide(tones: np.ndarray, channel: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """What each symbol sent, its gain against the channel, and its error at a gain of 1."""
    channel = channel[:, None]
    matched = np.multiply(tones, channel.conj(), order="C")
    parts = matched.view(np.float32)
    best = np.argmax(np.abs(parts) @ _CONSTELLATIONS.T, axis=2)
    sent = np.copysign(_CONSTELLATIONS[best], parts).view(np.complex64)
    gain = np.vecdot(sent, matched) / (energy(channel) + _TINY)
    levelled = tones * (gain.conj() / (np.abs(gain) ** 2 + _TINY))[..., None]
    return sent, gain, levelled * (channel != 0) - channel * sent
