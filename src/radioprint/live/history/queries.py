"""Reading a history, for the `history` command and the live page."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import orjson

from radioprint.live.history.file import HOUR_S, NOTABLE, ROUTINE, URGENT, HistoryFile
from radioprint.text import iso_time

Row = dict[str, Any]

SHOWN_ALERTS = {URGENT: 500, NOTABLE: 200, ROUTINE: 50}
"""How many of each urgency the page holds, so that none can push another off."""

_CHART_POINTS = 300
_IMPOSTORS = f"""SELECT stranger, max(device_id) AS victim FROM alerts
    WHERE urgency = {URGENT} AND event = 'spoof' GROUP BY stranger"""


class Selection(NamedTuple):
    """Which rows to list."""

    name: str | None = None
    """A device, with its impostors; a stranger; or a claimed identity."""
    since: float = -math.inf
    until: float = math.inf


def alerts(
    file: HistoryFile, selection: Selection, event: str | None, open_only: bool
) -> list[Row]:
    """Oldest first."""
    return _alerts(
        file,
        """WHERE time BETWEEN :since AND :until AND ifnull(event = :event, TRUE)
        AND (acknowledged IS NULL OR NOT :open) AND (:name IS NULL
        OR ifnull(:name IN (name, stranger, json_extract(json, '$.claimed')), FALSE))
        ORDER BY alerts.id""",
        selection._asdict() | {"event": event, "open": open_only},
    )


def latest_alerts(file: HistoryFile) -> list[Row]:
    """Those for the page, oldest first. Among the urgent, acknowledged ones make way first."""
    rows = []
    for urgency, most in SHOWN_ALERTS.items():
        order = "acknowledged IS NOT NULL, " * (urgency == URGENT) + "alerts.id DESC"
        rows += _alerts(file, f"WHERE urgency = {urgency} ORDER BY {order} LIMIT {most}", {})
    return sorted(rows, key=lambda row: row["id"])


def sightings(file: HistoryFile, selection: Selection, *, summed: bool) -> list[Row]:
    """Each row of the thinned record in the order of time, or their sum for each sender."""
    groups, order = ("who, kind", "2, 1") if summed else ("span_s, slot, who, kind", "5, 1")
    return _rows(
        file,
        f"""SELECT iif(kind = 'stranger', who, own.name) AS name,
            iif(kind = 'stranger' AND victim IS NOT NULL, 'impostor', kind) AS kind,
            iif(kind = 'rejected', own.name, other.name) AS posing_as,
            iif(kind = 'unknown', NULL, max(claimed)) AS claimed,
            min(first) AS first_seen, max(last) AS last_seen, sum(bursts) AS bursts,
            {_mean("score")}, {_mean("cfo_hz")}, {_mean("expected_hz")}, {_mean("expected_sd_hz")}
        FROM sightings LEFT JOIN ({_IMPOSTORS}) ON stranger = who
            LEFT JOIN devices AS own ON own.id = who LEFT JOIN devices AS other ON other.id = victim
        WHERE last >= :since AND first <= :until AND (:name IS NULL OR ifnull(
            :name IN (iif(kind = 'stranger', who, own.name), other.name, claimed), FALSE))
        GROUP BY {groups} ORDER BY {order}""",
        selection._asdict(),
    )


def totals(file: HistoryFile) -> list[Row]:
    """What a restarted watch knows of each sender, the longest unheard first."""
    return _rows(
        file,
        f"""SELECT kind, who, min(first) AS first, max(last) AS last, sum(bursts) AS bursts,
        {_mean("score")} FROM sightings GROUP BY who, kind ORDER BY 4""",
        {},
    )


def carrier(file: HistoryFile, device_id: str, since: float) -> list[Row]:
    """A device's carrier offset over time, and its impostors', in a bounded number of points."""
    senders = f"""who IN (SELECT :id UNION SELECT stranger FROM ({_IMPOSTORS}) WHERE victim = :id)
        AND last >= :since AND cfo_hz IS NOT NULL"""
    return _rows(
        file,
        f"""WITH own AS (
            SELECT * FROM sightings INDEXED BY hours_by_sender WHERE span_s = {HOUR_S} AND {senders}
            UNION ALL SELECT * FROM sightings WHERE span_s < {HOUR_S} AND {senders}
        )
        SELECT kind, (min(first) + max(last)) / 2 AS time, sum(bursts) AS bursts, {_mean("cfo_hz")},
            min(lowest_hz) AS lowest_hz, max(highest_hz) AS highest_hz,
            {_mean("expected_hz")}, {_mean("expected_sd_hz")}
        FROM own GROUP BY kind, who,
            CAST(first / (SELECT (max(last) - min(first)) / {_CHART_POINTS} + 1e-3 FROM own) AS INT)
        ORDER BY time""",
        {"id": device_id, "since": since},
    )


def _mean(column: str) -> str:
    weights = f"sum(iif({column} IS NULL, 0, bursts))"
    return f"round(sum({column} * bursts) / {weights}, 2) AS {column}"


def _alerts(file: HistoryFile, clauses: str, values: Mapping[str, Any]) -> list[Row]:
    rows = _rows(
        file,
        f"""SELECT alerts.id, time, name, acknowledged, evidence_folder, json
        FROM alerts LEFT JOIN devices ON devices.id = device_id {clauses}""",
        values,
    )
    with file.explaining():
        return [_alert(row, orjson.loads(row["json"])) for row in rows]


def _alert(row: Row, raised: Row) -> Row:
    """As `watch` gave it, but under its device's present name and never without a time."""
    return {
        "id": row["id"],
        **raised,
        "time": raised["time"] or iso_time(row["time"]),
        "device": raised["device"] and (row["name"] or raised["device"]),
        "acknowledged": row["acknowledged"] and iso_time(row["acknowledged"]),
        "evidence_folder": row["evidence_folder"],
    }


def _rows(file: HistoryFile, query: str, values: Mapping[str, Any]) -> list[Row]:
    with file.explaining():
        cursor = file.db.execute(query, values)
        names = [column[0] for column in cursor.description]
        return [dict(zip(names, cells, strict=True)) for cells in cursor]
