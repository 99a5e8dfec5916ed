"""The trained ensemble, run in ONNX Runtime."""

import os
from collections.abc import Mapping, Sequence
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

    An expert's *trunk* reads the residual and gives a few *learned features*, which tell radios
    apart beyond the measured ones. A burst's *vector* is its features followed by every expert's
    learned features. From the features and its own learned ones, an expert's *neck* then makes the
    *embedding*, whose cosine with each device's *fingerprint* decides the expert's vote.
    """

    count: int
    trunks: tuple[bytes, ...]
    """ONNX graphs whose outputs, side by side, are the learned features."""
    neck: bytes
    """One ONNX graph for all experts; empty where the learned features are the embeddings."""
    tensors: dict[str, np.ndarray]
    """The neck's weights, for further training."""
    echo_shifts: np.ndarray
    """Examples of how far a change of channel moves a vector."""
    virtual_shifts: np.ndarray
    """Examples of how far another radio of the same model may lie."""

    def vectors(self, bursts: Bursts) -> np.ndarray:
        """float32 (bursts, features + learned features), with NaN for what was not measured."""
        learned = self.learned(bursts.residual) if bursts.learned is None else bursts.learned
        return np.hstack([bursts.features, learned], dtype=np.float32)

    def learned(self, residual: np.ndarray) -> np.ndarray:
        """float32 (bursts, experts * learned features of one); NaN where the residual is."""
        if not self.trunks:
            return np.empty((len(residual), 0), np.float32)
        step = max(_VALUES_PER_RUN // int(np.prod(residual.shape[1:])), 1)
        parts = [residual[first : first + step] for first in range(0, len(residual) or 1, step)]
        learned = np.vstack(
            [np.hstack([_run(trunk, part) for trunk in self._trunk_sessions]) for part in parts]
        )
        learned[~has_residual(residual)] = np.nan
        return learned

    def embed(self, vectors: np.ndarray, feature_count: int) -> np.ndarray:
        """Unit embeddings: float32 (experts, vectors, channels). NaN counts as the mean."""
        if self.neck:
            return _run(self._neck_session, self.filled(vectors))
        width = (vectors.shape[1] - feature_count) // self.count
        shares = np.nan_to_num(vectors[:, feature_count:], nan=1 / width).astype(np.float32)
        return unit(shares.reshape(len(vectors), self.count, width).transpose(1, 0, 2))

    def filled(self, vectors: np.ndarray) -> np.ndarray:
        """The neck's input: `vectors` with the training mean in place of NaN."""
        return np.where(np.isnan(vectors), self.tensors["centre"], vectors)

    def fingerprints(
        self, means: np.ndarray, tensors: Sequence[Mapping[str, np.ndarray]], feature_count: int
    ) -> np.ndarray:
        """(experts, devices, channels): as trained, else the embedding of the device's mean."""
        fingerprints = self.embed(means, feature_count).copy()
        for number, own in enumerate(tensors):
            if (trained := own.get("fingerprint")) is not None:
                fingerprints[:, number] = 0
                fingerprints[:, number, : trained.shape[1]] = unit(trained)
        return fingerprints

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


def has_residual(residual: np.ndarray) -> np.ndarray:
    """A mask of the bursts whose residual was measured."""
    return ~np.isnan(residual).any(axis=tuple(range(1, residual.ndim)))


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
