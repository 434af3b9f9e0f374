/** @import { Changes } from "../client/thread.js" */
/** @import { Entry, Row, Turn } from "../client/turns.js" */
/** @import { Usage } from "../client/types.js" */
/** @import { Page } from "./page.js" */
import { ViewCache, el, setChildren, setText } from "./dom.js";
import { ComponentView } from "./entries/component.js";
import { reasoningView, rollbackView, textView } from "./entries/prose.js";
import { ToolView } from "./entries/tool.js";
import { formatNumber } from "./format.js";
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
  component: (entry, page) => new ComponentView(entry, page),
};

/** Draws the thread's turns. A batch of deltas touches only the entries that they name. */
export class Conversation {
  #element;
  #page;
  /** @type {ViewCache<any>} */
  #views = new ViewCache();
  /** @type {Map<string, { view: EntryView, entry: Entry }>} */
  #entries = new Map();

  /**
   * @param {HTMLElement} element
   * @param {Page} page
   */
  constructor(element, page) {
    this.#element = element;
    this.#page = page;
  }

  /** @param {Changes} changes */
  update({ ids, layout, all }) {
    if (layout) {
      this.#entries.clear();
      setChildren(
        this.#element,
        this.#page.client.thread.turns.map((turn) => this.#turn(turn)),
      );
      this.#views.sweep();
    }
    for (const id of all ? this.#entries.keys() : ids) {
      const shown = this.#entries.get(id);
      shown?.view.update(shown.entry);
    }
  }

  /** @param {Turn} turn */
  #turn({ user, rows }) {
    const id = user?.id ?? "";
    const view = this.#views.get(`turn:${id}`, () => {
      const parts = {
        user: user && new UserMessageView(id, this.#page),
        rows: el("div", "rows"),
        usage: el("p", "usage"),
      };
      return { ...parts, element: el("article", "turn", parts.user?.element ?? "", parts.rows, parts.usage) };
    });
    view.user?.update(user);
    this.#rows(view.rows, rows, `turn:${id}`);
    setText(view.usage, describeUsage(this.#page.client.thread.usage.get(id) ?? []));
    return view.element;
  }

  /** @type {(container: HTMLElement, rows: Row[], scope: string) => void} */
  #rows(container, rows, scope) {
    const elements = rows.map(({ lanes }, index) => {
      const key = `${index}:${scope}`;
      const row = this.#views.get(`row:${key}`, () => el("div", "row"));
      const laneElements = lanes.map((lane) => {
        const view = this.#views.get(`lane:${key}:${lane.agentId}`, () => new LaneView(lane.agentId));
        view.update(lane, this.#page.client.thread);
        this.#stack(view.entries, lane.entries);
        return view.element;
      });
      setChildren(row, laneElements);
      return row;
    });
    setChildren(container, elements);
  }

  /** @type {(container: HTMLElement, entries: Entry[]) => void} */
  #stack(container, entries) {
    const elements = entries.map((entry) => {
      const { kind, id, message } = entry;
      /** @type {EntryView} */
      const view = this.#views.get(`${kind}:${message.activityType}:${id}`, () => {
        const created = VIEWS[kind](entry, this.#page);
        created.update(entry);
        return created;
      });
      this.#entries.set(id, { view, entry });
      if (view.rows) this.#rows(view.rows, entry.rows, `call:${id}`);
      if (view.children) this.#stack(view.children, entry.children);
      return view.element;
    });
    setChildren(container, elements);
    // The calls of one message run at once, and so do the agents inside them.
    container.classList.toggle("abreast", entries.filter(({ rows }) => rows.length).length > 1);
  }
}

/** @param {Usage[]} usage */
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
