/** @import { Arrival, Recorder } from "../../client/recorder.js" */
import { stringifyJson } from "../../client/index.js";
import { button, byId, download, el, setText } from "../dom.js";
import { formatDuration, formatNumber } from "../format.js";
import { LongTable, setCells } from "../long-table.js";

const COLUMNS = ["#", "Event", "Server", "Arrival"];
const FIGURES = ["First content", "Longest gap", "Longest batch", "Fallbacks", "Rollbacks", "Reconnects"];

/** A run's events, with their times since the request, and the figures drawn from them. */
export class Timeline {
  /** @type {HTMLSelectElement} */
  #picker = byId("timeline-run");
  #figures = FIGURES.map(() => el("dd"));
  #table = new LongTable(
    (row, index) => this.#fill(row, index),
    (index) => this.#showEvent(index),
  );
  #recorder;
  /** The message, call or component whose events are shown. */
  #subject = "";
  /** @type {Arrival[]} */
  #shown = [];
  #scanned = 0;
  /** @type {Recorder["runs"][number] | undefined} */
  #latest;

  /** @param {Recorder} recorder */
  constructor(recorder) {
    this.#recorder = recorder;
    byId("timeline-figures").append(
      ...FIGURES.map((name, i) => el("div", {}, el("dt", {}, name), this.#figures[i])),
    );
    byId("timeline-events").append(this.#table.element);
    byId("timeline-save").onclick = () => download("recording.jsonl", recorder.toRecording());
    this.#table.element.ariaLabel = "Events";
    this.#picker.onchange = () => this.#filter("");
    this.#filter("");
  }

  /** @param {string} id Narrows the list to the events of one message, call or component. */
  inspect(id) {
    const index = this.#recorder.runs.findLastIndex((run) => run.arrivals.some((each) => concerns(each, id)));
    if (index >= 0) this.#picker.selectedIndex = index;
    this.#filter(id);
  }

  update() {
    const { runs } = this.#recorder;
    if (runs.at(-1) !== this.#latest) {
      this.#latest = runs.at(-1);
      this.#picker.replaceChildren(
        ...runs.map((_, index) => new Option(`Run ${index + 1}`, "", false, true)),
      );
      return this.#filter("");
    }
    const run = this.#run;
    this.#picker.hidden = byId("timeline-save").disabled = !run;
    for (const arrival of run?.arrivals.slice(this.#scanned) ?? []) {
      if (!this.#subject || concerns(arrival, this.#subject)) this.#shown.push(arrival);
    }
    this.#scanned = run?.arrivals.length ?? 0;
    this.#table.update(COLUMNS, this.#shown.length);
    const times = [run?.firstContentMs, run?.longestGapMs, run?.longestBatchMs];
    const counts = [run?.fallbacks, run?.rollbacks, run?.reconnects];
    const texts = [
      ...times.map((ms) => (ms === undefined ? "–" : formatDuration(ms))),
      ...counts.map((n) => `${n ?? "–"}`),
    ];
    texts.forEach((text, index) => setText(this.#figures[index], text));
  }

  get #run() {
    return this.#recorder.runs[this.#picker.selectedIndex];
  }

  /** @param {string} subject */
  #filter(subject) {
    this.#subject = subject;
    this.#shown = [];
    this.#scanned = 0;
    const showAll = button("Show all", () => this.#filter(""), "small");
    const hint = subject
      ? [el("span", {}, `Events of ${subject}`), showAll]
      : ["Click a message, call or component to see its events."];
    byId("timeline-filter").replaceChildren(...hint);
    byId("timeline-detail").hidden = true;
    this.update();
    this.#table.clearSelection();
  }

  /** @type {(row: HTMLTableRowElement, index: number) => void} */
  #fill(row, index) {
    const { seq, event, arrivedAt } = this.#shown[index];
    const offsets = [event.timestamp ?? arrivedAt, arrivedAt].map((time) => time - this.#run.beganAt);
    const name = [event.type, event.type === "CUSTOM" ? event.name : event.stepName]
      .filter(Boolean)
      .join(" ");
    setCells(row, [String(seq), name, ...offsets.map((ms) => `${formatNumber(ms)} ms`)]);
  }

  /** @param {number} index */
  #showEvent(index) {
    byId("timeline-detail").hidden = false;
    setText(byId("timeline-detail"), stringifyJson(this.#shown[index].event, 2));
  }
}

/** @type {(arrival: Arrival, id: string) => boolean} */
function concerns({ event }, id) {
  return [event.messageId, event.toolCallId, event.value?.messageId, event.value?.toolCallId].includes(id);
}
