"""The kinds of figure that both studies of growth draw."""

from collections.abc import Mapping, Sequence
from itertools import cycle

import numpy as np
import plotly.graph_objects as go
from plotly.colors import qualitative

from radioprint.experts import similarities
from radioprint.studies.figures import side_by_side

Curves = Mapping[str, Sequence[float | None]]

LEAST = "least possible"
"""The name of a curve that is a bound, not a method."""


def curves(
    title: str,
    x_title: str,
    x: Sequence[float],
    panels: Mapping[str, Curves],
) -> go.Figure:
    """Named curves in panels side by side; a name has one colour in all of them."""
    names = dict.fromkeys(name for panel in panels.values() for name in panel if name != LEAST)
    colours = dict(zip(names, cycle([*qualitative.D3, *qualitative.Dark2]), strict=False))
    figure, shown = side_by_side(title, *panels), set()
    for column, panel in enumerate(panels.values(), 1):
        for name, y in panel.items():
            line = {"color": colours.get(name, "black"), "dash": "dot" if name == LEAST else None}
            mode = "lines" if name == LEAST or len(x) > 12 else "lines+markers"
            curve = go.Scatter(x=list(x), y=list(y), name=name, legendgroup=name, line=line)
            figure.add_trace(curve.update(mode=mode, showlegend=name not in shown), 1, column)
            shown.add(name)
    return figure.update_xaxes(title=x_title)


def similarity_matrices(title: str, fingerprints: Mapping[str, np.ndarray]) -> go.Figure:
    """The cosine of every pair of fingerprints, one panel for each set."""
    figure = side_by_side(title, *fingerprints)
    for column, rows in enumerate(fingerprints.values(), 1):
        matrix = go.Heatmap(z=similarities(rows).astype(np.float32), coloraxis="coloraxis")
        figure.add_trace(matrix, 1, column)
        square = {"scaleanchor": f"x{column}".removesuffix("1"), "constrain": "domain"}
        figure.update_yaxes(square, autorange="reversed", col=column)
    figure.update_xaxes(title="Device", constrain="domain")
    return figure.update_layout(coloraxis={"colorscale": "RdBu_r", "cmin": -1, "cmax": 1})
