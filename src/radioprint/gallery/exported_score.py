"""Score bursts against an exported radioprint gallery, with NumPy and ONNX Runtime alone.

    python score.py bursts.npz

The file holds the front end's output as the arrays `features`, `residual` and `noise`. Where the
signal has them, it also holds `mode`, and `variance` in the shape of `features`.
"""

import json
import os
import sys
from pathlib import Path

import numpy as np

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # must come before the import
import onnxruntime

CHECK, LEARNED = 3, 4


def score(
    folder: Path,
    features: np.ndarray,
    residual: np.ndarray,
    noise: np.ndarray,
    variance: np.ndarray | None = None,
    mode: np.ndarray | None = None,
) -> list[dict[str, object]]:
    """The device (None unless it is named), nearest device and score of each burst."""
    gallery = json.loads((folder / "gallery.json").read_bytes())
    model = dict(np.load(folder / "scoring.npz"))
    order = [gallery["features"].index(name) for name in gallery["columns"]]
    learned = [_run(folder / f"trunk-{n}.onnx", residual) for n in range(gallery["trunks"])]
    vectors = np.hstack([features[:, order], *learned], dtype=np.float32)
    stated = np.zeros(vectors.shape)
    if variance is not None:
        stated[:, : len(order)] = np.nan_to_num(variance[:, order])
    embeddings = [None] * len(vectors)
    if (folder / "neck.onnx").exists():
        inputs = vectors[:, model["neck_columns"]]
        inputs = np.where(np.isnan(inputs), model["neck_centre"], inputs)
        embeddings = list(_run(folder / "neck.onnx", inputs).swapaxes(0, 1))
    elif "fingerprints" in model:
        embeddings = list(
            np.swapaxes(learned / np.linalg.norm(learned, axis=2, keepdims=True), 0, 1)
        )
    verdicts: list[dict[str, object]] = []
    for row, vector in enumerate(vectors):
        own = gallery["modes"][0] if mode is None else str(mode[row])
        burst = vector, stated[row], float(noise[row]), own
        nearest, value, named = _decide(gallery, model, burst, embeddings[row])
        name = gallery["devices"][nearest]
        verdicts.append({"device": name if named else None, "nearest": name, "score": value})
    return verdicts


def _decide(
    gallery: dict, model: dict, burst: tuple, embedding: np.ndarray | None
) -> tuple[int, float, bool]:
    count = len(gallery["devices"])
    shares = np.zeros(count)
    if embedding is not None:
        cosines = np.einsum("ec,edc->ed", embedding, model["fingerprints"])
        choice, strength = cosines[:, :count].argmax(axis=1), cosines[:, :count].max(axis=1)
        votes = np.where(cosines.max(axis=1) > strength, count + np.arange(len(choice)), choice)
        counts = np.bincount(votes, minlength=count)
        shares = counts / len(votes)
        if gallery["score"] != "fused":
            voted = _winner(votes, strength)
            entropy = -shares[counts > 0] @ np.log(shares[counts > 0])
            value = float(counts.max() if gallery["score"] == "agreement" else -entropy)
            voted = voted if voted < count else _winner(choice, strength)
            return voted, value, value >= gallery["threshold"] - 1e-9

    scores, misfit, weights = _features(gallery, model, *burst)
    scores += model["weights"][2] * shares[:count]
    if gallery["has_carrier"] and np.isfinite(burst[0][0]):
        offset_hz = burst[0][0] - gallery["biases"].get(burst[3], 0)
        ratio, square = _carrier(gallery, model, offset_hz, burst[1][0] or burst[2])
        scores, misfit, weights = scores + ratio, misfit + square, np.append(weights, 1)
    nearest = int(scores.argmax())
    best, second = scores[nearest], np.delete(scores, nearest).max(initial=-np.inf)
    spread = np.sqrt(2 / 9 * weights @ weights) / weights.sum()
    usual, rare = weights.sum() * (1 - spread**2 + spread * np.array(gallery["surprises"])) ** 3
    fits = misfit[nearest] <= (rare if best >= gallery["strong_score"] else usual)
    clear = best >= gallery["threshold"] and best - second >= gallery["margin"]
    return nearest, float(best), bool(fits and clear)


def _features(
    gallery: dict, model: dict, vector: np.ndarray, stated: np.ndarray, noise: float, mode: str
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each device's score and misfit by all but the carrier, and the axes' weights in it."""
    count, mixed = len(gallery["devices"]), gallery["mixed_models"]
    mode = mode if mode in gallery["modes"] or not mixed else ""
    if mode not in gallery["modes"]:
        return np.full(count, -1e4 * mixed), np.full(count, 1e4 * mixed), np.empty(0)
    suffix = f"_{gallery['modes'].index(mode)}"
    space = {
        name.removesuffix(suffix): each for name, each in model.items() if name.endswith(suffix)
    }
    point = np.nan_to_num(vector - space["centre"]) @ space["axes"]
    held = np.isnan(vector) @ np.abs(space["axes"]) == 0
    error = space["steady_noise"] + noise * space["noise_slope"] + stated @ space["axes"] ** 2
    offsets, variance = point - space["centres"], space["widths"] + error
    anyone, degrees = space["between"] + space["visit"] + error, gallery["degrees"]["features"]
    squares, theirs = offsets**2 / variance, (offsets if mixed else point) ** 2 / anyone
    ratios = (
        -(
            np.log(variance / anyone)
            + (degrees + 1) * np.log((degrees + squares) / (degrees + theirs))
        )
        / 2
    )
    trust = model["weights"][(space["kind"] == LEARNED).astype(int)]
    telling = np.minimum(trust, 1) * (1 if mixed else space["between"] / anyone)
    weights = held * np.where(space["kind"] == CHECK, 1, np.maximum(telling**2, 1e-6))
    absent = 1e4 * (mixed & ~space["present"])
    scores = ratios @ (trust * held * (space["kind"] != CHECK)) - absent
    return scores, squares / np.sqrt(1 + squares / degrees) @ weights + absent, weights


def _carrier(
    gallery: dict, model: dict, offset_hz: float, noise: float
) -> tuple[np.ndarray, np.ndarray]:
    offsets, spread, steady, slope = model["carrier"]
    centre, between = model["population"]
    variance, degrees = spread + steady + slope * noise, gallery["degrees"]["carrier"]
    apart = offset_hz - (offsets if gallery["mixed_models"] else centre)
    tail = np.log1p((offset_hz - offsets) ** 2 / variance / (degrees - 2))
    theirs = np.log1p(apart**2 / (between + variance) / (degrees - 2))
    return (np.log1p(between / variance) + (degrees + 1) * (theirs - tail)) / 2, (
        degrees - 0.5
    ) * tail


def _winner(votes: np.ndarray, strength: np.ndarray) -> int:
    return int(np.lexsort([np.bincount(votes, strength), np.bincount(votes)])[-1])


def _run(graph: Path, rows: np.ndarray) -> np.ndarray:
    session = onnxruntime.InferenceSession(graph)
    return session.run(None, {"input": rows.astype(np.float32)})[0]


if __name__ == "__main__":
    for verdict in score(Path(__file__).parent, **np.load(sys.argv[1])):
        print(json.dumps(verdict))
