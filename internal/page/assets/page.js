// Draws status.json. The server has chosen every word and tone; here they only become text nodes.

const pollEvery = 1000;
const answerWithin = 10000;
// How many items of a list are shown at first, and added by its button.
const pageSizes = { notices: 5, details: 8, rollouts: 5, unplaced: 10, machines: 60, copies: 40 };

const filter = document.getElementById("filter");
const onlyProblems = document.getElementById("problems");
const pagesShown = new Map();
let summary, etag, heardAt;

// el makes an element. Strings among its children become text, and false or missing ones nothing.
function el(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat().filter(Boolean));
  return element;
}

// patch makes parent's children equal to wanted. It keeps the nodes that it can, and with them
// the focus, the selection and what has been unfolded.
function patch(parent, wanted) {
  const keyOf = (node, i) => `${node.nodeName} ${node.dataset?.key ?? i}`;
  const old = new Map([...parent.childNodes].map((node, i) => [keyOf(node, i), node]));
  const nodes = wanted.map((node, i) => update(old.get(keyOf(node, i)), node));
  const kept = new Set(nodes);
  for (const node of old.values()) if (!kept.has(node)) node.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function update(node, wanted) {
  if (!node) return wanted;
  if (node.isEqualNode(wanted)) return node;
  if (node.nodeType === Node.TEXT_NODE) return wanted;
  for (const name of node.getAttributeNames()) if (name !== "open" && !wanted.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of wanted.attributes) node.setAttribute(name, value);
  patch(node, [...wanted.childNodes]);
  return node;
}

const number = (n) => n.toLocaleString("en");
// A sentence comes in spans, with its commands marked.
const prose = (spans) => spans.map((span) => (span.command ? el("code", {}, span.text) : span.text));
const textOf = (spans = []) => spans.map((span) => span.text).join("");
const marked = (tag, tone, ...children) => el(tag, { class: `marked ${tone}` }, ...children);

// paged draws the start of a list, and a button for more. The owner tells lists of one kind apart.
function paged(kind, items = [], draw, owner = "") {
  const id = `${kind} ${owner}`;
  const shown = items.slice(0, pageSizes[kind] * (pagesShown.get(id) ?? 1));
  const more = items.length - shown.length;
  if (!shown.length) return [];
  return [
    el("ul", { class: kind, "data-key": kind }, shown.map(draw)),
    more && el("button", { type: "button", "data-key": "more", "data-list": id }, `Show more (${number(more)} left)`),
  ].filter(Boolean);
}

function drawCounts(name, counts) {
  const drawn = counts.map((c) => marked("span", c.tone, el("b", {}, number(c.count)), ` ${c.text}`));
  return el("div", {}, el("dt", {}, name), el("dd", {}, drawn.length ? drawn : "none"));
}

function drawNotice(n, i) {
  const details = paged("details", n.details, (detail) => el("li", {}, prose(detail)), i);
  return el("li", { class: `notice ${n.tone}` }, marked("p", n.tone, prose(n.text)), details);
}

function drawRollout(r) {
  const bar = el("progress", { value: r.updated, max: r.total || 1, "aria-label": "copies done" });
  return el("li", { class: "notice" }, el("p", {}, prose(r.text)), bar);
}

function drawUnplaced(u) {
  return el("li", { "data-key": u.unit }, marked("b", "bad", u.unit), el("span", {}, prose(u.reason)));
}

function drawLoad(l) {
  const bar = el("progress", { value: l.percent, max: 100, class: l.percent >= 90 ? "full" : "", "aria-label": `${l.name} reserved` });
  return [el("span", {}, l.name), bar, el("span", {}, l.text)];
}

// A copy that is simply running is a chip. Any other says its state, and the reason if there is one.
function drawCopy(c) {
  const plain = c.tone === "good" && c.text === "running";
  return el("li", { class: `${c.tone} ${c.reason ? "explained" : ""}`, "data-key": c.unit, title: `${c.systemd}, commit ${c.commit}` },
    marked("span", c.tone, c.unit), el("b", { class: plain ? "unseen" : "" }, ` ${c.text}`), c.reason && el("p", {}, prose(c.reason)));
}

function drawMachine(m) {
  const metadata = el("ul", {}, m.metadata?.map((pair) => el("li", {}, pair)));
  return el("li", { class: `machine ${m.tone}`, "data-key": m.name },
    el("header", {}, el("h3", {}, m.name), m.tags?.map((tag) => el("span", { class: "tag" }, tag)), marked("span", m.presence.tone, m.presence.text)),
    m.loads && el("div", { class: "loads" }, m.loads.flatMap(drawLoad)),
    m.problems?.map((problem) => marked("p", "warning", prose(problem))),
    paged("copies", m.copies, drawCopy, m.name),
    el("details", { "data-key": "metadata" }, el("summary", { "aria-label": `Metadata of ${m.name}` }, "Metadata"), metadata));
}

function drawSection(kind, title, items, total, draw) {
  const count = items.length === total ? number(total) : `${number(items.length)} of ${number(total)}`;
  return el("section", { "data-key": kind }, el("h2", {}, title, el("span", {}, ` ${count}`)),
    items.length ? paged(kind, items, draw) : el("p", { class: "empty" }, total ? "Nothing matches." : "None yet."));
}

// narrow leaves a machine the copies that pass the filters, or drops it. A word may match the
// machine or the copy, so "zone=a web" finds the web units in zone a.
function narrow(m, matches) {
  const own = [m.name, m.presence.text, m.tags, m.metadata, m.problems?.map(textOf)].flat().join(" ");
  const quiet = (item) => item.tone === "good" && !item.reason;
  const passes = (item, text) => !(onlyProblems.checked && quiet(item)) && matches(`${own} ${text}`);
  const copies = (m.copies ?? []).filter((c) => passes(c, `${c.unit} ${c.text} ${c.commit} ${textOf(c.reason)}`));
  copies.sort((a, b) => quiet(a) - quiet(b));
  return copies.length || passes(m, "") ? [{ ...m, copies }] : [];
}

function drawLists() {
  const words = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
  const matches = (text) => words.every((word) => text.toLowerCase().includes(word));
  const { unplaced, machines } = summary;
  return [
    unplaced && drawSection("unplaced", "Unplaced", unplaced.filter((u) => matches(`unplaced ${u.unit} ${textOf(u.reason)}`)), unplaced.length, drawUnplaced),
    drawSection("machines", "Machines", machines.flatMap((m) => narrow(m, matches)), machines.length, drawMachine),
  ].filter(Boolean);
}

function draw() {
  if (!summary) return;
  const { verdict, commit, subject } = summary;
  const focused = document.activeElement;
  const regions = {
    verdict: [marked("h1", verdict.tone, verdict.text), el("p", {}, commit && ["accepted ", el("code", {}, commit), " ", el("bdi", {}, subject)])],
    counts: [drawCounts("Machines", summary.machineCounts), drawCounts("Units", summary.copyCounts)],
    notices: [el("div", {}, paged("notices", summary.notices, drawNotice)), el("div", {}, paged("rollouts", summary.rollouts, drawRollout))],
    lists: drawLists(),
  };
  for (const [id, nodes] of Object.entries(regions)) patch(document.getElementById(id), nodes);
  // A node that has changed places has lost the focus.
  if (focused !== document.activeElement) focused.focus({ preventScroll: true });
}

async function refresh() {
  const response = await fetch("status.json", { headers: etag ? { "If-None-Match": etag } : {}, signal: AbortSignal.timeout(answerWithin) });
  if (response.status === 304) return;
  if (!response.ok) throw new Error(`status ${response.status}`, { cause: response });
  summary = await response.json();
  etag = response.headers.get("ETag");
  draw();
}

function showConnection(trouble) {
  const age = heardAt ? ` This is the cluster as it was at ${heardAt.toLocaleString()}.` : "";
  patch(document.getElementById("connection"), trouble ? [new Text(trouble + age)] : []);
  document.title = `${trouble ? "Connection lost" : summary.verdict.text} · steward`;
}

async function poll() {
  try {
    await refresh();
    heardAt = new Date();
    showConnection("");
  } catch (error) {
    // Asking again would bring the password prompt back every second.
    if (error.cause?.status === 401) return showConnection("The token is no longer accepted; reload to enter it.");
    showConnection(`Connection lost${error.cause ? ` (${error.message})` : ""}; trying again.`);
  }
  setTimeout(pollOnceVisible, pollEvery);
}

function pollOnceVisible() {
  if (!document.hidden) return poll();
  document.title = "steward"; // its verdict would go out of date
  document.addEventListener("visibilitychange", pollOnceVisible, { once: true });
}

// The filters live in the address, so that they survive a reload and can be sent to someone.
function readFilters() {
  const saved = new URLSearchParams(location.hash.slice(1));
  filter.value = saved.get("filter") ?? "";
  onlyProblems.checked = saved.has("problems");
  draw();
}

addEventListener("hashchange", readFilters);
addEventListener("input", () => {
  pagesShown.clear();
  draw();
  const saved = new URLSearchParams({ ...(filter.value && { filter: filter.value }), ...(onlyProblems.checked && { problems: 1 }) });
  history.replaceState(null, "", `#${saved}`);
});
addEventListener("click", ({ target }) => {
  const id = target.dataset?.list;
  if (!id) return;
  pagesShown.set(id, (pagesShown.get(id) ?? 1) + 1);
  draw();
});
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === filter || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  filter.focus();
});

readFilters();
poll();
