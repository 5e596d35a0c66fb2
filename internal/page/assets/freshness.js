// Says when the page is not a fresh picture. The banner also greys all the rest.

import { patch } from "./dom.js";

// A picture that is older than this is marked, as while the host is slow or after the computer has slept.
const freshFor = 5000;

const banner = document.getElementById("connection");
let asOf;
let ageing;

function show(kind, text, title) {
  banner.className = kind;
  patch(banner, [new Text(text + (asOf ? ` This is the cluster as it was at ${asOf.toLocaleString()}.` : ""))]);
  document.title = title;
}

export const showTrouble = (text) => show("bad", text, "Connection lost · steward");

// showAge leaves a banner that says more.
function showAge() {
  if (asOf && banner.className !== "bad") show("old", "Updating.", "steward");
}

export function checkAge() {
  if (document.hidden || Date.now() - asOf >= freshFor) showAge();
}

// showHeard takes note of an answer: when it was true, and its verdict.
export function showHeard(moment, verdict) {
  asOf = moment;
  banner.className = "";
  patch(banner, []);
  document.title = `${verdict} · steward`;
  checkAge();
  clearTimeout(ageing);
  ageing = setTimeout(showAge, freshFor - (Date.now() - asOf));
}

// A hidden tab does not ask. It is marked at once, so that not even its first frame after that passes for fresh.
document.addEventListener("visibilitychange", checkAge);
