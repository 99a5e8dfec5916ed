import html
import json
import re

import plotly.graph_objects as go

from radioprint.evaluation.page import Section, Table, write_page

MARKUP = '</script><a href="x">A&B</a>'


def test_users_text_stays_text(tmp_path):
    figure = go.Figure(go.Bar(x=[MARKUP], y=[1], name=MARKUP))
    blocks = [MARKUP, Table([MARKUP], [[MARKUP], [None]], MARKUP), figure]
    write_page(tmp_path / "page.html", MARKUP, [Section(MARKUP, blocks)])
    page = (tmp_path / "page.html").read_text()
    assert MARKUP not in page
    (bars,) = json.loads(html.unescape(re.search('data-plot="(.*?)"', page)[1]))["data"]
    assert bars["x"] == [bars["name"]] == [html.escape(MARKUP, quote=False)]


def test_the_page_needs_no_other_file(tmp_path):
    write_page(tmp_path / "page.html", "Title", [Section("Figure", [go.Figure()])])
    page = (tmp_path / "page.html").read_text()
    assert "plotly.js v" in page
    assert not re.search("src=|<link", re.sub("(?s)<script>.*?</script>", "", page))
