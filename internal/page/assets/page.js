// Keeps the page up to date. The server has chosen the words and tones; here they only become text nodes.

import { el, patch, showFirstPages, showMore } from "./dom.js";
import { Feed } from "./feed.js";
import { filterOf } from "./filter.js";
import { checkAge, showHeard, showTrouble } from "./freshness.js";
import { drawHeader } from "./header.js";
import { drawEvents, drawHistory } from "./history.js";
import { Tail } from "./logs.js";
import { drawMachines } from "./machines.js";
import { drawUnit } from "./unit.js";

const pollEvery = 1000;
// However quickly a unit logs, the page is drawn only so often.
const drawLogsEvery = 200;

// Each view with no path of its own is drawn from the status.
const views = {
  cluster: { title: "Cluster", draw: drawMachines },
  history: { title: "History", path: "history.json", draw: drawHistory },
  events: { title: "Events", path: "events.json", draw: drawEvents },
};

const filter = document.getElementById("filter");
const onlyProblems = document.getElementById("problems");
const status = new Feed("status.json");
const tail = new Tail(drawSoon);

// What the address has chosen: one of the views, or else a unit. feed has its data.
let view, unit, feed;
let pendingDraw;

const takesTokens = () => Boolean(unit && feed.data?.takesTokens) && location.protocol === "https:";

// The view and the filters live in the address, so that they survive a reload and can be sent to someone.
function addressOf(name) {
  const chosen = { view: name !== "cluster" && name, filter: filter.value, problems: onlyProblems.checked && 1 };
  return `#${new URLSearchParams(Object.entries(chosen).filter(([, value]) => value))}`;
}

function readAddress() {
  const saved = new URLSearchParams(location.hash.slice(1));
  filter.value = saved.get("filter") ?? "";
  onlyProblems.checked = saved.has("problems");
  unit = saved.get("unit");
  view = unit ? undefined : (Object.keys(views).find((name) => name === saved.get("view")) ?? "cluster");
  const path = unit ? `unit.json?${new URLSearchParams({ name: unit })}` : views[view].path;
  feed = path ? new Feed(path) : status;
  document.getElementById("filters").hidden = Boolean(unit);
  showFirstPages();
}

function drawLists() {
  if (!feed.data) return [el("p", { class: "note" }, "Loading…")];
  if (unit) return drawUnit(unit, feed.data, takesTokens() && tail);
  return views[view].draw(feed.data, filterOf(filter.value, onlyProblems.checked));
}

function draw() {
  if (!status.data) return;
  tail.follow(takesTokens() && !document.hidden ? unit : undefined);
  const focused = document.activeElement;
  const links = Object.entries(views).map(([name, { title }]) => el("a", { href: addressOf(name), "aria-current": name === view }, title));
  const regions = { ...drawHeader(status.data), views: links, lists: drawLists() };
  for (const [id, nodes] of Object.entries(regions)) patch(document.getElementById(id), nodes);
  // A node that has changed places has lost the focus.
  if (focused !== document.activeElement) focused.focus({ preventScroll: true });
}

function drawSoon() {
  pendingDraw ??= setTimeout(() => {
    pendingDraw = undefined;
    draw();
  }, drawLogsEvery);
}

async function refresh(which) {
  if (await which.refresh()) draw();
}

async function poll() {
  checkAge();
  try {
    await Promise.all([refresh(status), feed !== status && refresh(feed)]);
    showHeard(status.asOf, status.data.verdict.text);
  } catch (error) {
    // Asking again would bring the password prompt back every second.
    if (error.cause?.status === 401) return showTrouble("The token is no longer accepted; reload to enter it.");
    showTrouble(`Connection lost${error.cause ? ` (${error.message})` : ""}; trying again.`);
  }
  setTimeout(pollOnceVisible, pollEvery);
}

function pollOnceVisible() {
  if (document.hidden) document.addEventListener("visibilitychange", pollOnceVisible, { once: true });
  else poll();
}

addEventListener("hashchange", () => {
  readAddress();
  draw();
  document.getElementById("controls").scrollIntoView({ block: "nearest" });
  refresh(feed).catch(() => {}); // The next poll says what is wrong.
});
document.getElementById("filters").addEventListener("input", () => {
  showFirstPages();
  draw();
  history.replaceState(null, "", addressOf(view));
});
addEventListener("click", ({ target }) => {
  if (target.id === "lock") tail.useToken("");
  else if (target.dataset?.list) showMore(target.dataset.list);
  else return;
  draw();
});
addEventListener("submit", (event) => {
  event.preventDefault();
  tail.useToken(document.getElementById("token").value);
  draw();
});
addEventListener("keydown", (event) => {
  if (event.key !== "/" || unit || event.target === filter || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  filter.focus();
});
document.addEventListener("visibilitychange", draw);

readAddress();
poll();
