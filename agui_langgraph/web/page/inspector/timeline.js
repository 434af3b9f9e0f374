/** @import { Arrival, Journal } from "../../client/journal.js" */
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
  #table = new LongTable((row, index) => this.#fill(row, index));
  #journal;
  /** The message, call or component whose events are shown. */
  #subject = "";
  /** @type {Arrival[]} */
  #shown = [];
  #scanned = 0;
  /** @type {Journal["runs"][number] | undefined} */
  #latest;

  /** @param {Journal} journal */
  constructor(journal) {
    this.#journal = journal;
    byId("timeline-figures").append(
      ...FIGURES.map((name, i) => el("div", {}, el("dt", {}, name), this.#figures[i])),
    );
    byId("timeline-events").append(this.#table.element);
    byId("timeline-save").onclick = () => download("recording.jsonl", journal.toRecording());
    this.#table.element.ariaLabel = "Events";
    this.#picker.onchange = () => this.#filter("");
    this.#filter("");
  }

  /** @param {string} id Narrows the list to the events of one message, call or component. */
  inspect(id) {
    const index = this.#journal.runs.findLastIndex((run) => run.arrivals.some((each) => concerns(each, id)));
    if (index >= 0) this.#picker.selectedIndex = index;
    this.#filter(id);
  }

  update() {
    const { runs } = this.#journal;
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
    return this.#journal.runs[this.#picker.selectedIndex];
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
  }

  /** @type {(row: HTMLTableRowElement, index: number) => void} */
  #fill(row, index) {
    const { seq, event, arrivedAt } = this.#shown[index];
    const offsets = [event.timestamp ?? arrivedAt, arrivedAt].map((time) => time - this.#run.beganAt);
    const name = event.type === "CUSTOM" ? `CUSTOM ${event.name}` : event.type;
    setCells(row, [String(seq), name, ...offsets.map((ms) => `${formatNumber(ms)} ms`)]);
    const show = () => {
      byId("timeline-detail").hidden = false;
      setText(byId("timeline-detail"), JSON.stringify(event, null, 2));
    };
    row.tabIndex = 0;
    row.onclick = row.onfocus = show;
  }
}

/** @type {(arrival: Arrival, id: string) => boolean} */
function concerns({ event }, id) {
  return [event.messageId, event.toolCallId, event.value?.messageId, event.value?.toolCallId].includes(id);
}
