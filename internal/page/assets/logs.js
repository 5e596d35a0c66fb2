// Follows and draws a unit's logs. They come from the API, which checks the reader's own token for as long as they flow.

import { el, marked, time } from "./dom.js";
import { ask } from "./feed.js";

const firstLines = 100;
const keptLines = 500;
// The statuses with which the API refuses a token, and the server a header that is too long to be one.
const refusals = [401, 403, 431];
const retryAfter = 2000;

// A Tail has the last lines of one unit at a time. It keeps the token in memory alone, so a reload forgets it.
export class Tail {
  lines = [];
  // problems say why lines are missing, or why the token was refused.
  problems = [];
  caughtUp = false;
  #token;
  #unit;
  #request;
  #received = 0;
  #onChange;

  constructor(onChange) {
    this.#onChange = onChange;
  }

  get hasToken() {
    return Boolean(this.#token);
  }

  // useToken passes over what copying adds, as the commands do. The empty token locks the logs again.
  useToken(typed) {
    const token = typed.replace(/[\s"']/g, "");
    const isPossible = /^[\w-]*$/.test(token);
    this.#token = isPossible ? token : "";
    this.#restart();
    if (!isPossible) this.problems = ["that is not what `stewardd token create` prints"];
  }

  // follow goes over to a unit or, given none, stops.
  follow(unit) {
    if (unit === this.#unit) return;
    this.#unit = unit;
    this.#restart();
  }

  #restart() {
    this.#request?.abort();
    this.#request = new AbortController();
    this.#clear();
    if (this.#unit && this.#token) this.#run(this.#request.signal);
  }

  #clear() {
    this.lines = [];
    this.problems = [];
    this.caughtUp = false;
  }

  // run asks again whenever the stream ends, until it is aborted or the token is refused.
  async #run(signal) {
    while (!signal.aborted) {
      let problem = "the logs broke off; asking again";
      try {
        await this.#read(signal);
      } catch (error) {
        if (signal.aborted) return;
        if (refusals.includes(error.cause?.status)) this.useToken("");
        if (error.cause) problem = error.message;
      }
      this.problems = [problem];
      this.#onChange();
      await new Promise((resolve) => setTimeout(resolve, retryAfter));
    }
  }

  async #read(signal) {
    const query = new URLSearchParams({ unit: this.#unit, lines: firstLines, follow: true });
    // Unless it omits the page's password, the browser takes a refusal for that of the password, and forgets it.
    const response = await ask(`v1/logs?${query}`, { headers: { Authorization: `Bearer ${this.#token}` }, credentials: "omit", signal });
    if (!response.ok) {
      const body = await response.json().catch(() => ({}));
      throw new Error(body.error?.message ?? `status ${response.status}`, { cause: response });
    }
    this.#clear();
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    let unfinished = "";
    for (let chunk = await reader.read(); !chunk.done && !signal.aborted; chunk = await reader.read()) {
      const entries = (unfinished + chunk.value).split("\n");
      unfinished = entries.pop();
      for (const entry of entries) this.#take(JSON.parse(entry));
      this.lines = this.lines.slice(-keptLines);
      this.#onChange();
    }
    signal.throwIfAborted();
  }

  #take(entry) {
    if (entry.caughtUp) this.caughtUp = true;
    if (entry.unit) this.lines.push({ ...entry, number: this.#received++ });
    if (!entry.problem) return;
    const problem = entry.machine ? `cannot read the journal of ${entry.machine}: ${entry.problem}` : entry.problem;
    if (!this.problems.includes(problem)) this.problems.push(problem);
  }
}

// visible gives escapes for the characters that would be unseen, or would reorder the line.
const visible = (text = "") => text.replace(/(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);

function drawLine(line) {
  const source = `${line.machine} ${line.unit.replace(/\.service$/, "")}`;
  return el("li", { "data-key": line.number }, time(line.time), el("span", { class: "faint" }, source), el("bdi", {}, visible(line.text)));
}

function drawLines(tail) {
  const lines = el("div", { class: "lines", "data-key": "lines", tabindex: 0, role: "log", "aria-live": "off" }, el("ul", {}, tail.lines.map(drawLine)));
  return [
    tail.lines.length ? lines : el("p", { class: "empty" }, tail.caughtUp ? "There are no lines yet." : "Asking the machines…"),
    el("button", { type: "button", id: "lock", "data-key": "lock" }, "Forget the token"),
  ];
}

function drawTokenField() {
  const field = el("input", { id: "token", type: "password", "aria-label": "Token", placeholder: "steward1_…", autocomplete: "off" });
  return [
    el("p", { class: "empty" }, "Logs need a token from ", el("code", {}, "stewardd token create NAME --role read"), "."),
    el("form", { class: "unlock", "data-key": "unlock" }, field, el("button", {}, "Show logs")),
  ];
}

// drawLogs has no tail where a token would cross the network unencrypted, and then asks for none.
export function drawLogs(unit, tail) {
  const section = (...children) => el("section", { id: "logs", "data-key": "logs" }, el("h2", {}, "Logs"), children);
  if (!tail) return section(el("p", { class: "empty" }, "The page shows logs only over HTTPS. Run ", el("code", {}, `stewardd logs ${unit}`), "."));
  return section(el("div", {}, tail.problems.map((problem) => marked("p", "warning", problem))), tail.hasToken ? drawLines(tail) : drawTokenField());
}
