"""The figures of the trust report."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import plotly.graph_objects as go
from plotly.colors import qualitative

from radioprint.evaluation.page import Panels

MOST_DEVICES_DRAWN = 12
MOST_IN_MATRIX, MOST_UNSCROLLED, MOST_WITH_NUMBERS = 200, 120, 20
_POINTS_A_DEVICE = 300
_LONGEST_LABEL = 24
_GREY = "#8892a0"
_GROUP_COLOURS = {
    "Genuine": "#2a7f62",
    "Named": "#2a7f62",
    "Undecided": "#c98a00",
    "Unknown": "#c8452d",
    "Strangers": "#c8452d",
}


def confusion_matrix(devices: Mapping[str, Counter[tuple[str, str | None]]]) -> go.Figure:
    """Each device's bursts by their verdict. Every row and column keeps its label."""
    columns = [("unknown", None), ("undecided", None), *(("named", name) for name in devices)]
    counts = np.array([[row[column] for column in columns] for row in devices.values()])
    totals = np.array([row.total() for row in devices.values()])
    across = ["(unknown)", "(undecided)", *_shortened(list(devices))]
    down = across[2:]
    if (elsewhere := totals - counts.sum(axis=1)).any():
        counts, across = np.column_stack([counts, elsewhere]), [*across, "(another device)"]
    few = len(devices) <= MOST_WITH_NUMBERS
    percent = (100 * counts / totals[:, None]).round(1)
    heatmap = go.Heatmap(
        z=np.where(counts > 0, percent, np.nan),
        zmin=-15,  # so that a rare verdict still shows
        zmax=100,
        colorscale="Blues",
        showscale=False,
        hoverongaps=False,
        texttemplate="%{text}" if few else None,
        text=[[_whole(each) for each in row] for row in percent] if few else None,
        hovertemplate="%{y} as %{x}: %{z}%<extra></extra>",
    )
    cell, font = (28, 12) if few else (13, 10) if len(devices) <= 70 else (8, 8)
    margin = 30 + font * 2 * max(map(len, down)) // 3
    axis = {"tickfont_size": font, "zeroline": False, "automargin": True, "fixedrange": True}
    figure = go.Figure(heatmap).update_layout(
        height=60 + max(margin, 110) + cell * len(down),
        margin={"t": 10, "b": 10, "l": 10, "r": 10},
        meta={"least_width": margin + 20 + cell * len(across)},
    )
    figure.update_xaxes(tickvals=list(range(len(across))), ticktext=across, **axis)
    figure.update_yaxes(tickvals=list(range(len(down))), ticktext=down, **axis)
    figure.update_xaxes(title="Verdict", side="top", tickangle=-90)
    return figure.update_yaxes(title="Sender", range=[len(down) - 0.5, -0.5])


def margins(groups: Mapping[str, np.ndarray]) -> go.Figure:
    """Histograms of each group's scores less the threshold."""
    groups = {k: v[np.isfinite(v)] for k, v in groups.items() if np.isfinite(v).any()}
    everything = np.hstack(list(groups.values()))
    low, high = np.quantile(everything, 0.02), everything.max()
    edges = np.linspace(min(max(low, -4 * abs(high) - 10), -1), max(high, 1), 71)
    figure = go.Figure()
    for name, values in groups.items():
        counts, _ = np.histogram(values.clip(edges[0], edges[-1]), edges)
        centres, colour = (edges[1:] + edges[:-1]) / 2, _GROUP_COLOURS[name]
        figure.add_bar(x=centres, y=100 * counts / len(values), name=name, marker_color=colour)
    figure.add_vline(0, line_dash="dash", annotation_text="threshold", annotation_position="top")
    return figure.update_traces(opacity=0.7).update_layout(
        barmode="overlay",
        bargap=0,
        showlegend=True,
        legend={"orientation": "h", "y": 1.08, "yanchor": "bottom"},
        xaxis_title="Score above the threshold",
        yaxis_title="% of the group",
        height=340,
        margin={"t": 50, "b": 50, "l": 50, "r": 20},
    )


def features_over_time(
    features: Mapping[str, np.ndarray],
    groups: Mapping[str | None, np.ndarray],
    is_later: np.ndarray,
    rest: str,
) -> Panels:
    """A panel for each feature that was measured. Each group's later rows start at 0."""
    names = sorted(filter(None, groups))
    colours: dict[str | None, str] = {None: _GREY} if None in groups else {}
    colours |= dict(zip(names, qualitative.Dark24, strict=False))
    figures = []
    for feature, values in features.items():
        dots = [
            _dots(values[groups[name]], is_later[groups[name]], name or rest, colour)
            for name, colour in colours.items()
        ]
        if dots := [each for each in dots if len(each["x"])]:
            figure = go.Figure(dots).update_layout(
                title={"text": feature, "font_size": 14},
                showlegend=False,
                xaxis_zerolinecolor=_GREY,
                yaxis_range=_usual_range(np.hstack([each["y"] for each in dots])),
                height=230,
                margin={"t": 35, "b": 25, "l": 50, "r": 15},
            )
            figures.append(figure)
    return Panels(figures, {name or rest: colour for name, colour in colours.items()})


def separations(
    features: Mapping[str, np.ndarray], devices: Sequence[np.ndarray]
) -> dict[str, float]:
    """The spread of the devices' medians over one device's scatter, where several have both."""
    ratios = {}
    for name, values in features.items():
        measured = [values[rows][np.isfinite(values[rows])] for rows in devices]
        quartiles = np.array([np.quantile(v, [0.25, 0.5, 0.75]) for v in measured if len(v) > 3])
        if len(quartiles) > 1 and (scatter := np.mean(quartiles[:, 2] - quartiles[:, 0]) / 1.349):
            ratios[name] = float(quartiles[:, 1].std(ddof=1) / scatter)
    return ratios


def feature_strengths(ratios: Mapping[str, float]) -> go.Figure:
    """`separations`, the strongest on top."""
    names = sorted(ratios, key=lambda name: ratios[name])
    bars = go.Bar(x=[ratios[name] for name in names], y=names, orientation="h")
    bars.update(marker_color="#1f5fa8", texttemplate="%{x:.1f}")
    return go.Figure(bars).update_layout(
        height=50 + 26 * len(names), margin={"t": 10, "b": 30, "l": 10, "r": 20}
    )


def _dots(values: np.ndarray, is_later: np.ndarray, name: str, colour: str) -> dict:
    rows = np.flatnonzero(np.isfinite(values))
    rows = rows[:: len(rows) // _POINTS_A_DEVICE + 1]
    x, marker = rows - np.count_nonzero(~is_later), {"size": 4, "color": colour}
    return {"x": x, "y": values[rows], "mode": "markers", "marker": marker, "name": name}


def _usual_range(values: np.ndarray) -> list[float] | None:
    """A few wild values would flatten all the others."""
    low, high = np.quantile(values, [0.01, 0.99])
    return [low - (high - low) / 4, high + (high - low) / 4] if high > low else None


def _shortened(names: list[str]) -> list[str]:
    half = _LONGEST_LABEL // 2
    short = [n if len(n) <= _LONGEST_LABEL else f"{n[: half - 1]}…{n[-half:]}" for n in names]
    return short if len(set(short)) == len(names) else names


def _whole(percent: float) -> str:
    return (
        ""
        if not percent
        else "<1"
        if percent < 1
        else f"{np.floor(percent + 0.5 * (percent < 99)):.0f}"
    )
