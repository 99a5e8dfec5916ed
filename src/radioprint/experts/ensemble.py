"""The trained ensemble, run in ONNX Runtime."""

import os
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from radioprint.errors import GalleryError
from radioprint.signals import Bursts

_VALUES_PER_RUN = 1 << 17  # keeps a run's activations in cache, and a large network's in memory


@dataclass(frozen=True)
class Experts:
    """Independent networks that each turn a burst into a point on a sphere.

    An expert's *trunk* reads the residual and gives a few *traits*: what it has learned to tell
    radios by, beyond the measured features. A burst's *vector* is its features followed by every
    expert's traits. From the features and its own traits, an expert's *neck* then makes the
    *embedding*, whose cosine with each device's *fingerprint* decides the expert's vote.
    """

    count: int
    trunks: tuple[bytes, ...]
    """ONNX graphs whose outputs, side by side, are the traits."""
    neck: bytes
    """One ONNX graph for all experts; empty where the traits are already the embeddings."""
    tensors: dict[str, np.ndarray]
    """The neck's weights, for further training."""
    echo_shifts: np.ndarray
    """Examples of how far a change of channel moves a vector."""
    virtual_shifts: np.ndarray
    """Examples of how far another radio of the same model may lie."""

    def vectors(self, bursts: Bursts) -> np.ndarray:
        """float32 (bursts, features + traits). Bursts from a cluster bring their traits along."""
        traits = self.traits(bursts.residual) if bursts.learned is None else bursts.learned
        return np.nan_to_num(np.hstack([bursts.features, traits], dtype=np.float32))

    def traits(self, residual: np.ndarray) -> np.ndarray:
        """float32 (bursts, experts * traits of one)."""
        step = max(_VALUES_PER_RUN // int(np.prod(residual.shape[1:])), 1)
        parts = [residual[first : first + step] for first in range(0, len(residual), step)]
        return np.vstack(
            [
                np.hstack([_run(trunk, part) for trunk in self._trunk_sessions])
                for part in parts or [residual]
            ]
        )

    def embed(self, vectors: np.ndarray, feature_count: int) -> np.ndarray:
        """Unit embeddings: float32 (experts, vectors, channels)."""
        if self.neck:
            return _run(self._neck_session, vectors)
        width = (vectors.shape[1] - feature_count) // self.count
        traits = vectors[:, feature_count:].reshape(len(vectors), self.count, width)
        return unit(traits.transpose(1, 0, 2).astype(np.float32))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    @cached_property
    def _trunk_sessions(self) -> list[Any]:
        return [_session(graph) for graph in self.trunks]

    @cached_property
    def _neck_session(self) -> Any:
        return _session(self.neck)


def unit(rows: np.ndarray) -> np.ndarray:
    """Scale to length 1 along the last axis."""
    return rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), 1e-12)


def _session(graph: bytes) -> Any:
    # ONNX Runtime reports to its makers unless told not to before it loads.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    # Small graphs gain nothing from threads, and the front end wants the other cores.
    options.intra_op_num_threads = 1 if len(graph) < 5e6 else 0
    # A graph may name files that hold its weights; someone else's gallery must not reach any.
    options.add_session_config_entry(
        "session.model_external_initializers_file_folder_path", os.devnull
    )
    try:
        return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors have no other base in common
        raise GalleryError(f"the gallery is damaged: its experts do not load ({error})") from None


def _run(session: Any, rows: np.ndarray) -> np.ndarray:
    return session.run(None, {"input": np.ascontiguousarray(rows, np.float32)})[0]
