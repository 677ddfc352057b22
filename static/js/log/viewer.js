// The log viewer: rows, folding, following, line links and search.

import { coloured } from "./colours.js";
import { getJson, Lines } from "./lines.js";
import { Outline } from "./outline.js";
import { Scroller } from "./scroller.js";

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

export class Viewer {
  outline = new Outline();
  following = true;
  #selected = 0;
  #query = "";
  #drawn = new Map();
  #frame = 0;
  #revealMatch = false;
  #pending = Promise.resolve();

  constructor(root, stages) {
    this.root = root;
    this.outline.stages = stages;
    const { lines, whole, offset } = root.dataset;
    this.lines = new Lines(lines, Number(whole), Number(offset), () => this.redraw());
    this.scroller = new Scroller(this.part("viewport"), (moved) => {
      if (moved) this.following = this.scroller.atEnd;
      this.redraw();
    });
    new ResizeObserver(() => this.redraw()).observe(this.part("viewport"));
    this.#listen();
    this.#draw();
    this.open(location.hash);
  }

  part(name) {
    return this.root.querySelector(`[data-log="${name}"]`);
  }

  setStages(stages) {
    this.outline.stages = stages;
    this.redraw();
  }

  redraw() {
    this.#frame ||= requestAnimationFrame(() => this.#draw());
  }

  // Takes "#L120" or "#stage-compile".
  open(hash) {
    const [, line, stage] = hash.match(/^#(?:L(\d+)|stage-(\w+))$/) ?? [];
    if (!line && !stage) return false;
    if (line) this.showLine(Number(line));
    else this.#showStage(stage);
    this.root.scrollIntoView({ block: "nearest" });
    return true;
  }

  showLine(wanted) {
    const line = Math.max(Math.min(wanted, this.lines.count), 1);
    this.#selected = line;
    this.#unfold(this.outline.stageOf(line));
    this.scroller.centre(this.outline.rowOfLine(line));
    this.part("viewport").scrollLeft = 0;
  }

  #showStage(name) {
    this.#unfold(name);
    this.scroller.scrollTo((this.outline.rowOfStage(name) ?? 0) * this.scroller.rowHeight);
  }

  #unfold(name) {
    this.following = false;
    this.outline.folded.delete(name);
    this.#layOut();
    this.redraw();
  }

  #layOut() {
    this.scroller.setRows(this.outline.layOut(this.lines.count));
  }

  #draw() {
    this.#frame = 0;
    this.#layOut();
    if (this.following && !this.scroller.touched) this.scroller.scrollTo(Infinity);
    const before = this.#drawn;
    this.#drawn = new Map();
    this.scroller.draw((row) => {
      const shown = this.outline.at(row);
      if (shown.line) shown.text = this.lines.text(shown.line);
      const key = JSON.stringify([shown, this.#query]);
      const made = before.get(key) ?? (shown.line ? this.#line(shown) : this.#heading(shown));
      made.classList.toggle("selected", shown.line === this.#selected);
      this.#drawn.set(key, made);
      return made;
    });
    const { count } = this.lines;
    this.root.style.setProperty("--digits", String(count).length);
    this.part("count").textContent = `${count.toLocaleString("en")} line${count === 1 ? "" : "s"}`;
    this.part("follow").setAttribute("aria-pressed", this.following);
    this.part("fold").textContent = this.outline.folded.size ? "Unfold all" : "Fold all";
    this.#scrollToMatch();
  }

  #line({ line, text }) {
    const number = element("a", "log-number");
    Object.assign(number, { href: `#L${line}`, ariaLabel: `Line ${line}`, tabIndex: -1 });
    // Drawn by the stylesheet, so that copied text has no numbers in it.
    number.dataset.number = line;
    const row = element("div", "log-row", number);
    if (text !== undefined) row.append(coloured(text, this.#query));
    row.dataset.line = line;
    return row;
  }

  #heading({ stage, lines, folded }) {
    const size = `${lines.toLocaleString("en")} line${lines === 1 ? "" : "s"}`;
    const figures = [size, stage.time].filter(Boolean).join(" · ");
    const button = element("button", "", stage.name, element("span", "muted", figures));
    Object.assign(button, { type: "button", ariaExpanded: String(!folded) });
    button.dataset.stage = stage.name;
    return element("div", "log-row log-stage", button);
  }

  #scrollToMatch() {
    const text = this.#revealMatch && this.root.querySelector(".selected .log-text");
    if (!text) return;
    this.#revealMatch = false;
    const viewport = this.part("viewport");
    const left = text.querySelector("mark")?.offsetLeft ?? 0;
    if (left > viewport.clientWidth * 0.7) viewport.scrollLeft = left - viewport.clientWidth / 3;
  }

  #listen() {
    const actions = {
      next: () => this.#search(false),
      previous: () => this.#search(true),
      "first-error": () => this.#firstError(),
      follow: () => (this.following = !this.following),
      fold: () => this.#foldAll(),
    };
    this.root.addEventListener("click", (event) => {
      const { log, stage } = event.target.closest("button")?.dataset ?? {};
      const number = event.target.closest(".log-number");
      actions[log]?.();
      if (stage) this.#fold(stage);
      if (number) this.#select(event, Number(number.dataset.number));
      this.redraw();
    });
    this.part("query").addEventListener("keydown", (event) => {
      if (event.key === "Enter") this.#search(event.shiftKey);
    });
    this.part("query").addEventListener("input", ({ target }) => {
      if (!target.value) this.#search(false);
    });
    addEventListener("hashchange", () => this.open(location.hash));
    document.addEventListener("click", (event) => {
      // A second click on a link to a line changes no address, so raises no hashchange.
      const link = event.target.closest('a[href^="#"]');
      if (link?.hash === location.hash && !event.defaultPrevented) this.open(link.hash);
    });
  }

  #select(event, line) {
    if (event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    this.#selected = line;
    this.following = false;
    history.replaceState(null, "", `#L${line}`);
  }

  #fold(name) {
    this.following = false;
    if (!this.outline.folded.delete(name)) this.outline.folded.add(name);
    this.#draw();
    this.root.querySelector(`[data-stage="${name}"]`)?.focus({ preventScroll: true });
  }

  #foldAll() {
    const { folded, stages } = this.outline;
    this.outline.folded = new Set(folded.size ? [] : stages.map((stage) => stage.name));
  }

  #search(backwards) {
    const text = this.part("query").value;
    this.#request(async () => {
      const isNew = text !== this.#query;
      this.#query = text;
      this.redraw();
      if (!text) return "";
      const start = isNew ? 0 : this.#selected;
      const { found } = await getJson(this.root.dataset.search, { text, start, backwards });
      if (!found) return "No match";
      this.showLine(found.line);
      this.#revealMatch = true;
      return `${found.position.toLocaleString("en")} of ${found.total.toLocaleString("en")}`;
    });
  }

  #firstError() {
    this.#request(async () => {
      const { line } = await getJson(this.root.dataset.firstError);
      if (!line) return "No error";
      this.showLine(line);
      history.replaceState(null, "", `#L${line}`);
      return "";
    });
  }

  // One at a time, as each goes on from where the last ended.
  #request(send) {
    this.#pending = this.#pending.then(async () => {
      const answer = await send().catch(() => "The server did not answer");
      this.part("answer").textContent = answer;
    });
  }
}
