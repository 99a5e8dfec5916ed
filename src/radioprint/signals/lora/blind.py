"""Locking on symbols that come without downchirps: a header, a payload or a bare preamble.

In a window that is t chips late, symbol s peaks at s + t + offset. The peak's phase, in cycles,
is s * round(t) / chips plus `offset` for each symbol gone by. Fitting both to the phases gives
the offset to about a thousandth of a bin, but not its whole bins: those show only in the moment
at which each sweep wraps from the top of the band to the bottom.
"""

from dataclasses import replace

import numpy as np

from radioprint.dsp import phasor, power_of
from radioprint.signals.lora.baseband import Baseband
from radioprint.signals.lora.chirp import centred, dechirp, pick, running_sum, upchirp
from radioprint.signals.lora.coding import REDUCED_STEP
from radioprint.signals.lora.lock import SYMBOLS, Lock, Sweeps

_TRIAL_STARTS = 8
_TRIAL_TURNS = np.arange(-14, 15) / 40
"""How far, in bins, the turn from symbol to symbol may lie from where the peaks put the offset."""
_BENEFIT_OF_DOUBT = 0.25
"""Support for the assumed bins, which decides where a narrow filter has blurred the wraps."""
_SEARCHED_SYMBOLS = 18
"""Room for a run of symbols behind the remains of a preamble, sync word and downchirps."""


