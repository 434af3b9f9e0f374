/** @import { Entry } from "../../client/types.js" */
/** @import { Update } from "../components/registry.js" */
/** @import { Page } from "../page.js" */
import { el, setText } from "../dom.js";
import { messageOf } from "../format.js";
import { MarkdownView } from "../markdown/view.js";
import { Memory } from "../memory.js";
import { explained } from "./prose.js";

/** @type {Record<string, string>} */
const NOTES = { failed: "Failed", incomplete: "Left unfinished", superseded: "Superseded" };

/** Loads and runs one component, and contains whatever goes wrong in it. */
export class ComponentView {
  #body = el("div", "skeleton");
  #note = el("p", "trace");
  children = el("div", "stack");
  element = el("div", "component", this.#body, this.children, this.#note);
  #page;
  #entry;
  #life = new AbortController();
  /** @type {Update | undefined} */
  #update;
  /** @type {HTMLElement | undefined} */
  #placeholder;

  /**
   * @param {Entry} entry
   * @param {Page} page
   */
  constructor(entry, page) {
    this.#page = page;
    this.#entry = entry;
    this.#body.style.height = `${page.components.heightOf(this.#name)}px`;
    Object.assign(this.element.dataset, { component: this.#name, id: entry.id });
    if (!page.components.isBuiltIn(this.#name)) this.#body.dataset.repeats = "";
    this.#load().catch((error) => this.#fallBack(error));
  }

  /** @param {Entry} entry */
  update(entry) {
    this.#entry = entry;
    const { thread } = this.#page.client;
    const { content, metadata = {} } = entry.message;
    const busy = thread.running;
    const status = metadata.status === "streaming" && !busy ? "incomplete" : (metadata.status ?? "done");
    const reason = metadata.reason ?? entry.reason;
    this.element.dataset.status = status;
    setText(this.#note, NOTES[status] ? explained(NOTES[status], reason) : "");
    if (!this.#update) return;
    try {
      this.#update(content, {
        status,
        canAct: !busy && status === "done",
        answer: this.#page.actionsTaken.get(entry.id),
      });
      // Props that it could not draw half-written may be fine now.
      this.#placeholder?.remove();
      this.#body.hidden = false;
    } catch (error) {
      this.#fallBack(error);
    }
  }

  dispose() {
    this.#life.abort();
  }

  get #name() {
    return this.#entry.message.activityType ?? "";
  }

  async #load() {
    const [page, componentId] = [this.#page, this.#entry.id];
    const create = await page.components.load(this.#name);
    if (this.#life.signal.aborted) return;
    this.#body.className = "";
    this.#body.style.height = "";
    this.#update = create({
      element: this.#body,
      children: this.children,
      act: (action, value) =>
        void page.run((options) => page.client.act(action, value, { ...options, componentId })),
      memory: new Memory(page.client.threadId, "component", componentId),
      markdown: () => new MarkdownView(page.markdown),
      imageHosts: page.markdown.imageHosts,
      signal: this.#life.signal,
    });
    this.update(this.#entry);
  }

  /** @param {unknown} error */
  #fallBack(error) {
    if (!this.#placeholder) this.#page.noteFallback();
    this.#placeholder ??= el("p", "placeholder");
    setText(this.#placeholder, `“${this.#name}” cannot be shown. ${messageOf(error)}`);
    this.#body.hidden = true;
    this.#body.after(this.#placeholder);
    if (this.#body.contains(this.children)) this.#note.before(this.children);
  }
}
