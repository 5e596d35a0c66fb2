// Draws the view of one unit.

import { el, marked, number, paged, prose, section, unitLink } from "./dom.js";
import { filterOf } from "./filter.js";
import { drawCommit, drawEvents, drawHistory } from "./history.js";
import { drawLogs } from "./logs.js";

const everything = filterOf("", false);

function drawCopy(c) {
  const fact = (name, value) => value && el("span", {}, el("span", { class: "faint" }, `${name} `), value);
  return el("li", { class: c.tone, "data-key": `${c.unit} ${c.machine}` },
    marked("b", c.tone, unitLink(c.unit)), fact("on", c.machine), el("span", { class: "result", title: c.systemd }, c.text),
    fact("commit", c.commit && el("code", {}, c.commit)), fact("age", c.age), fact("restarts", c.restarts),
    c.reason && el("p", {}, prose(c.reason)));
}

function drawVersion(v) {
  return el("li", { "data-key": v.id }, el("b", {}, `${number(v.copies)} ${v.copies === 1 ? "copy" : "copies"}`), drawCommit(v));
}

function drawExplanation(e, isOnly) {
  const others = paged("others", e.others, (o) => el("li", {}, el("b", {}, o.machines), ": ", prose(o.text)), e.unit);
  return el("li", { "data-key": e.unit },
    marked("p", e.place.tone, unitLink(e.unit), ` ${e.place.text}`, e.reason && [": ", prose(e.reason)]),
    e.others && (isOnly ? el("div", {}, others) : el("details", {}, el("summary", {}, "Other machines"), others)));
}

export function drawUnit(name, unit, tail) {
  const title = el("header", { id: "unit" }, el("h2", {}, name), unit.template && el("p", { class: "faint" }, "an instance of ", unitLink(unit.template)));
  if (unit.problem) return [title, marked("p", "warning", unit.problem)];
  const { copies = [], versions = [], why } = unit;
  return [
    title,
    section("placed", "Copies", { items: copies }, copies, drawCopy),
    versions.length > 0 && section("versions", "Versions", { items: versions }, versions, drawVersion),
    section("why", "Why", why, why.items ?? [], (e) => drawExplanation(e, why.items.length === 1)),
    drawLogs(name, tail),
    ...drawHistory(unit.history, everything),
    ...drawEvents(unit.events, everything),
  ].filter(Boolean);
}
