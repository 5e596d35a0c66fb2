// Draws the unplaced units and the machines' cards.

import { el, marked, number, paged, prose, section, textOf, unitLink } from "./dom.js";
import { namesOf } from "./filter.js";

function drawUnplaced(u) {
  const count = u.instances && el("span", { class: "tag", title: u.instances.join(" ") }, `${number(u.instances.length)} instances`);
  return el("li", { "data-key": u.instances?.[0] ?? u.unit }, el("div", {}, marked("b", "bad", unitLink(u.unit)), count), el("span", {}, prose(u.reason)));
}

function drawLoad(l) {
  const bar = el("progress", { value: l.percent, max: 100, class: l.percent >= 90 ? "full" : "", "aria-label": `${l.name} reserved` });
  return [el("span", {}, l.name), bar, el("span", {}, l.text)];
}

// A copy that is simply running is a chip. Any other says its state, and the reason if there is one.
function drawCopy(c) {
  const plain = c.tone === "good" && c.text === "running";
  return el("li", { class: `${c.tone} ${c.reason ? "explained" : ""}`, "data-key": c.unit, title: `${c.systemd}, commit ${c.commit}` },
    marked("span", c.tone, unitLink(c.unit)), el("b", { class: plain ? "unseen" : "" }, ` ${c.text}`), c.reason && el("p", {}, prose(c.reason)));
}

function drawDeparture(d) {
  return el("li", { "data-key": d.unit }, "had ", unitLink(d.unit), `, ${d.fate}`);
}

function drawMachine(m) {
  const metadata = el("ul", {}, m.metadata?.map((pair) => el("li", {}, pair)));
  return el("li", { class: `machine ${m.tone}`, "data-key": m.name },
    el("header", {}, el("h3", {}, m.name), m.tags?.map((tag) => el("span", { class: "tag" }, tag)), marked("span", m.presence.tone, m.presence.text)),
    m.loads && el("div", { class: "loads" }, m.loads.flatMap(drawLoad)),
    m.problems?.map((problem) => marked("p", "warning", prose(problem))),
    paged("copies", m.copies, drawCopy, m.name),
    paged("had", m.had, drawDeparture, m.name),
    el("details", { "data-key": "metadata" }, el("summary", { "aria-label": `Metadata of ${m.name}` }, "Metadata"), metadata));
}

// narrow leaves a machine the copies that pass the filter, or drops it. A word may match the
// machine or the copy, so "zone=a web" finds the web units in zone a.
function narrow(m, filter) {
  const own = [m.name, m.presence.text, m.tags, m.problems?.map(textOf)].flat().join(" ");
  const quiet = (item) => item.tone === "good" && !item.reason;
  const passes = (item, text) => !(filter.onlyProblems && quiet(item)) && filter.matches(`${own} ${text}`, m.metadata);
  const copies = (m.copies ?? []).filter((c) => passes(c, `${namesOf(c.unit)} ${c.text} ${c.commit} ${textOf(c.reason)}`));
  copies.sort((a, b) => quiet(a) - quiet(b));
  const had = (m.had ?? []).filter((d) => passes(d, namesOf(d.unit)));
  return copies.length || had.length || passes(m, "") ? [{ ...m, copies, had }] : [];
}

export function drawMachines({ unplaced, machines }, filter) {
  const passes = (u) => filter.matches(`unplaced ${namesOf(u.unit)} ${u.instances?.join(" ") ?? ""} ${textOf(u.reason)}`);
  return [
    unplaced && section("unplaced", "Unplaced", { items: unplaced }, unplaced.filter(passes), drawUnplaced, (u) => u.instances?.length ?? 1),
    section("machines", "Machines", { items: machines }, machines.flatMap((m) => narrow(m, filter)), drawMachine),
    el("footer", {}, "A machine's bars show what its units reserve with ", el("code", {}, "Resources="), ", against its capacity."),
  ].filter(Boolean);
}
