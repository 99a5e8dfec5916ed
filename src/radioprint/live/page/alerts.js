// The alerts: open spoofs first, and routine ones folded away.

import { arrange, badge, byId, html, lasting, show } from "./dom.js";
import { ago, count, moment } from "./format.js";

const isUrgent = (alert) => ["spoof", "ghosts"].includes(alert.event);
const isFolded = (alert) =>
  isUrgent(alert) ? alert.acknowledged && !alert.ongoing : alert.routine || alert.acknowledged;
const figure = (value) => (value === null ? "–" : String(Number(value.toPrecision(6))));

const elementsOf = lasting(
  (alert) => alert.id ?? JSON.stringify([alert.event, alert.time, alert.message]),
  () => html("details", { class: "alert" }),
);
const none = html("p", { class: "quiet none" }, "None is open.");

function course(alert, { now, isStale }) {
  if (alert.last_seen === null) return null;
  const verdict = isStale ? "Not known" : alert.ongoing ? "It goes on" : "It has stopped";
  return `${verdict}: last heard ${ago(alert.last_seen, now)}.`;
}

// A line that breaks after the dashes of an option would be misread.
const unbroken = (command) => command.split(" ").flatMap((word) => [" ", html("span", {}, word)]).slice(1);

function evidence(rows) {
  const line = (tag, name, ...numbers) =>
    html("tr", {}, html(tag, {}, name), ...numbers.map((text) => html(tag, { class: "number" }, text)));
  return html("table", {},
    line("th", "Feature", "Measured", "Expected", "Deviations"),
    ...rows.map((row) => line("td", row.feature, figure(row.value), figure(row.expected), row.deviations?.toFixed(1) ?? "–")));
}

function fill(element, alert, view) {
  const fact = (name, text) => (text ? [html("dt", {}, name), html("dd", {}, text)] : []);
  const goesOn = alert.ongoing && !view.isStale && !alert.routine;
  show(element,
    html("summary", {},
      badge(alert.event),
      html("span", {}, alert.message),
      html("span", { class: "quiet number" }, ago(alert.time, view.now), goesOn ? html("b", {}, "goes on") : "")),
    html("div", { class: "body" },
      html("dl", {},
        ...fact("Why", alert.reason),
        ...fact("Raised", `${moment(alert.time)}, on ${count(alert.bursts)} bursts`),
        ...fact("Now", course(alert, view)),
        ...fact("Closed", alert.acknowledged && moment(alert.acknowledged)),
        ...fact("Samples", alert.evidence_folder)),
      alert.evidence.length ? evidence(alert.evidence) : "",
      ...alert.commands.flatMap(({ purpose, command }) =>
        [html("p", { class: "quiet" }, `${purpose}:`), html("code", {}, ...unbroken(command))])));
}

export function showAlerts(view) {
  const alerts = [...view.alerts].reverse().sort((a, b) => isUrgent(b) - isUrgent(a));
  const elements = elementsOf(alerts);
  alerts.forEach((alert, index) => fill(elements[index], alert, view));
  const [open, folded] = [false, true].map((wanted) =>
    elements.filter((_, index) => Boolean(isFolded(alerts[index])) === wanted));
  arrange(byId("alerts"), open.length ? open : [none]);
  arrange(byId("routine"), folded);
  show(byId("alerts-note"), open.length ? `${count(open.length)} open` : "");
  show(byId("routine-note"), `Routine and closed: the latest ${count(folded.length)}`);
  byId("routine-group").hidden = folded.length === 0;
}
