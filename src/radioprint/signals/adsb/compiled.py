"""How this package's sample-rate loops are compiled."""

import numpy as np
from numba import njit

compiled = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")


def read_only(iq: np.ndarray) -> np.ndarray:
    """The one kind of array that the loops take, so that no input makes them compile anew."""
    view = np.ascontiguousarray(iq, np.complex64).view()
    view.flags.writeable = False
    return view
