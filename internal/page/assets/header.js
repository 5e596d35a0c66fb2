// Draws what stands above every view: the verdict, the totals and the notices.

import { el, marked, number, paged, prose } from "./dom.js";

function drawCounts(name, counts) {
  const drawn = counts.map((c) => marked("span", c.tone, el("b", {}, number(c.count)), ` ${c.text}`));
  return el("div", {}, el("dt", {}, name), el("dd", {}, drawn.length ? drawn : "none"));
}

function drawNotice(n, i) {
  const details = paged("details", n.details, (detail) => el("li", {}, prose(detail)), i);
  return el("li", { class: `notice ${n.tone}` }, marked("p", n.tone, prose(n.text)), details);
}

function drawRollout(r) {
  const bar = r.total > 0 && el("progress", { value: r.updated, max: r.total, "aria-label": "copies done" });
  return el("li", { class: "notice" }, el("p", {}, prose(r.text)), bar);
}

function drawVerdict({ verdict, fallbacks, commit, subject }) {
  const accepted = [fallbacks ? "latest accepted " : "accepted ", el("code", {}, commit), " ", el("bdi", {}, subject)];
  return [
    marked("h1", verdict.tone, verdict.text),
    el("div", {}, paged("fallbacks", fallbacks, (f) => el("li", {}, prose(f)))),
    el("p", { class: "clamped", title: subject }, commit && accepted),
  ];
}

// drawHeader gives the nodes of each region, by its ID.
export function drawHeader(summary) {
  return {
    verdict: drawVerdict(summary),
    counts: [drawCounts("Machines", summary.machineCounts), drawCounts("Units", summary.copyCounts)],
    notices: [el("div", {}, paged("notices", summary.notices, drawNotice)), el("div", {}, paged("rollouts", summary.rollouts, drawRollout))],
  };
}
