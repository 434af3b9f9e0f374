/** @import { Entry, Row, Turn, Usage } from "../client/types.js" */
/** @import { Page } from "./page.js" */
import { copyButton } from "./copy.js";
import { ViewCache, el, setChildren, setText } from "./dom.js";
import { ANSWER, answerView } from "./entries/answer.js";
import { ComponentView } from "./entries/component.js";
import { reasoningView, rollbackView, textView } from "./entries/prose.js";
import { ToolView } from "./entries/tool.js";
import { formatNumber, textOf } from "./format.js";
import { LaneView } from "./lane.js";
import { UserMessageView } from "./user-message.js";

/**
 * @typedef {object} EntryView
 * @property {HTMLElement} element
 * @property {(entry: Entry) => void} update
 * @property {HTMLElement} [rows] Where nested agents go.
 * @property {HTMLElement} [children] Where tool calls and components go.
 * @property {() => void} [dispose]
 */

/** @type {Record<Entry["kind"], (entry: Entry, page: Page) => EntryView>} */
const VIEWS = {
  text: textView,
  reasoning: reasoningView,
  rollback: rollbackView,
  tool: (entry, page) => new ToolView(entry, page),
  component: (entry, page) => (isAnswer(entry) ? answerView(entry, page) : new ComponentView(entry, page)),
};
/** A router's text, or a draft that was rewritten, goes without a trace. */
const SILENT_REASONS = ["working", "replaced"];

/** A user's message and all that answers it. */
export class TurnView {
  #rows = el("div", "rows");
  #ending = el("p", "trace ending");
  #usage = el("p", "usage");
  #copy = copyButton(() => this.#replyText, "Copy reply");
  #footer = el("footer", {}, this.#copy, this.#usage);
  element = el("article", "turn", this.#rows, this.#ending, this.#footer);
  #page;
  /** @type {UserMessageView | undefined} */
  #user;
  /** @type {ViewCache<any>} */
  #views = new ViewCache();
  /** @type {Map<string, { view: EntryView, entry: Entry }>} */
  #entries = new Map();
  /** @type {Turn | undefined} */
  #turn;

  /** @param {Page} page */
  constructor(page) {
    this.#page = page;
  }

  /**
   * @param {Turn} turn
   * @param {boolean} isLast
   * @param {boolean} all Whether even entries that stayed the same are redrawn, as when the run's status changed.
   */
  update(turn, isLast, all) {
    if (turn === this.#turn && !all) return;
    this.#turn = turn;
    if (turn.user && !this.#user)
      this.element.prepend((this.#user = new UserMessageView(this.#page)).element);
    if (turn.user) this.#user?.update(turn.user, turn.fork);
    const before = this.#entries;
    this.#entries = new Map();
    this.#drawRows(this.#rows, turn.rows, "");
    this.#views.sweep();
    for (const [id, { view, entry }] of this.#entries) {
      if (all || entry !== before.get(id)?.entry) view.update(entry);
    }
    const { status, running } = this.#page.client.thread;
    // The line under the conversation speaks for the last turn, unless that ended well.
    setText(this.#ending, isLast && status !== "idle" ? "" : this.#describeEnding(turn));
    setText(this.#usage, describeUsage(turn.usage));
    this.#copy.hidden = (isLast && running) || !this.#replyText;
    this.#footer.hidden = this.#copy.hidden && !turn.usage.length;
  }

  /**
   * @param {string} id
   * @returns {boolean} Whether the entry is in this turn.
   */
  redrawEntry(id) {
    const shown = this.#entries.get(id);
    const entry = shown && this.#page.client.entry(id);
    if (shown && entry) shown.view.update((shown.entry = entry));
    return !!shown;
  }

  dispose() {
    this.#views.sweep();
  }

  get #replyText() {
    const texts = [...this.#entries.values()].filter(({ entry }) => entry.kind === "text");
    return texts.map(({ entry }) => textOf(entry.message.content)).findLast(Boolean) ?? "";
  }

  /** @param {Turn} turn */
  #describeEnding({ outcome }) {
    if (outcome?.type === "cancelled") return "Stopped.";
    if (outcome?.code || outcome?.message) return `The run failed. ${outcome.message ?? outcome.code}`;
    if (outcome?.type === "interrupt") return "";
    const entries = [...this.#entries.values()].map(({ entry }) => entry);
    if (this.#replyText || entries.some(({ kind }) => kind === "component")) return "";
    if (entries.some(({ message }) => message.metadata?.finishReason === "empty"))
      return "The model gave no answer.";
    return entries.length ? "" : "The graph finished without a reply.";
  }

  /** @type {(container: HTMLElement, rows: readonly Row[], scope: string) => void} */
  #drawRows(container, rows, scope) {
    const elements = rows.flatMap((row, index) => {
      const lanes = row.lanes.filter(({ working, entries }) => working || entries.some(isShown));
      if (!lanes.length) return [];
      const key = `${index}:${scope}`;
      const element = this.#views.get(`row:${key}`, () => el("div", "row"));
      const laneElements = lanes.map((lane) => {
        const view = this.#views.get(`lane:${key}:${lane.key}`, () => new LaneView(lane.agentId));
        view.update(lane);
        // The user's own answer is no agent's work.
        view.element.classList.toggle("bare", !lane.working && lane.entries.every(isAnswer));
        this.#drawEntries(view.entries, lane.entries);
        return view.element;
      });
      setChildren(element, laneElements);
      return element;
    });
    setChildren(container, elements);
  }

  /** @type {(container: HTMLElement, entries: readonly Entry[]) => void} */
  #drawEntries(container, entries) {
    const elements = entries.filter(isShown).map((entry) => {
      const { kind, id, message } = entry;
      /** @type {EntryView} */
      const view = this.#views.get(`${kind}:${message.activityType}:${id}`, () =>
        VIEWS[kind](entry, this.#page),
      );
      this.#entries.set(id, { view, entry });
      if (view.rows) this.#drawRows(view.rows, entry.rows, id);
      if (view.children) this.#drawEntries(view.children, entry.children);
      return view.element;
    });
    setChildren(container, elements);
    // The calls of one message run at once, and so do the agents inside them.
    container.classList.toggle("abreast", entries.filter(({ rows }) => rows.length).length > 1);
  }
}

/** @param {Entry} entry */
const isShown = ({ kind, reason = "" }) => kind !== "rollback" || !SILENT_REASONS.includes(reason);
/** @param {Entry} entry */
const isAnswer = ({ message }) => message.activityType === ANSWER;

/** @param {readonly Usage[]} usage */
function describeUsage(usage) {
  const models = new Set(usage.map(({ model }) => model));
  const lines = [...models].map((model) => {
    /** @param {"inputTokens" | "outputTokens"} kind */
    const sum = (kind) =>
      formatNumber(usage.reduce((n, each) => n + (each.model === model ? (each[kind] ?? 0) : 0), 0));
    return `${model ? `${model}: ` : ""}${sum("inputTokens")} tokens in, ${sum("outputTokens")} out`;
  });
  return lines.join(" · ");
}
