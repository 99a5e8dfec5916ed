"""The paper's data figures, and one of its entropy bound."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go
from plotly.colors import qualitative, sample_colorscale
from scipy.ndimage import gaussian_filter1d

from radioprint.evaluation import sweep
from radioprint.experts import entropy_bound
from radioprint.studies.corpus import evenly
from radioprint.studies.figures import side_by_side
from radioprint.studies.job import Result, Row
from radioprint.studies.open_set.findings import (
    LOW_CONFIDENCE,
    OVERCONFIDENT,
    committee_sizes,
    confidence,
)
from radioprint.studies.open_set.parts.committee import Committee
from radioprint.studies.open_set.trial import Outcome

_COLOURS = {"known": "#1f77b4", "unknown": "#d95f02"}
_HEAT_MAP_BURSTS = 200


def confidence_density(known: np.ndarray, committee: Committee, images: Result) -> go.Figure:
    """Figure 1: one network's confidence, on signals and on images."""
    figure = side_by_side(
        "Density of one network's confidence", "Signals", f"Images ({images['name']})"
    )
    first = confidence(committee)
    for column, sides in enumerate([{"known": first[known], "unknown": first[~known]}, images], 1):
        for side, colour in _COLOURS.items():
            density, edges = np.histogram(sides[side].clip(0, 1), 200, (0, 1))
            curve = go.Scatter(
                x=(edges[1:] + edges[:-1]) / 2,
                y=gaussian_filter1d(density * 200 / len(sides[side]), 4, mode="reflect"),
                name=side,
                line_color=colour,
                fill="tozeroy",
                showlegend=column == 1,
            )
            figure.add_trace(curve, 1, column)
    figure.add_vline(OVERCONFIDENT, line_dash="dot", line_width=1)
    return figure.update_xaxes(title="maximum softmax").update_yaxes(title="density", col=1)


def swarm(outcome: Outcome) -> go.Figure:
    """Figure 4: every expert's label for a few bursts; equal votes stand side by side."""
    experts, known = len(outcome.swarm_votes), outcome.known[outcome.swarm_rows]
    figure = side_by_side(
        f"The labels that {experts} experts give", "Known bursts", "Unknown bursts"
    )
    for column, (rows, colour) in enumerate(
        zip((known, ~known), _COLOURS.values(), strict=True), 1
    ):
        x, y = [], []
        for burst, votes in enumerate(outcome.swarm_votes.T[rows], 1):
            for label, count in zip(*np.unique(votes, return_counts=True), strict=True):
                x += list(burst + 0.8 * (np.arange(count) - (count - 1) / 2) / experts)
                y += [label] * count
        dots = go.Scatter(x=x, y=y, mode="markers", marker={"size": 4, "color": colour})
        figure.add_trace(dots, 1, column)
    figure.update_xaxes(title="burst").update_yaxes(matches="y", tickformat="d", zeroline=False)
    return figure.update_yaxes(title="label", col=1).update_layout(showlegend=False)


def confidence_heat_map(known: np.ndarray, committee: Committee) -> go.Figure:
    """Figure 5: each expert's confidence, with the bursts sorted by the ensemble's."""
    figure = side_by_side("Confidence of each expert", "Known bursts", "Unknown bursts")
    together = committee.mean_softmax.amax(dim=1).numpy()
    names = [*(f"expert {number}" for number in range(len(committee.logits))), "ensemble"]
    order = np.argsort(-together)
    for column, side in enumerate((known, ~known), 1):
        rows = evenly(order[side[order]], _HEAT_MAP_BURSTS)
        each = committee.logits[:, rows].softmax(dim=2).amax(dim=2).numpy()
        cells = go.Heatmap(z=np.vstack([each, together[rows]]), y=names, coloraxis="coloraxis")
        figure.add_trace(cells, 1, column)
    figure.update_xaxes(title="bursts, most confident first", showticklabels=False)
    figure.update_yaxes(showticklabels=False, col=2)
    return figure.update_layout(coloraxis={"colorscale": "Viridis", "cmin": 0, "cmax": 1})


def low_confidence(known: np.ndarray, committee: Committee) -> go.Figure:
    """Figure 6: can confidence or agreement tell doubtful knowns from unknowns?"""
    title = f"Knowns whose confidence is under {LOW_CONFIDENCE}, against unknowns"
    figure = side_by_side(title, "Confidence", "Max-agreement")
    first, experts = confidence(committee), len(committee.logits)
    sides = {"known": known & (first < LOW_CONFIDENCE), "unknown": ~known}
    measures = [
        (first, np.linspace(0, 1, 11), "one network's maximum softmax"),
        (committee.vote.agreement, np.arange(experts + 1) + 0.5, "experts who agree"),
    ]
    for column, (values, edges, axis) in enumerate(measures, 1):
        for side, rows in sides.items():
            bars = go.Bar(
                x=(edges[1:] + edges[:-1]) / 2,
                y=np.histogram(values[rows], edges)[0] / max(1, rows.sum()),
                name=f"{side} ({rows.sum()})",
                marker_color=_COLOURS[side],
                showlegend=column == 1,
            )
            figure.add_trace(bars, 1, column).update_xaxes(title=axis, col=column)
    return figure.update_yaxes(title="share of bursts", col=1)


def by_experts(outcome: Outcome, committee: Committee, rows: Sequence[Row]) -> go.Figure:
    """Figure 7: decision entropy's curves, and each rule's DTACC, by the number of experts."""
    figure = side_by_side("By the number of experts", "ROC", "OSCR curve", "DTACC")
    known, sizes = outcome.known, committee_sizes(len(committee.logits))
    colours = sample_colorscale("Blues", np.linspace(0.35, 1, len(sizes)))
    for size, colour in zip(sizes, colours, strict=True):
        vote = committee.first(size).vote
        correct = (vote.label == outcome.truth)[known]
        curve = sweep(-vote.entropy[known], -vote.entropy[~known], correct)
        for column, share in enumerate((curve.tpr, curve.ccr), 1):
            line = go.Scatter(x=curve.fpr, y=share, mode="lines", line_color=colour)
            figure.add_trace(line.update(name=f"Z = {size}", showlegend=column == 1), 1, column)
    methods = dict.fromkeys(row["method"] for row in rows)
    for method, colour in zip(methods, qualitative.Dark2, strict=False):
        dtacc = [row["dtacc"] for row in rows if row["method"] == method]
        figure.add_trace(go.Scatter(x=sizes, y=dtacc, name=method, line_color=colour), 1, 3)
    figure.update_xaxes(title="unknowns accepted").update_xaxes(title="experts", col=3)
    figure.update_yaxes(title="knowns accepted", col=1)
    return figure.update_yaxes(title="knowns named rightly", title_standoff=2, col=2)


def entropy_against_bound(committee: Committee) -> go.Figure:
    """Every pair of agreement and entropy that occurred, over the paper's lower bound."""
    vote, experts = committee.vote, len(committee.logits)
    pairs = np.unique(np.column_stack([vote.agreement, vote.entropy]), axis=0)
    agreement = np.linspace(1, experts, 100)
    bound = go.Scatter(x=agreement, y=entropy_bound(agreement, experts), name="lower bound")
    seen = go.Scatter(x=pairs[:, 0], y=pairs[:, 1], mode="markers", name="test bursts")
    return go.Figure([bound, seen]).update_layout(
        title="Decision entropy and its bound",
        xaxis_title="experts who agree",
        yaxis_title="entropy, nats",
    )
