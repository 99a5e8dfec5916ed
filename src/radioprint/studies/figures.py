"""The layout that the studies' figures share."""

import plotly.graph_objects as go
from plotly.subplots import make_subplots


def side_by_side(title: str, *panels: str) -> go.Figure:
    """An empty figure with one panel for each name."""
    figure = make_subplots(1, len(panels), subplot_titles=panels, horizontal_spacing=0.08)
    return figure.update_annotations(font_size=14).update_layout(title=title)
