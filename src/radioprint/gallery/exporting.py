"""A gallery as files that other programs can run."""

import os
from importlib.resources import files
from pathlib import Path

import numpy as np
import orjson

from radioprint.errors import InputError
from radioprint.gallery.gallery import Gallery
from radioprint.gallery.scorer import SHORTLIST


def export(gallery: Gallery | str | os.PathLike[str], out: str | os.PathLike[str]) -> list[Path]:
    """Write the ONNX experts, the scoring parameters and a script that uses them."""
    gallery = Gallery.current(gallery)
    model, experts, folder = gallery.model, gallery.state.experts, Path(out)
    graphs = {f"trunk-{number}.onnx": graph for number, graph in enumerate(experts.trunks)}
    contents = graphs | ({"neck.onnx": experts.neck} if experts.neck else {})
    contents["gallery.json"] = orjson.dumps(_description(gallery), option=orjson.OPT_INDENT_2)
    contents["score.py"] = files(__package__).joinpath("exported_score.py").read_bytes()
    written = [folder / name for name in (*contents, "scoring.npz")]
    for path in (folder, *written):
        if path.is_file():
            raise InputError(f"{path} already exists; choose another folder, or remove it")
    folder.mkdir(parents=True, exist_ok=True)
    for name, data in contents.items():
        (folder / name).write_bytes(data)
    scorer = model.scorer
    np.savez(
        written[-1],
        **vars(scorer.population),
        degrees=scorer.degrees,
        centres=scorer.centres,
        uncertainty=scorer.uncertainty,
        fingerprints=scorer.fingerprints,
        weights=model.calibration.weights,
    )
    return written


def _description(gallery: Gallery) -> dict[str, object]:
    front_end, method, model = gallery.front_end, gallery.state.method, gallery.model
    threshold = model.threshold(method, np.ones(1))
    return {
        "signal": front_end.name,
        "features": [feature.name for feature in front_end.features],
        "residual_shape": front_end.residual_shape,
        "trunks": len(gallery.state.experts.trunks),
        "devices": model.names,
        "score": method.score,
        "threshold": float(threshold[0]),
        "shortlist": SHORTLIST,
    }