def rising_edge(baseband: Baseband, chips: int) -> np.ndarray:
    """The chip at which each row's power rises; 0 unless a silence plainly comes first."""
    heard = power_of(baseband.recorded[..., 0])
    blocks = heard[:, : baseband.length // chips * chips].reshape(len(heard), -1, chips)
    means = blocks.mean(axis=2)
    level = running_sum(means, 4).max(axis=1, keepdims=True) / 4 + 1e-30
    loud = np.minimum((means > 0.8 * level).argmax(axis=1) + 1, means.shape[1] - 1)
    excess = (heard[:, : (loud.max() + 1) * chips] / level - 0.55).cumsum(axis=1)
    excess[np.arange(excess.shape[1]) > loud[:, None] * chips] = np.inf
    flutter = (blocks[np.arange(len(heard)), loud] / level).var(axis=1)
    return np.where(excess.min(axis=1) < -0.3 - 8 * flutter, excess.argmin(axis=1) + 1.0, 0.0)


def find_symbols(baseband: Baseband, edge: np.ndarray, chips: int) -> np.ndarray:
    """Roughly where the first clear run of symbols starts, from each row's `edge` on."""
    count = int(np.clip(baseband.length // chips + 1, SYMBOLS, _SEARCHED_SYMBOLS))
    trials = (chips * np.arange(_TRIAL_STARTS) / _TRIAL_STARTS)[:, None] + [0, 0.5]
    trials = trials.ravel() - chips // 2
    clarity = np.empty((len(baseband), count, len(trials)), np.float32)
    for column, trial in enumerate(trials):
        windows = baseband.symbols(edge + trial, count, chips)
        clarity[..., column] = np.abs(np.fft.fft(windows * upchirp(chips).conj(), 2 * chips)).max(2)
    runs = running_sum(clarity, SYMBOLS)
    best = runs.max(axis=2)
    symbol = (best >= 0.95 * best.max(axis=1, keepdims=True)).argmax(axis=1)
    return edge + symbol * chips + trials[pick(runs.argmax(axis=2), symbol)]


def lock_on_symbols(baseband: Baseband, start: np.ndarray, chips: int) -> Lock:
    """Lock on symbols that begin near `start`, leaving the offset's whole bins to `settle`."""
    windows = baseband.symbols(start, SYMBOLS, chips)
    fraction = _common_fraction(dechirp(windows))
    spectra = dechirp(windows, fraction)
    peaks = np.abs(spectra).argmax(axis=2)
    steps = np.arange(SYMBOLS)
    gains = pick(spectra, peaks) * phasor(-fraction[:, None] * steps)

    reach = chips // _TRIAL_STARTS - 1
    delays = np.array(sorted(range(-reach, reach + 1), key=abs))
    roots = phasor(-np.arange(chips) / chips)
    delayed = gains[:, None] * roots[peaks[:, None] * delays[:, None] & (chips - 1)]
    match = np.abs(delayed.reshape(-1, SYMBOLS) @ phasor(-np.outer(steps, _TRIAL_TURNS)))
    match = match.reshape(len(start), len(delays), -1)
    match *= (1 - 1e-4 * np.abs(delays, dtype=np.float32))[:, None]  # equal symbols fit any delay
    delay, turn = np.divmod(match.reshape(len(start), -1).argmax(axis=1), len(_TRIAL_TURNS))
    late = delays[delay, None]
    starts = start[:, None] - late + chips * steps
    return Lock(chips, starts, (peaks - late) % chips, fraction + _TRIAL_TURNS[turn])


def settle(
    baseband: Baseband, rough: Lock, edge: np.ndarray, usual: float
) -> tuple[Lock, np.ndarray]:
    """Refine a lock and find its offset's whole bins. Also returns the bins left in doubt.

    At one sample a chip, the wraps leave no trace that a receiver's filter could not have made.
    The offset is then known up to a multiple of some bins, and the one nearest `usual` is taken.
    """
    sweeps = Sweeps(baseband, rough)
    # What was read where there is no symbol must not hide that the others are all alike.
    clearest = pick(rough.symbols, np.abs(sweeps.gains).argmax(axis=1))[:, None]
    lock = replace(sweeps.refined(), symbols=np.where(sweeps.present, rough.symbols, clearest))
    assumed, doubt = _assumed_move(lock, edge, usual)
    if not baseband.oversampled:
        return lock.moved(assumed), doubt

    moves = np.arange(-lock.chips // 4, lock.chips // 4 + 1)
    support = _wrap_support(baseband, lock) + _BENEFIT_OF_DOUBT * (moves == assumed[:, None])
    seen = lock.moved(moves[support.argmax(axis=1)])
    return Sweeps(baseband, seen).refined(), np.zeros(len(baseband))


def _assumed_move(lock: Lock, edge: np.ndarray, usual: float) -> tuple[np.ndarray, np.ndarray]:
    """The whole bins to add to the offset if the wraps say nothing, and the period of that."""
    first = lock.symbols[:, 0]
    header = ((lock.symbols - first[:, None]) % REDUCED_STEP == 0).all(axis=1)
    period = np.where(header & ~lock.repeats, REDUCED_STEP, 1)
    by_values = first + period * np.rint((usual - lock.offset - first) / period)
    # A bare preamble begins with a whole upchirp, less than a chip before the power rises.
    by_edge = centred(first - np.ceil(lock.starts[:, 0] - edge - 0.1), lock.chips)
    return np.where(lock.repeats, by_edge, by_values).astype(int), period


def _common_fraction(spectra: np.ndarray) -> np.ndarray:
    """How far between two bins the peaks of each row lie."""
    top = np.abs(spectra).argmax(axis=2)
    below, middle, above = (pick(spectra, top + step) for step in (-1, 0, 1))
    fractions = ((below - above) / (2 * middle - below - above + 1e-30)).real
    return np.angle((power_of(middle) * phasor(fractions)).sum(axis=1)) / (2 * np.pi)


def _wrap_support(baseband: Baseband, lock: Lock) -> np.ndarray:
    """How well each move by whole bins, up to a quarter band each way, places the wraps.

    A sample that comes a fraction of a chip late is turned by that fraction of a cycle if it is
    put on the wrong side of the wrap, so the samples between the chips say most. A sharp wrap
    loses about 1 with each bin of error.
    """
    reach = lock.chips // 4
    sweeps = Sweeps(baseband, lock, at=lock.starts + 0.5)
    weights = sweeps.gains.conj() * sweeps.present
    weights /= power_of(weights).sum(axis=1, keepdims=True) + 1e-30
    ratio = sweeps.ratio * weights[..., None]
    turn = phasor(sweeps.lateness)[..., None]
    later = (ratio[..., :reach] * (turn.conj() - 1)).real.sum(axis=1).cumsum(axis=1)
    sooner = (ratio[..., : -reach - 1 : -1] * (turn - 1)).real.sum(axis=1).cumsum(axis=1)
    return np.hstack([sooner[:, ::-1], np.zeros((len(ratio), 1)), later])
