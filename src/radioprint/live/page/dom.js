// Building and updating elements. Text only ever enters the page as text nodes.

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

export const html = (tag, attributes, ...children) =>
  filled(document.createElement(tag), attributes, children);
export const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
export const byId = (id) => document.getElementById(id);
export const badge = (kind, text = kind) => html("span", { class: `badge ${kind}` }, text);

// Gives `parent` these children, touching only what differs, so that a selection survives.
export function show(parent, ...children) {
  const wanted = html("div", {}, ...children.filter((child) => child !== ""));
  [...wanted.childNodes].forEach((fresh, index) => {
    const old = parent.childNodes[index];
    if (!old) parent.append(fresh);
    else if (old.isEqualNode(fresh)) return;
    else if (old.children && old.cloneNode().isEqualNode(fresh.cloneNode())) show(old, ...fresh.childNodes);
    else old.replaceWith(fresh);
  });
  const count = children.filter((child) => child !== "").length;
  while (parent.childNodes.length > count) parent.lastChild.remove();
}

// Puts lasting elements in this order, moving as few as it can.
export function arrange(parent, elements) {
  const wanted = new Set(elements);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  let next = parent.firstElementChild;
  for (const element of elements) {
    if (element === next) next = next.nextElementSibling;
    else parent.insertBefore(element, next);
  }
}

// Returns a function that gives each item the same element every time, and forgets the others.
export function lasting(keyOf, create) {
  let elements = new Map();
  return (items) => {
    elements = new Map(items.map((item) => [keyOf(item), elements.get(keyOf(item)) ?? create(item)]));
    return items.map((item) => elements.get(keyOf(item)));
  };
}

export const isSelecting = () => !getSelection().isCollapsed;

export async function fetched(url) {
  const response = await fetch(url, { signal: AbortSignal.timeout(5000) });
  if (!response.ok) throw new Error(response.statusText);
  return response.json();
}
