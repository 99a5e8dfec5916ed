"""The compact experts as ONNX graphs. All experts of an ensemble run as one batch of matrices."""

from collections.abc import Mapping

import numpy as np

_TRUNK = """
trunk (float[bursts, values] input) => (float[bursts, learned] output) {
    centred = Sub(input, centre)
    output = MatMul(centred, weights)
}"""
_NECK = """
neck (float[bursts, values] input) => (float[experts, bursts, width] output) {
    centred = Sub(input, centre)
    scaled = Mul(centred, scale)
    gathered = Gather <axis = 1> (scaled, columns)
    own = Transpose <perm = [1, 0, 2]> (gathered)
    turns = MatMul(own, frequencies)
    angles = Add(turns, phases)
    hidden = Sin(angles)
    mixed = MatMul(hidden, channels)
    raw = Add(mixed, channel_bias)
    output = LpNormalization <axis = 2> (raw)
}"""


def trunk_graph(centre: np.ndarray, weights: np.ndarray) -> bytes:
    """``(residual - centre) @ weights``."""
    return _graph(_TRUNK, {"centre": centre.astype("f4"), "weights": weights.astype("f4")})


def neck_graph(tensors: Mapping[str, np.ndarray]) -> bytes:
    """Unit embeddings from vectors: sinusoidal units, then the zero-bias layer's channels."""
    used = tensors["channels"].any(axis=(0, 2))
    units = {name: tensors[name][..., used] for name in ("frequencies", "phases")}
    return _graph(_NECK, {**tensors, **units, "channels": tensors["channels"][:, used]})


def _graph(text: str, tensors: Mapping[str, np.ndarray]) -> bytes:
    import onnx  # only training needs it

    model = onnx.parser.parse_model('<ir_version: 8, opset_import: ["" : 17]>' + text)
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(values, name) for name, values in tensors.items()
    )
    return model.SerializeToString()
