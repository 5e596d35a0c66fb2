// Draws the history of commits, and the events.

import { commas, el, number, paged, prose, section, textOf, time, unitLink } from "./dom.js";
import { namesOf } from "./filter.js";

export function drawCommit(c) {
  const author = c.author && el("bdi", { class: "faint" }, ` ${c.author}`);
  return el("p", { class: "clamped", title: c.subject ?? "" }, el("code", {}, c.id), " ", el("bdi", {}, c.subject), author);
}

const drawEdit = (e) => el("p", { class: "faint" }, `${e.verb} `, commas(e.ofUnits ? e.names.map(unitLink) : e.names));

function drawDeployment(d) {
  const key = `${d.commits[0].id} ${d.at}`;
  return el("li", { "data-key": key },
    el("div", {}, el("b", { class: `result marked ${d.result.tone}` }, d.result.text), time(d.at)),
    el("div", {},
      paged("commits", d.commits, (c) => el("li", {}, drawCommit(c)), key),
      d.moreCommits && el("p", { class: "faint" }, `and ${number(d.moreCommits)} earlier`),
      d.edits?.map(drawEdit),
      d.moreEdits && el("p", { class: "faint" }, `and ${number(d.moreEdits)} more`),
      d.problems?.map((problem) => el("p", {}, prose(problem)))));
}

export function drawHistory(listing, filter) {
  const passes = (d) => {
    const commits = d.commits.flatMap((c) => [c.id, c.subject, c.author]);
    const text = [d.result.text, commits, d.edits?.map((e) => e.names.map(namesOf)), d.problems?.map(textOf)].flat(2).join(" ");
    return filter.matches(text) && !(filter.onlyProblems && d.result.tone === "good");
  };
  return [section("deployments", "History", listing, listing.items?.filter(passes) ?? [], drawDeployment)];
}

// linked makes a link of a unit's name, if a text begins with that.
const linked = (text, unit) => (unit && text.startsWith(unit) ? [unitLink(unit), text.slice(unit.length)] : text);

function drawEvent({ at, headline, text: [subjects, ...rest], unit }) {
  return el("li", { "data-key": `${at} ${headline.text} ${subjects.text}` }, time(at), el("b", { class: headline.tone ? `result marked ${headline.tone}` : "result" }, headline.text),
    el("span", {}, linked(subjects.text, unit), prose(rest)));
}

export function drawEvents(listing, filter) {
  const passes = (e) => filter.matches(`${e.headline.text} ${textOf(e.text)} ${namesOf(e.unit ?? "")}`) && !(filter.onlyProblems && !e.headline.tone);
  return [section("events", "Events", listing, listing.items?.filter(passes) ?? [], drawEvent)];
}
