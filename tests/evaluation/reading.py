"""What a reader sees on a report."""

import html
import json
import re


class Report:
    def __init__(self, path):
        source = re.sub("(?s)<(script|style)>.*?</\\1>", "", path.read_text(encoding="utf-8"))
        self.plots = [json.loads(html.unescape(p)) for p in re.findall('data-plot="(.*?)"', source)]
        self.text = html.unescape(" ".join(re.sub("<.*?>", " ", source, flags=re.S).split()))
        self.answer = re.search("<strong>(.*?)</strong>", source)[1]
        rows = re.findall("<b>(.*?)</b> <small>.*?</td>(.*?)</tr>", source)
        self.shares = {name: re.findall("<td>(.*?)</td>", html.unescape(c)) for name, c in rows}

    @property
    def matrix(self):
        return next(plot for plot in self.plots if plot["data"][0]["type"] == "heatmap")
