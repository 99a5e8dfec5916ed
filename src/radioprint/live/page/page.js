// Draws status.json once a second. Text only ever enters the page as text nodes.

const REFRESH_MS = 1000;
const MOST_ROWS = 500;
const MOST_LABELS = 24;
const STATES_BY_URGENCY = ["spoofed", "drifting", "seen", "unseen"];

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

const html = (tag, attributes, ...children) =>
  filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const show = (id, ...children) => document.getElementById(id).replaceChildren(...children);
const badge = (kind) => html("span", { class: `badge ${kind}` }, kind);

const count = (value) => value.toLocaleString("en");
const decimal = (value) => (value === null ? "–" : value.toFixed(1));
const compact = new Intl.NumberFormat("en", { notation: "compact" }).format;

function withPrefix(value, unit) {
  const [size, prefix] = [[1e9, "G"], [1e6, "M"], [1e3, "k"]].find(([s]) => value >= s) ?? [1, ""];
  return `${Number((value / size).toFixed(4))} ${prefix}${unit}`;
}

function ago(time, now) {
  if (time === null) return "–";
  const seconds = Math.max((Date.parse(now) - Date.parse(time)) / 1000, 0);
  const [size, unit] = [[86400, "d"], [3600, "h"], [60, "min"]].find(([s]) => seconds >= s) ?? [1, "s"];
  return `${Math.floor(seconds / size)} ${unit} ago`;
}

// Returns a function that spreads `values` between two pixel positions.
function scale(values, from, to) {
  const low = Math.min(...values);
  const span = Math.max(...values) - low;
  return (value) => from + (to - from) * (span > 1e-9 ? (value - low) / span : 0.5);
}

function showState(kind, text) {
  show("state", text);
  document.getElementById("state").className = `badge ${kind}`;
}

function showHealth({ source, bursts, mqtt }) {
  const tuning = source.frequency_hz ? `${withPrefix(source.frequency_hz, "Hz")}, ` : "";
  const tiles = [
    [source.name === "-" ? "Standard input" : source.name, tuning + withPrefix(source.sample_rate_hz, "S/s")],
    ["Samples", compact(source.samples)],
    ["Dropped", compact(source.dropped_samples), source.dropped_samples > 0],
    ["Backlog", `${decimal(source.backlog_s)} s`, source.backlog_s > 1],
    ["Reconnects", count(source.reconnects)],
    ["Named bursts", count(bursts.named)],
    ["Unknown", count(bursts.unknown)],
    ["Skipped", count(bursts.skipped)],
  ];
  if (mqtt) tiles.push(["MQTT", mqtt.connected ? "connected" : "away", !mqtt.connected]);
  show("health", ...tiles.map(([name, value, worrying]) =>
    html("div", {}, html("dt", {}, name), html("dd", { class: worrying ? "warning" : "" }, value))));
  showState(source.state, source.problem ? `${source.state}: ${source.problem}` : source.state);
}

function trend(device, threshold) {
  if (device.trend.length === 0) return "";
  const scores = device.trend.length > 1 ? device.trend : [device.trend[0], device.trend[0]];
  const x = scale([0, scores.length - 1], 2, 128);
  const y = scale([...scores, threshold], 22, 2);
  return svg("svg", { class: `trend ${device.state}`, viewBox: "0 0 130 24" },
    svg("line", { x1: 0, x2: 130, y1: y(threshold), y2: y(threshold) }),
    svg("polyline", { points: scores.map((score, i) => `${x(i)},${y(score)}`).join(" ") }));
}

function showDevices({ devices, threshold, time }) {
  const urgency = (device) => STATES_BY_URGENCY.indexOf(device.state);
  const listed = [...devices].sort((a, b) => urgency(a) - urgency(b)).slice(0, MOST_ROWS);
  const number = (text) => html("td", { class: "number" }, text);
  show("devices", ...listed.map((device) =>
    html("tr", {},
      html("td", { title: device.device }, device.device),
      html("td", {}, badge(device.state)),
      number(ago(device.last_seen, time)),
      number(count(device.bursts)),
      number(decimal(device.bursts_per_minute)),
      number(decimal(device.score)),
      html("td", {}, trend(device, threshold)))));
  const seen = devices.filter((device) => device.bursts > 0).length;
  const cut = listed.length < devices.length ? `; the first ${MOST_ROWS} are listed` : "";
  show("devices-note", `${count(seen)} of ${count(devices.length)} seen${cut}`);
}

function showAlerts({ alerts, time }) {
  const items = [...alerts].reverse().map((alert) =>
    html("li", {},
      badge(alert.event),
      html("span", {}, alert.message),
      html("span", { class: "quiet", title: alert.time }, ago(alert.time, time))));
  show("alerts", ...(items.length ? items : [html("li", { class: "quiet" }, "None so far.")]));
}

// Returns a function that labels a point, unless the label would cover an earlier one.
function labeller() {
  const taken = [];
  return (name, [x, y]) => {
    const text = name.length > 20 ? `${name.slice(0, 19)}…` : name;
    const width = 6 * text.length;
    for (const left of [x + 9, x - 9 - width]) {
      const covers = (box) => Math.abs(box.y - y) < 11 && box.left < left + width && left < box.right;
      if (taken.length >= MOST_LABELS || left < 0 || left + width > 520 || taken.some(covers)) continue;
      taken.push({ left, right: left + width, y });
      const anchor = left > x ? { x: left } : { x: x - 9, "text-anchor": "end" };
      return svg("text", { ...anchor, y: y + 3.5 }, text);
    }
    return "";
  };
}

function showMap({ devices, strangers }) {
  const positions = [...devices, ...strangers].map((each) => each.position);
  const x = scale(positions.map(([across]) => across), 24, 496);
  const y = scale(positions.map(([, up]) => up), 280, 20);
  const at = ({ position }) => [x(position[0]), y(position[1])];
  const label = labeller();
  const strangerMarks = strangers.map((stranger) => {
    const [x1, y1] = at(stranger);
    const victim = devices.find((device) => device.device === stranger.posing_as);
    return svg("g", { class: "stranger" },
      svg("title", {}, `${stranger.stranger}: ${count(stranger.bursts)} bursts`),
      victim ? svg("line", { x1, y1, x2: at(victim)[0], y2: at(victim)[1] }) : "",
      svg("path", { d: `M${x1},${y1 - 7}l7,7l-7,7l-7,-7z` }),
      label(stranger.stranger, [x1, y1]));
  });
  const deviceMarks = devices.map((device) =>
    svg("g", { class: device.state === "spoofed" ? "seen" : device.state },
      svg("title", {}, device.device),
      svg("circle", { cx: at(device)[0], cy: at(device)[1], r: devices.length > 100 ? 2.5 : 4.5 }),
      label(device.device, at(device))));
  show("map", ...deviceMarks, ...strangerMarks);
}

async function refresh() {
  setTimeout(refresh, REFRESH_MS);
  const status = await fetch("status.json", { signal: AbortSignal.timeout(5 * REFRESH_MS) })
    .then((response) => response.json())
    .catch(() => null);
  if (status === null) return showState("unreachable", "the watch is not answering");
  show("gallery", `${status.gallery.file} · ${status.gallery.signal}`);
  for (const draw of [showHealth, showDevices, showAlerts, showMap]) draw(status);
}

refresh();
