// One device's carrier offset over time, with the band that was expected and its impostors' bursts.

import { byId, fetched, show, svg } from "./dom.js";
import { count, moment, scale, withPrefix } from "./format.js";

const REFRESH_MS = 4000;
const DEVIATIONS = 3;
const [HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [220, 72, 12, 10, 26];

export const carrierRow = byId("carrier-template").content.firstElementChild.cloneNode(true);
const [chart, period, alone] = ["svg", "select", "input"].map((tag) => carrierRow.querySelector(tag));

let device = null;
let points = null;
let askedAt = 0;

async function load() {
  const query = () => String(new URLSearchParams({ device, seconds: period.value }));
  const asked = query();
  askedAt = Date.now();
  const answer = await fetched(`carrier.json?${asked}`).catch(() => null);
  if (answer === null || asked !== query()) return;
  points = answer;
  draw();
}

function ticks(low, high) {
  const rough = (high - low) / 4 || 1;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((each) => each * power >= rough);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step);
}

function timeAxis(times, x, width) {
  const [first, last] = [Math.min(...times), Math.max(...times)];
  const style = last - first > 43200
    ? { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" } : { timeStyle: "medium" };
  const marks = [[first, "start"], ...(width > 480 ? [[(first + last) / 2, "middle"]] : []), [last, "end"]];
  return (first < last ? marks : [[first, "middle"]]).map(([time, anchor]) =>
    svg("text", { x: x(time), y: HEIGHT - 8, "text-anchor": anchor }, new Date(1000 * time).toLocaleString(undefined, style)));
}

function mark(point, x, y) {
  const [cx, cy] = [x(point.time), y(point.cfo_hz)];
  const words = `${moment(1000 * point.time)}: ${withPrefix(point.cfo_hz, "Hz")}, ${count(point.bursts)} bursts`;
  return svg("g", { class: point.kind },
    svg("title", {}, words),
    svg("line", { x1: cx, x2: cx, y1: y(point.lowest_hz), y2: y(point.highest_hz) }),
    point.kind === "device" ? svg("circle", { cx, cy, r: 2 }) : svg("path", { d: `M${cx},${cy - 4}l4,4l-4,4l-4,-4z` }));
}

function draw() {
  const width = chart.clientWidth;
  const shown = (points ?? []).filter((point) => !alone.checked || point.kind === "device");
  if (shown.length === 0) {
    const words = points === null ? "Loading…" : "No carrier offset is on record for this period.";
    return show(chart, svg("text", { x: width / 2, y: HEIGHT / 2, "text-anchor": "middle" }, words));
  }
  const known = shown.filter((point) => point.expected_hz !== null && point.expected_sd_hz !== null);
  const own = known.filter((point) => point.kind === "device");
  const end = own.at(-1)?.time ?? -Infinity;
  const band = [...own, ...known.filter((point) => point.time > end)];
  // After a long silence the band is very wide, so the scale goes by its usual width.
  const usual = band.map((point) => point.expected_sd_hz).sort((a, b) => a - b)[band.length >> 1] * (DEVIATIONS + 1);
  const values = [
    ...shown.flatMap((point) => [point.lowest_hz, point.highest_hz]),
    ...band.flatMap((point) => [point.expected_hz - usual, point.expected_hz + usual]),
  ];
  const times = shown.map((point) => point.time);
  const x = scale(times, LEFT + 6, width - RIGHT);
  const y = scale(values, HEIGHT - BOTTOM - 6, TOP);
  const edge = (sign) => band.map((point) => {
    const height = y(point.expected_hz + sign * DEVIATIONS * point.expected_sd_hz);
    return `${x(point.time)},${Math.min(Math.max(height, 0), HEIGHT - BOTTOM)}`;
  });
  show(chart,
    ...ticks(Math.min(...values), Math.max(...values)).flatMap((value) => [
      svg("line", { class: "grid", x1: LEFT, x2: width, y1: y(value), y2: y(value) }),
      svg("text", { x: LEFT - 6, y: y(value) + 4, "text-anchor": "end" }, withPrefix(value, "Hz")),
    ]),
    ...timeAxis(times, x, width),
    svg("polygon", { class: "band", points: [...edge(1), ...edge(-1).reverse()].join(" ") }),
    ...shown.map((point) => mark(point, x, y)));
}

export function openCarrier(id) {
  [device, points, askedAt] = [id, null, 0];
}

export function showCarrier() {
  if (!carrierRow.isConnected) return;
  const columns = [...document.querySelectorAll("thead th")].filter((heading) => heading.offsetWidth);
  carrierRow.firstElementChild.colSpan = columns.length;
  if (Date.now() - askedAt > REFRESH_MS) load();
  draw();
}

period.addEventListener("change", load);
alone.addEventListener("change", draw);
