"""A gallery as files that other programs can run."""

import io
import os
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from radioprint import scoring
from radioprint.errors import InputError
from radioprint.gallery.model import Contents, Model


def write_export(contents: Contents, model: Model, folder: Path) -> list[Path]:
    """Write the ONNX experts, the scoring parameters and a script that uses them."""
    experts, voters = contents.columns.experts, contents.columns.voters
    parts = {f"trunk-{n}.onnx": graph for n, graph in enumerate(experts.trunks if experts else ())}
    if voters and voters.experts.neck:
        parts["neck.onnx"] = voters.experts.neck
    parts["gallery.json"] = orjson.dumps(_description(contents, model), option=orjson.OPT_INDENT_2)
    parts["score.py"] = files(__package__).joinpath("exported_score.py").read_bytes()
    np.savez(archive := io.BytesIO(), **_arrays(contents, model))
    parts["scoring.npz"] = archive.getvalue()
    for path in (folder, *(folder / name for name in parts)):
        if os.path.lexists(path) and not (path == folder and path.is_dir()):
            raise InputError(f"{path} already exists; choose another folder, or remove it")
    folder.mkdir(parents=True, exist_ok=True)
    for name, data in parts.items():
        with (folder / name).open("xb") as file:  # never through a link
            file.write(data)
    return [folder / name for name in parts]


def _description(contents: Contents, model: Model) -> dict[str, Any]:
    front_end, columns, scorer = contents.front_end, contents.columns, model.scorer
    rule, one = contents.settings.rule, np.ones(1)
    score = rule.score if columns.voters else "fused"
    least, strong, margin = scorer.thresholds.least_scores(rule, one)[0].tolist()
    return {
        "signal": front_end.name,
        "features": [feature.name for feature in front_end.features],
        "columns": columns.names,
        "residual_shape": front_end.residual_shape,
        "trunks": len(columns.experts.trunks) if columns.experts else 0,
        "devices": model.names,
        "modes": list(scorer.modes),
        "mixed_models": scorer.priors.mixed_models,
        "has_carrier": scorer.priors.has_carrier,
        "biases": {
            mode: scorer.oscillators.bias(np.array([mode]), None)[0].item() for mode in scorer.modes
        },
        "degrees": {"carrier": scoring.CARRIER_DEGREES, "features": scoring.FEATURE_DEGREES},
        "score": score,
        "threshold": least if score == "fused" else scorer.thresholds.least_vote(rule, one).item(),
        "strong_score": strong,
        "surprises": scorer.thresholds.surprises(rule, one)[0, :2].tolist(),
        "margin": margin,
    }


def _arrays(contents: Contents, model: Model) -> dict[str, Any]:
    scorer, voters = model.scorer, contents.columns.voters
    own = scorer.oscillators
    arrays = {
        "weights": scorer.thresholds.weights,
        "carrier": np.array([own.offset, own.spread, own.steady_noise, own.noise_slope]),
        "population": np.array([own.centre, own.between]),
    }
    if voters and scorer.ballot:
        arrays |= {"fingerprints": scorer.ballot.fingerprints, "neck_columns": voters.columns}
        arrays["neck_centre"] = voters.experts.tensors.get("centre", np.zeros(len(voters.columns)))
    for number, plda in enumerate(scorer.modes.values()):
        space = vars(plda.space(np.zeros(len(plda.joint), bool))) | {"present": plda.present}
        arrays |= {f"{name}_{number}": values for name, values in space.items()}
    return arrays
