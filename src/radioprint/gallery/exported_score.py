"""Score bursts against an exported radioprint gallery, with NumPy and ONNX Runtime alone.

    python score.py bursts.npz

The file holds the front end's output as the arrays `features`, `residual` and `noise`.
"""

import json
import os
import sys
from pathlib import Path

import numpy as np

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # must come before the import
import onnxruntime


def score(
    folder: Path, features: np.ndarray, residual: np.ndarray, noise: np.ndarray
) -> list[dict[str, object]]:
    """The device (None for a stranger), nearest device and score of each burst."""
    gallery = json.loads((folder / "gallery.json").read_bytes())
    model = dict(np.load(folder / "scoring.npz"))
    traits = [_run(folder / f"trunk-{n}.onnx", residual) for n in range(gallery["trunks"])]
    vectors = np.hstack([features, *traits], dtype=np.float32)
    if (folder / "neck.onnx").exists():
        embeddings = _run(folder / "neck.onnx", vectors)
    else:
        embeddings = np.array(traits) / np.linalg.norm(traits, axis=2, keepdims=True)
    verdicts: list[dict[str, object]] = []
    for vector, embedding, level in zip(vectors, embeddings.swapaxes(0, 1), noise, strict=True):
        nearest, value = _decide(gallery, model, vector, embedding, level)
        name = gallery["devices"][nearest]
        known = value >= gallery["threshold"] - 1e-9
        verdicts.append({"device": name if known else None, "nearest": name, "score": value})
    return verdicts


def _decide(
    gallery: dict, model: dict, vector: np.ndarray, embedding: np.ndarray, noise: float
) -> tuple[int, float]:
    cosines = np.einsum("ec,edc->ed", embedding, model["fingerprints"])
    votes = np.bincount(cosines.argmax(axis=1), minlength=cosines.shape[1])
    strength = np.bincount(cosines.argmax(axis=1), cosines.max(axis=1), cosines.shape[1])
    voted, shares = int(np.lexsort([strength, votes])[-1]), votes / votes.sum()
    if gallery["score"] == "agreement":
        return voted, float(votes[voted])
    if gallery["score"] == "entropy":
        return voted, float(shares[votes > 0] @ np.log(shares[votes > 0]))

    point = (vector - model["centre"]) @ model["axes"]
    variance = model["drift"] + model["steady_noise"] + noise * model["noise_slope"]
    offsets = point - model["centres"]
    distance = (offsets**2 / (variance + model["uncertainty"].mean(axis=0))).sum(axis=1)
    candidates = np.append(np.argsort(distance)[: gallery["shortlist"]], voted)
    own = _student(offsets[candidates], variance + model["uncertainty"][candidates], model)
    ratios = own - _student(point, variance + model["between"], model)
    fused = ratios @ model["weights"][model["part"]] + model["weights"][-1] * shares[candidates]
    return int(candidates[fused.argmax()]), float(fused.max())


def _student(offset: np.ndarray, variance: np.ndarray, model: dict) -> np.ndarray:
    degrees = model["degrees"]
    return -(np.log(variance) + (degrees + 1) * np.log1p(offset**2 / variance / degrees)) / 2


def _run(graph: Path, rows: np.ndarray) -> np.ndarray:
    session = onnxruntime.InferenceSession(graph)
    return session.run(None, {"input": rows.astype(np.float32)})[0]


if __name__ == "__main__":
    for verdict in score(Path(__file__).parent, **np.load(sys.argv[1])):
        print(json.dumps(verdict))
