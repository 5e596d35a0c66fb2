// Makes and updates elements. Whatever string it is given becomes a text node.

// How many items of a list are shown at first, and added by its button.
const pageSizes = {
  fallbacks: 3, notices: 5, details: 8, rollouts: 5, unplaced: 10, machines: 60, copies: 40, had: 10,
  deployments: 20, commits: 3, events: 50, placed: 25, versions: 5, why: 5, others: 5,
};
const pagesShown = new Map();

// el makes an element. Strings among its children become text, and false or missing ones nothing.
export function el(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat(Infinity).filter(Boolean));
  return element;
}

// byKey names nodes by their data-key, or else by their place. A key that repeats counts as none.
function byKey(nodes) {
  const named = new Map();
  for (const [i, node] of nodes.entries()) {
    const key = `${node.nodeName} ${node.dataset?.key ?? i}`;
    named.set(named.has(key) ? i : key, node);
  }
  return named;
}

// patch makes parent's children equal to wanted. It keeps the nodes that it can, and with them
// the focus, the selection and what has been unfolded.
export function patch(parent, wanted) {
  const old = byKey([...parent.childNodes]);
  const nodes = [...byKey(wanted)].map(([key, node]) => update(old.get(key), node));
  const kept = new Set(nodes);
  for (const node of old.values()) if (!kept.has(node)) node.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function update(node, wanted) {
  if (node?.nodeName !== wanted.nodeName) return wanted;
  if (node.isEqualNode(wanted)) return node;
  if (node.nodeType === Node.TEXT_NODE) return wanted;
  for (const name of node.getAttributeNames()) if (name !== "open" && !wanted.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of wanted.attributes) node.setAttribute(name, value);
  patch(node, [...wanted.childNodes]);
  return node;
}

export const number = (n) => n.toLocaleString("en");
// A sentence comes in spans, with its commands marked.
export const prose = (spans) => spans.map((span) => (span.command ? el("code", {}, span.text) : span.text));
export const textOf = (spans = []) => spans.map((span) => span.text).join("");
export const marked = (tag, tone, ...children) => el(tag, { class: `marked ${tone}` }, ...children);
export const unitLink = (unit) => el("a", { href: `#${new URLSearchParams({ unit })}` }, unit);
export const commas = (nodes) => nodes.flatMap((node, i) => (i ? [", ", node] : [node]));

// time gives a moment in the reader's own time zone, as the commands do.
export function time(moment) {
  const at = new Date(moment);
  const local = new Date(at - at.getTimezoneOffset() * 60000).toISOString();
  return el("time", { datetime: moment }, `${local.slice(0, 10)} ${local.slice(11, 19)}`);
}

// paged draws the start of a list, and a button for more. The owner tells lists of one kind apart.
export function paged(kind, items = [], draw, owner = "") {
  const id = `${kind} ${owner}`;
  const shown = items.slice(0, pageSizes[kind] * (pagesShown.get(id) ?? 1));
  const more = items.length - shown.length;
  if (!shown.length) return [];
  return [
    el("ul", { class: kind, "data-key": kind }, shown.map(draw)),
    more && el("button", { type: "button", "data-key": `more ${kind}`, "data-list": id }, `Show more (${number(more)} left)`),
  ].filter(Boolean);
}

export const showMore = (id) => pagesShown.set(id, (pagesShown.get(id) ?? 1) + 1);
export const showFirstPages = () => pagesShown.clear();

// section draws those items of a listing that the filter has left, and the listing's note. An item may stand for
// several, and then counts as so many.
export function section(kind, title, listing, shown, draw, sizeOf = () => 1) {
  const sum = (items = []) => items.reduce((n, item) => n + sizeOf(item), 0);
  const total = sum(listing.items);
  const count = sum(shown) === total ? number(total) : `${number(sum(shown))} of ${number(total)}`;
  if (listing.failed) return el("section", { "data-key": kind }, el("h2", {}, title), marked("p", "warning", prose(listing.note)));
  return el("section", { "data-key": kind }, el("h2", {}, title, el("span", {}, ` ${count}`)),
    shown.length ? paged(kind, shown, draw) : el("p", { class: "empty" }, total ? "Nothing matches." : "None."),
    listing.note && el("p", { class: "note", "data-key": "note" }, prose(listing.note)));
}
