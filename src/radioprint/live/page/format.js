// Numbers and times as people read them.

export const count = (value) => value.toLocaleString("en");
export const decimal = (value) => (value === null ? "–" : value.toFixed(1));
export const compact = new Intl.NumberFormat("en", { notation: "compact" }).format;
export const moment = (time) =>
  new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "long" });

export function withPrefix(value, unit) {
  const prefixes = [[1e9, "G"], [1e6, "M"], [1e3, "k"]];
  const [size, prefix] = prefixes.find(([s]) => Math.abs(value) >= s) ?? [1, ""];
  return `${Number((value / size).toFixed(4))} ${prefix}${unit}`;
}

// `now` is in milliseconds.
export function ago(time, now) {
  if (time === null) return "–";
  const seconds = Math.max((now - new Date(time)) / 1000, 0);
  const [size, unit] = [[86400, "d"], [3600, "h"], [60, "min"]].find(([s]) => seconds >= s) ?? [1, "s"];
  return `${Math.floor(seconds / size)} ${unit} ago`;
}

// Returns a function that spreads `values` between two pixel positions.
export function scale(values, from, to) {
  const low = Math.min(...values);
  const span = Math.max(...values) - low;
  return (value) => from + (to - from) * (span > 1e-9 ? (value - low) / span : 0.5);
}
