// The map of fingerprints.

import { byId, show, svg } from "./dom.js";
import { count, scale } from "./format.js";

const MOST_LABELS = 24;
const HEIGHT = 280;

// Returns a function that labels a point, unless the label would cover an earlier one.
function labeller(mapWidth) {
  const taken = [];
  return (name, [x, y]) => {
    const text = name.length > 20 ? `${name.slice(0, 8)}…${name.slice(-11)}` : name;
    const width = 6.5 * text.length;
    for (const left of [x + 9, x - 9 - width]) {
      const covers = (box) => Math.abs(box.y - y) < 12 && box.left < left + width && left < box.right;
      if (taken.length >= MOST_LABELS || left < 0 || left + width > mapWidth || taken.some(covers)) continue;
      taken.push({ left, right: left + width, y });
      const anchor = left > x ? { x: left } : { x: x - 9, "text-anchor": "end" };
      return svg("text", { ...anchor, y: y + 3.5 }, text);
    }
    return "";
  };
}

export function showMap(view) {
  byId("map-card").hidden = !view.source.sample_rate_hz; // a log has one feature, and so no plane
  const [devices, strangers] = [view.devices, view.strangers].map((all) => all.filter((each) => each.position));
  const positions = [...devices, ...strangers].map((each) => each.position);
  const width = byId("map").clientWidth;
  const x = scale(positions.map(([across]) => across), 24, width - 24);
  const y = scale(positions.map(([, up]) => up), HEIGHT - 20, 20);
  const at = ({ position }) => [x(position[0]), y(position[1])];
  const label = labeller(width);
  const strangerMarks = strangers.map((stranger) => {
    const [x1, y1] = at(stranger);
    const victim = devices.find((device) => device.device === stranger.posing_as);
    return svg("g", { class: stranger.posing_as ? "spoof" : "stranger" },
      svg("title", {}, `${stranger.stranger}: ${count(stranger.bursts)} bursts`),
      victim ? svg("line", { x1, y1, x2: at(victim)[0], y2: at(victim)[1] }) : "",
      svg("path", { d: `M${x1},${y1 - 6}l6,6l-6,6l-6,-6z` }),
      stranger.posing_as || strangers.length < 10 ? label(stranger.stranger, [x1, y1]) : "");
  });
  const deviceMarks = devices.map((device) =>
    svg("g", { class: device.state === "spoofed" ? "seen" : device.state },
      svg("title", {}, device.device),
      svg("circle", { cx: at(device)[0], cy: at(device)[1], r: devices.length > 100 ? 2.5 : 4.5 }),
      label(device.device, at(device))));
  show(byId("map"), ...deviceMarks, ...strangerMarks.reverse());
}
