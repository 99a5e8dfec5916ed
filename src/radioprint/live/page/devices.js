// The table of devices. Rows keep their order until a heading is pressed or a device is in trouble.

import { carrierRow, openCarrier, showCarrier } from "./carrier.js";
import { arrange, badge, byId, html, isSelecting, lasting, show, svg } from "./dom.js";
import { ago, count, decimal, scale } from "./format.js";

const MOST_ROWS = 500;
const STATES = ["spoofed", "drifting", "seen", "silent", "unseen"];
const byName = new Intl.Collator("en", { numeric: true }).compare;

let view = null;
let sorting = null;
let places = new Map();
let opened = null;

const stateOf = (device) => (device.state === "seen" && !device.active ? "silent" : device.state);
const rowsOf = lasting((device) => device.id, ({ id }) => {
  const row = html("tr", { class: "device", tabindex: 0 });
  row.addEventListener("click", () => isSelecting() || toggle(id));
  row.addEventListener("keydown", ({ key }) => key === "Enter" && toggle(id));
  return row;
});

function toggle(id) {
  opened = opened === id ? null : id;
  openCarrier(opened);
  showDevices(view);
}

// Names go up, states by urgency, and numbers and times down.
function compare(key, a, b) {
  if (key === "device") return byName(a.device, b.device);
  if (key === "state") return STATES.indexOf(stateOf(a)) - STATES.indexOf(stateOf(b));
  const value = (device) => (key === "last_seen" ? Date.parse(device[key]) || 0 : device[key] ?? -1e99);
  return value(b) - value(a);
}

function sortBy(button) {
  const key = button.dataset.sort;
  sorting = { key, sign: sorting?.key === key ? -sorting.sign : 1 };
  const sorted = [...view.devices].sort((a, b) => sorting.sign * compare(key, a, b));
  places = new Map(sorted.map((device, place) => [device.id, place]));
  for (const heading of document.querySelectorAll("[aria-sort]")) heading.removeAttribute("aria-sort");
  const rises = ["device", "state"].includes(key) === sorting.sign > 0;
  button.parentElement.setAttribute("aria-sort", rises ? "ascending" : "descending");
  showDevices(view);
}

function trend(device) {
  const { threshold } = device;
  if (device.trend.length === 0) return "";
  const scores = device.trend.length > 1 ? device.trend : [device.trend[0], device.trend[0]];
  const x = scale([0, scores.length - 1], 2, 98);
  const y = scale([...scores, threshold], 20, 2);
  return svg("svg", { class: `trend ${device.state}`, viewBox: "0 0 100 22" },
    svg("line", { x1: 0, x2: 100, y1: y(threshold), y2: y(threshold) }),
    svg("polyline", { points: scores.map((score, i) => `${x(i)},${y(score)}`).join(" ") }));
}

function fill(row, device) {
  const number = (text, kind = "wide") => html("td", { class: `number ${kind}` }, text);
  const state = stateOf(device);
  row.setAttribute("aria-expanded", device.id === opened);
  show(row,
    html("td", {}, device.device),
    html("td", {}, view.isStale && state === "seen" ? badge("unseen", "no news") : badge(state)),
    number(ago(device.last_seen, view.now), "age"),
    number(count(device.bursts)),
    number(device.bursts_per_minute.toFixed(device.bursts_per_minute < 1 ? 2 : 0)),
    number(decimal(device.score)),
    html("td", { class: "wide" }, trend(device)));
}

export function showDevices(latest) {
  view = latest;
  const { devices } = view;
  const words = byId("search").value.trim().toLowerCase();
  const place = (device) =>
    sorting ? places.get(device.id) ?? places.size : Math.min(STATES.indexOf(device.state), 2);
  const found = devices
    .filter((device) => device.device.toLowerCase().includes(words) || stateOf(device) === words)
    .sort((a, b) => place(a) - place(b) || byName(a.device, b.device));
  const listed = found.slice(0, MOST_ROWS);
  const rows = rowsOf(listed);
  listed.forEach((device, index) => fill(rows[index], device));
  arrange(byId("devices"), rows.flatMap((row, index) => (listed[index].id === opened ? [row, carrierRow] : row)));
  showCarrier();
  const seen = devices.filter((device) => device.bursts > 0).length;
  const note = words ? `${count(found.length)} of ${count(devices.length)} match` : `${count(seen)} of ${count(devices.length)} seen`;
  show(byId("devices-note"), note + (listed.length < found.length ? `; the first ${MOST_ROWS} are listed` : ""));
}

byId("search").addEventListener("input", () => view && showDevices(view));
for (const button of document.querySelectorAll("[data-sort]")) {
  button.addEventListener("click", () => view && sortBy(button));
}
