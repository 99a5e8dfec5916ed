"""What a flawed preamble looks like after any channel of a given length.

To first order a transmitter sends the ideal preamble plus a small multiple of each of `TERMS`, and
the channel acts on them all alike. Everything here that does not depend on the burst is worked
out once, so that a batch of bursts costs a few matrix products.
"""

from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from radioprint.signals.wifi.waveform import (
    IS_DATA,
    PERIOD,
    PREAMBLE,
    SEAM,
    SYMBOL,
    energy,
    preamble,
    subcarrier_waves,
)

TERMS = ("slope", "image", "cubic", "leakage", "ramp", "settling")
UNKNOWNS = (*TERMS, "receiver_image", "receiver_dc")
RAMP_DECAY = 8.0
SETTLING_DECAY = 32.0
"""The time constants of the ramp and of the settling, in samples."""
REACHES = ((-1, 2), (-3, 7), (-5, 16), (-9, 30), (-8, 52))
"""The channel lengths on offer: earliest and latest path, in samples from the start."""
USABLE_BEGIN = 5
"""The first samples depend on the timing and on the antennas in use more than on the radio."""
USABLE_END = PREAMBLE - 4
"""Early paths bring the next symbol, and with it the message, into the last few samples."""

_STEADY_FROM = 2 * PERIOD
"""The channel is estimated from here on, where the turn-on ramp cannot pass for an echo."""
_OVERSAMPLING = 2
_LOOP = 384
"""The waves are periodic in this many samples: the preamble, then room for every echo."""
_WEAKEST_SHAPE = 0.01
_DAMPING = 0.03
_GAIN_TERMS = ("slope", "ramp", "settling")


@dataclass(frozen=True)
class Model:
    """Matrices for one stretch of the preamble and one channel length.

    A channel is a few coordinates, each the weight of one shape that such a channel can give the
    ideal preamble.
    """

    stretch: slice
    """Samples of the preamble; all else counts from its start."""
    steady: slice
    steady_samples: int
    """In `steady`, less the seam."""
    estimator: np.ndarray
    """(samples, coordinates): from a burst to its channel. Orthonormal."""
    shapes: np.ndarray
    """(coordinates, samples): all that the channel alone can explain. Orthonormal."""
    terms: np.ndarray
    """(coordinates, terms * samples): each term through the channel, less what `shapes` explain."""
    response: np.ndarray
    """(coordinates, subcarriers): the channel's gain at each subcarrier."""
    seam: np.ndarray
    """(coordinates, samples): what the channel makes of the ideal `SEAM`."""
    absorbed: np.ndarray
    """What each of `UNKNOWNS` adds to the data tones' mean gain in `response`."""
    gain_noise: float
    """The variance of that mean gain at 0 dB."""

    def later_gains(self, time: np.ndarray) -> np.ndarray:
        """(times, unknowns): what each adds to the gain of data at `time`, beyond `response`."""
        gains = np.tile(-self.absorbed, (len(time), 1))
        gains[:, TERMS.index("slope")] += time / PREAMBLE - 0.5
        return gains

    @property
    def has_long_symbol(self) -> bool:
        """Whether the stretch holds enough of the long field to show every subcarrier."""
        return self.stretch.stop - SEAM.stop >= SYMBOL


@lru_cache(maxsize=40)
def model(begin: int, end: int, reach: tuple[int, int]) -> Model:
    """The model of samples `begin` to `end` of the preamble."""
    delays = np.arange(reach[0] * _OVERSAMPLING, reach[1] * _OVERSAMPLING + 1)
    waves = _waves()[:, np.arange(PREAMBLE) * _OVERSAMPLING - delays[:, None]]
    seam = waves[0, :, SEAM].copy()
    waves[..., SEAM] = 0
    waves = waves[..., begin:end]
    in_use = np.ones(PREAMBLE, bool)
    in_use[:_STEADY_FROM] = in_use[SEAM] = False
    steady = waves[0] * in_use[begin:end]
    paths, strength, steady_shapes = np.linalg.svd(steady, full_matrices=False)
    kept = strength > _WEAKEST_SHAPE * strength[0]
    # Weak shapes lie at the band's edges; undamped, their noise would swamp the response there.
    gain = strength / (strength**2 + (_DAMPING * strength[0]) ** 2)
    paths = (paths * gain)[:, kept].conj().T
    shapes = np.linalg.qr((paths @ waves[0]).T).Q.T
    terms = paths @ waves[1:]
    terms -= terms @ shapes.conj().T @ shapes
    estimator = steady_shapes[kept].conj().T
    response = paths @ subcarrier_waves(-delays / _OVERSAMPLING)
    mean_gain = response[:, IS_DATA].mean(axis=1)
    ideal_gain, *term_gains = (waves[:, -delays[0]] @ estimator @ mean_gain).real
    is_gain = np.isin(TERMS, _GAIN_TERMS)
    return Model(
        stretch=slice(begin, end),
        steady=slice(max(_STEADY_FROM - begin, 0), None),
        steady_samples=int(in_use[begin:end].sum()),
        estimator=_compact(estimator),
        shapes=_compact(shapes),
        terms=_compact(terms.transpose(1, 0, 2).reshape(len(paths), -1)),
        response=_compact(response),
        seam=_compact(paths @ seam),
        absorbed=np.pad(is_gain * term_gains / ideal_gain, (0, len(UNKNOWNS) - len(TERMS))),
        gain_noise=float(energy(mean_gain)),
    )


def _compact(matrix: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(matrix, np.complex64)


@cache
def _waves() -> np.ndarray:
    """The preamble and then each term, oversampled and band-limited as a receiver leaves them."""
    time = np.arange(_LOOP * _OVERSAMPLING) / _OVERSAMPLING
    ideal = preamble(time)
    power = np.abs(ideal) ** 2
    terms = {
        "slope": ideal * (time / PREAMBLE - 0.5),
        "image": ideal.conj(),
        "cubic": ideal * (power - np.sum(power**2) / np.sum(power)),
        "leakage": time < PREAMBLE,
        "ramp": ideal * np.exp(-time / RAMP_DECAY),
        "settling": ideal * np.exp(-time / SETTLING_DECAY),
    }
    cycles_per_sample = np.abs(np.fft.fftfreq(len(time), 1 / _OVERSAMPLING))
    passband = np.interp(cycles_per_sample, [0.43, 0.5], [1, 0])
    return np.fft.ifft(np.fft.fft([ideal, *(terms[name] for name in TERMS)]) * passband)
