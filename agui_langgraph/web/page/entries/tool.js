/** @import { Entry, Message, Progress } from "../../client/types.js" */
/** @import { Page } from "../page.js" */
import { el, setText } from "../dom.js";
import { formatDuration, formatNumber, indented, textOf } from "../format.js";
import { drawMedia } from "../media.js";

const PREVIEW_LENGTH = 160;
/** @type {Record<string, string>} */
const LABELS = {
  writing: "Preparing",
  running: "Running",
  waiting: "Needs approval",
  paused: "Paused",
  unanswered: "No result",
  success: "Done",
  error: "Failed",
  rejected: "Rejected",
  cancelled: "Cancelled",
};

/** A tool call: its arguments, progress and result, and the agents that worked inside it. */
export class ToolView {
  #name = el("span", "name");
  #badge = el("span", "badge");
  #preview = el("span", "preview");
  #status = el("span", "status");
  #arguments = el("pre", { tabIndex: 0 });
  #result = el("pre", { tabIndex: 0 });
  #details = el(
    "details",
    {},
    el("summary", {}, el("span", "mark"), this.#name, this.#badge, this.#preview, this.#status),
    el("div", "part", el("h4", {}, "Arguments"), this.#arguments),
    el("div", "part", el("h4", {}, "Result"), this.#result),
  );
  #bar = el("progress");
  #progressText = el("span");
  #progress = el("label", "progress", this.#progressText, this.#bar);
  #gist = el("p", "gist");
  #media = el("div", "media");
  rows = el("div", "rows");
  #card = el("div", "tool", this.#details, this.#progress, this.rows, this.#gist, this.#media);
  children = el("div", "stack");
  element = el("div", "stack", this.#card, this.children);
  #page;
  #entry;
  /** @type {Message | undefined} */
  #shownResult;

  /**
   * @param {Entry} entry
   * @param {Page} page
   */
  constructor(entry, page) {
    this.#page = page;
    this.#entry = entry;
    this.#card.dataset.id = entry.id;
    this.#details.ontoggle = () => this.update(this.#entry);
  }

  /** @param {Entry} entry */
  update(entry) {
    this.#entry = entry;
    const { call, result, progress } = entry;
    const { name = "", arguments: args = "" } = call?.function ?? {};
    const status = this.#statusOf(entry);
    const duration = result?.metadata?.durationMs;
    const timing = duration === undefined ? [] : [formatDuration(duration)];
    const writing = status === "writing";
    this.#card.dataset.status = status;
    setText(this.#name, name);
    setText(
      this.#badge,
      call?.metadata?.edited ? "Edited" : call?.metadata?.providerExecuted ? "Run by the provider" : "",
    );
    setText(this.#status, [LABELS[status] ?? status, ...timing].join(" · "));
    setText(
      this.#preview,
      args === "{}" ? "" : writing ? args.slice(-PREVIEW_LENGTH) : args.slice(0, PREVIEW_LENGTH),
    );
    this.#showProgress(status === "running" ? progress : undefined);
    if (this.#details.open) {
      setText(this.#arguments, writing ? args : indented(args));
      setText(this.#result, indented(textOf(result?.content)));
    }
    if (result === this.#shownResult) return;
    this.#shownResult = result;
    setText(this.#gist, textOf(result?.content).slice(0, PREVIEW_LENGTH));
    this.#media.replaceChildren(...drawMedia(result?.content, this.#page.markdown.imageHosts));
  }

  /** @param {Entry} entry */
  #statusOf({ id, result, streaming }) {
    const { running, interrupts } = this.#page.client.thread;
    if (result) return result.metadata?.status ?? (result.error ? "error" : "success");
    if (running) return streaming ? "writing" : "running";
    if (interrupts.some(({ toolCallId }) => toolCallId === id)) return "waiting";
    return interrupts.length ? "paused" : "unanswered";
  }

  /** @param {Progress | undefined} progress */
  #showProgress(progress) {
    this.#progress.hidden = !progress;
    if (!progress) return;
    const { message, done, total } = progress;
    const amounts = [done, total].filter((amount) => typeof amount === "number");
    setText(this.#progressText, `${message ?? ""} ${amounts.map(formatNumber).join(" of ")}`);
    if (amounts.length === 2 && amounts[1] > 0) this.#bar.value = amounts[0] / amounts[1];
    else this.#bar.removeAttribute("value");
  }
}
