"""The figures of the trust report."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go
from plotly.colors import qualitative
from plotly.subplots import make_subplots

from radioprint.identification import Verdicts
from radioprint.signals import Feature
from radioprint.table import rows_by_value

MOST_DEVICES_DRAWN = 12
_MOST_IN_MATRIX = 60
_POINTS_A_DEVICE = 300
_COLOURS = qualitative.Dark24
_GROUP_COLOURS = ("#2a7f62", "#c8452d")


def confusion_matrix(verdicts: Verdicts) -> go.Figure:
    """Each device's bursts by the name that they got; of a large fleet, the worst devices."""
    truth, said = verdicts.label, verdicts.device
    wrong = {name: np.mean(said[truth == name] != name) for name in set(filter(None, truth))}
    rows = sorted(sorted(wrong, key=lambda name: -wrong[name])[:_MOST_IN_MATRIX])
    names = sorted(set(filter(None, said[np.isin(truth, rows)])), key=lambda n: (n not in wrong, n))
    columns = [*names[: 2 * _MOST_IN_MATRIX], None]
    shares = [[np.mean(said[truth == row] == column) for column in columns] for row in rows]
    heatmap = go.Heatmap(
        z=100 * np.array(shares),
        x=[name or "(unknown)" for name in columns],
        y=rows,
        zmin=0,
        zmax=100,
        colorscale="Blues",
        texttemplate="%{z:.0f}" if len(rows) <= 20 else None,
        colorbar={"title": "%"},
    )
    return go.Figure(heatmap).update_layout(
        xaxis={"title": "Verdict", "type": "category"},
        yaxis={"title": "True sender", "type": "category", "autorange": "reversed"},
        height=min(260 + 26 * len(rows), 900),
        margin={"t": 20},
    )


def margins(groups: dict[str, np.ndarray]) -> go.Figure:
    """Histograms of each group's scores less the threshold."""
    everything = np.hstack(list(groups.values()))
    low, high = np.quantile(everything, 0.02), everything.max()
    edges = np.linspace(min(max(low, -4 * abs(high) - 10), -1), max(high, 1), 71)
    figure = go.Figure()
    for (name, values), colour in zip(groups.items(), _GROUP_COLOURS, strict=False):
        counts, _ = np.histogram(values.clip(edges[0], edges[-1]), edges)
        centres = (edges[1:] + edges[:-1]) / 2
        figure.add_bar(x=centres, y=100 * counts / len(values), name=name, marker_color=colour)
    figure.add_vline(0, line_dash="dash", annotation_text="threshold")
    return figure.update_traces(opacity=0.7).update_layout(
        barmode="overlay",
        bargap=0,
        showlegend=True,
        xaxis_title="Score above the threshold (the first bar holds all that lie further left)",
        yaxis_title="% of the group's bursts",
        margin={"t": 30},
    )


def features_over_time(
    features: Sequence[Feature], values: np.ndarray, names: np.ndarray, is_later: np.ndarray
) -> go.Figure:
    """One panel a feature, one colour a device; each device's later bursts start at 0."""
    panels = -(-len(features) // 2)
    figure = make_subplots(panels, 2, subplot_titles=[feature.name for feature in features])
    devices, numbers = np.unique(names, return_inverse=True)
    for name, rows, colour in zip(
        devices[:MOST_DEVICES_DRAWN], rows_by_value(numbers), _COLOURS, strict=False
    ):
        order = np.arange(len(rows)) - np.count_nonzero(~is_later[rows])
        shown = slice(None, None, len(rows) // _POINTS_A_DEVICE + 1)
        for column in range(len(features)):
            dots = go.Scatter(
                x=order[shown],
                y=values[rows[shown], column],
                mode="markers",
                marker={"size": 3, "color": colour},
                name=name,
                legendgroup=name,
                showlegend=column == 0,
            )
            figure.add_trace(dots, column // 2 + 1, column % 2 + 1)
    if not is_later.all():
        figure.add_vline(-0.5, line_dash="dot", line_color="grey")
    return figure.update_layout(
        height=90 + 230 * panels, legend_itemsizing="constant", margin={"t": 40}
    )


def feature_strengths(features: Sequence[Feature], ratios: np.ndarray) -> go.Figure:
    """How far devices lie apart in each feature, against how far one device's bursts do."""
    bars = go.Bar(x=[feature.name for feature in features], y=ratios, marker_color="#1f5fa8")
    figure = go.Figure(bars).update_traces(texttemplate="%{y:.2f}")
    return figure.update_layout(
        yaxis={"title": "Spread among devices / within one", "rangemode": "tozero"},
        height=340,
        margin={"t": 20},
    )
