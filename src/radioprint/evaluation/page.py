"""One self-contained HTML page of text, tables and Plotly figures."""

import html
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeAlias

import jinja2
import numpy as np
import plotly.graph_objects as go
import plotly.io
from plotly.offline import get_plotlyjs

from radioprint.text import printable

_FIGURE_HEIGHT = 420


@dataclass(frozen=True)
class Table:
    """Rows of cells, each shown as `str` gives it; None is shown as a dash."""

    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    caption: str = ""


@dataclass(frozen=True)
class Term:
    """A table cell that explains itself."""

    name: str
    meaning: str


@dataclass(frozen=True)
class Answer:
    """A paragraph that stands out."""

    tone: Literal["good", "mixed", "bad"]
    headline: str
    reason: str


@dataclass(frozen=True)
class Points:
    """A list under a small heading."""

    title: str
    items: Sequence[str]


@dataclass(frozen=True)
class Panels:
    """Small figures side by side where there is room, with one key to their colours."""

    figures: Sequence[go.Figure]
    colours: Mapping[str, str]


Block: TypeAlias = str | Table | Answer | Points | Panels | go.Figure
"""All text is plain: markup is shown, not obeyed.

A figure whose ``layout.meta`` holds a ``least_width`` in pixels scrolls where that does not fit.
"""


@dataclass(frozen=True)
class Section:
    """A heading and what stands under it."""

    title: str
    blocks: Sequence[Block]


def write_page(path: Path, title: str, sections: Sequence[Section]) -> None:
    """Write a page that loads nothing from anywhere else."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("radioprint.evaluation"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["plain"] = lambda cell: "-" if cell is None else printable(str(cell))
    environment.filters["plot"] = _plot
    environment.tests["a"] = lambda block, kind: type(block).__name__ == kind
    drawn = any(isinstance(b, go.Figure | Panels) for each in sections for b in each.blocks)
    page = environment.get_template("page.html").render(
        title=title, sections=sections, plotly=get_plotlyjs() if drawn else ""
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(page, encoding="utf-8")


def percent(fraction: float | None, digits: int = 1) -> str | None:
    """A table cell for a fraction, without the sign: 0.9876 gives ``98.8``."""
    return None if fraction is None else f"{100 * fraction:.{digits}f}"


def share(fraction: float) -> str:
    """As every report writes it: 0.9876 gives ``98.8%``, and only 0 and 1 give 0% and 100%."""
    if fraction < 1e-9 or fraction > 1 - 1e-9:
        return f"{abs(fraction):.0%}"
    return "<0.1%" if fraction < 0.0005 else ">99.9%" if fraction >= 0.9995 else f"{fraction:.1%}"


def _plot(figure: go.Figure) -> str:
    """Serialise a figure in the page's style, as JSON."""
    styled = go.Figure(figure).update_layout(
        template="plotly_white", height=figure.layout.height or _FIGURE_HEIGHT
    )
    return plotly.io.json.to_json_plotly(_escaped(styled.to_plotly_json()))


def _escaped(value: Any) -> Any:
    """Plotly obeys links and tags in labels, so escape every string that is not a template."""
    if isinstance(value, str):
        return html.escape(printable(value), quote=False)
    if isinstance(value, dict):
        return {k: v if k.endswith("template") else _escaped(v) for k, v in value.items()}
    if isinstance(value, np.ndarray) and value.dtype.kind in "OU":
        return _escaped(value.tolist())
    if isinstance(value, list | tuple):
        return [_escaped(item) for item in value]
    return value
