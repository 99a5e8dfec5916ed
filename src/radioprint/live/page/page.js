// Asks for status.json once a second, and says plainly when what it shows is out of date.

import { showAlerts } from "./alerts.js";
import { showDevices } from "./devices.js";
import { byId, fetched, html, show } from "./dom.js";
import { ago, compact, count, decimal, moment, withPrefix } from "./format.js";
import { showMap } from "./map.js";

const REFRESH_MS = 1000;
const STALE_MS = 3500;
const OUTPUTS = { history: "", evidence: "", notify: "", mqtt: "MQTT: " };

let status = null;
let answeredAt = Date.now();
let refused = false;

function showHealth({ source, bursts, spoofed_bursts, mqtt, beast }) {
  const tuning = [[source.frequency_hz, "Hz"], [source.sample_rate_hz, "S/s"]]
    .filter(([value]) => value).map((each) => withPrefix(...each)).join(", ");
  const tiles = [
    [source.name === "-" ? "Standard input" : source.name, tuning || "log"],
    ["Named bursts", count(bursts.named)],
    ["Undecided", count(bursts.undecided)],
    ["Unknown", count(bursts.unknown)],
    ["Spoofed", count(spoofed_bursts)],
    ["Skipped", count(bursts.skipped)],
    source.sample_rate_hz && ["Samples", compact(source.samples)],
    source.sample_rate_hz && ["Dropped", compact(source.dropped_samples), source.dropped_samples],
    source.sample_rate_hz && ["Backlog", `${decimal(source.backlog_s)} s`, source.backlog_s > 1],
    source.reconnects && ["Reconnects", count(source.reconnects)],
    mqtt && ["MQTT", mqtt.connected ? "connected" : "away", !mqtt.connected],
    beast && ["Beast clients", count(beast.clients)],
  ];
  show(byId("health"), ...tiles.filter(Boolean).map(([name, value, worrying]) =>
    html("div", {}, html("dt", {}, name), html("dd", { class: worrying ? "warning" : "" }, value))));
}

// Each is [whether it makes the whole page out of date, its words].
function notices(isLost) {
  const since = `${moment(answeredAt)}, ${ago(answeredAt, Date.now())}`;
  if (status === null) return isLost ? [[true, "The watch is not answering."]] : [];
  const { source, gallery } = status;
  const cause = source.problem ? ` (${source.problem})` : "";
  const found = [];
  if (source.state === "ended") {
    found.push([true, `The source has ended${cause}. This is how things stood at its end.`]);
  } else if (isLost) {
    found.push([true, `The watch is not answering. What you see is out of date: it is from ${since}.`]);
  } else if (source.problem) {
    found.push([true, `Nothing is being heard: the source is ${source.state}${cause}.`]);
  }
  if (gallery.problem) found.push([false, `${gallery.problem}. Watching on with the gallery as it was.`]);
  for (const [name, prefix] of Object.entries(OUTPUTS)) {
    if (status[name]?.problem) found.push([false, prefix + status[name].problem]);
  }
  return found;
}

function draw() {
  const isLost = refused || Date.now() - answeredAt > STALE_MS;
  const found = notices(isLost);
  const isStale = found.some(([grave]) => grave);
  const state = isLost && status?.source.state !== "ended" ? "unreachable" : status?.source.state ?? "connecting";
  show(byId("notices"), ...found.map(([grave, text]) => html("p", { class: grave ? "grave" : "" }, text)));
  show(byId("state"), state === "unreachable" ? "the watch is not answering" : state);
  byId("state").className = `badge ${state}`;
  document.body.classList.toggle("stale", isStale);
  if (status === null) return;
  const spoofs = status.alerts.filter((alert) => alert.event === "spoof" && !alert.acknowledged).length;
  document.title = `${isStale ? "(stale) " : ""}${spoofs ? `(${spoofs} spoofed) ` : ""}radioprint watch`;
  // Ages go on counting while the watch is silent.
  const view = { ...status, isStale, now: Date.parse(status.air_time) + (isLost ? Date.now() - answeredAt : 0) };
  show(byId("gallery"), [status.gallery.file, status.gallery.signal].filter(Boolean).join(" · "));
  for (const part of [showHealth, showAlerts, showDevices, showMap]) part(view);
}

async function refresh() {
  const overdue = setInterval(draw, REFRESH_MS);
  try {
    status = await fetched("status.json?page=1");
    [answeredAt, refused] = [Date.now(), false];
  } catch {
    refused = true;
  }
  clearInterval(overdue);
  setTimeout(refresh, REFRESH_MS);
  draw();
}

refresh();
