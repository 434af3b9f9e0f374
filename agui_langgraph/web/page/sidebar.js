/** @import { ThreadSummary } from "../client/types.js" */
/** @import { Page } from "./page.js" */
import { Client } from "../client/index.js";
import { ViewCache, button, byId, closeOnEscape, el, setChildren, setText, svg } from "./dom.js";
import { messageOf } from "./format.js";
import { Memory } from "./memory.js";

const PAGE_SIZE = 30;
/** How often the list is read while another thread in it is running. */
const WATCH_MS = 3000;
/** A browser opens at most six connections to one server. */
const MAX_RUNS_KEPT_ALIVE = 2;
/** As in sidebar.css. Below it, the list covers the conversation. */
const WIDE = "(width >= 1100px)";
const STATUSES = { running: "Running", waiting: "Waiting for you", failed: "Failed", idle: "" };
const PENCIL = "M4 20l1-5L16 4l4 4L9 19zM14 6l4 4";
const BIN = "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13";

/** The list of threads, with rename and delete. */
export class Sidebar {
  /** @type {ViewCache<ThreadRow>} */
  #rows = new ViewCache();
  #wanted = PAGE_SIZE;
  #isOpen = new Memory("sidebar");
  /** Counts the readings of the list, so that a slow answer cannot replace a newer one. */
  #readings = 0;
  /** @type {number | undefined} */
  #watch;
  #page;

  /** @param {Page} page */
  constructor(page) {
    this.#page = page;
    if (!page.features.listsThreads) return;
    byId("show-threads").hidden = false;
    byId("show-threads").onclick = () => this.#toggle();
    byId("threads-more").onclick = () => {
      this.#wanted += PAGE_SIZE;
      void this.refresh();
    };
    this.#show(matchMedia(WIDE).matches && (this.#isOpen.read() ?? true));
    matchMedia(WIDE).onchange = ({ matches }) => this.#show(matches && (this.#isOpen.read() ?? true));
    document
      .querySelector("main")
      ?.addEventListener("click", () => matchMedia(WIDE).matches || this.#show(false));
    addEventListener("focus", () => this.refresh());
    keepLeftRunsAlive(page.client);
  }

  update() {
    void this.refresh();
  }

  async refresh() {
    if (byId("threads").hidden) return;
    clearTimeout(this.#watch);
    const reading = ++this.#readings;
    try {
      const { threads, hasMore } = await this.#read();
      if (reading === this.#readings) this.#draw(threads, hasMore);
    } catch (error) {
      if (reading === this.#readings)
        setText(byId("threads-note"), `The list is unavailable. ${messageOf(error)}`);
    }
  }

  async #read() {
    /** @type {ThreadSummary[]} */
    const threads = [];
    let cursor;
    do {
      const found = await this.#page.client.listThreads({ limit: PAGE_SIZE, cursor });
      threads.push(...found.threads);
      cursor = found.next ?? undefined;
    } while (cursor && threads.length < this.#wanted);
    return { threads, hasMore: !!cursor };
  }

  /** @type {(threads: ThreadSummary[], hasMore: boolean) => void} */
  #draw(threads, hasMore) {
    const { client } = this.#page;
    const rows = threads.map((thread) => {
      const row = this.#rows.get(thread.threadId, () => new ThreadRow(thread, client, () => this.refresh()));
      row.update(thread);
      return row.element;
    });
    this.#rows.sweep();
    setChildren(byId("thread-list"), rows);
    setText(byId("threads-note"), threads.length ? "" : "Your threads will be listed here.");
    byId("threads-more").hidden = !hasMore;
    if (threads.some(({ status }) => status === "running"))
      this.#watch = setTimeout(() => this.refresh(), WATCH_MS);
  }

  #toggle() {
    const open = byId("threads").hidden;
    if (matchMedia(WIDE).matches) this.#isOpen.write(open);
    this.#show(open);
  }

  /** @param {boolean} open */
  #show(open) {
    byId("threads").hidden = !open;
    byId("show-threads").ariaExpanded = String(open);
    void this.refresh();
  }
}

class ThreadRow {
  #title = el("span", "title");
  #detail = el("span", "detail");
  #link = el("a", {}, this.#title, this.#detail);
  #rename = iconButton(PENCIL, () => this.#askForTitle());
  #delete = iconButton(BIN, () => this.#askToDelete());
  #tools = el("div", "tools", this.#rename, this.#delete);
  element = el("li", {}, this.#link, this.#tools);
  #thread;
  #client;
  #onChange;

  /**
   * @param {ThreadSummary} thread
   * @param {Client} client
   * @param {() => Promise<void>} onChange
   */
  constructor(thread, client, onChange) {
    this.#thread = thread;
    this.#client = client;
    this.#onChange = onChange;
    this.#link.href = `?thread=${encodeURIComponent(thread.threadId)}`;
    if (thread.threadId === client.threadId) this.#link.ariaCurrent = "page";
  }

  /** @param {ThreadSummary} thread */
  update(thread) {
    const title = thread.title || "Untitled";
    this.#thread = thread;
    this.element.dataset.status = thread.status;
    this.#link.title = title;
    setText(this.#title, title);
    setText(this.#detail, STATUSES[thread.status] || formatWhen(new Date(thread.updatedAt)));
    this.#rename.ariaLabel = this.#rename.title = `Rename ${title}`;
    this.#delete.ariaLabel = this.#delete.title = `Delete ${title}`;
  }

  #askForTitle() {
    const input = el("input", { value: this.#thread.title ?? "", ariaLabel: "Title" });
    this.#ask(input, el("button", "primary small", "Save"), async () => {
      if (!input.value.trim()) throw new Error("Enter a title.");
      await this.#client.renameThread(input.value.trim(), this.#thread.threadId);
    });
    input.select();
    input.focus();
  }

  #askToDelete() {
    const question = el("p", {}, `Delete “${this.#title.textContent}” for good?`);
    this.#ask(question, el("button", "danger small", "Delete"), async () => {
      await this.#client.deleteThread(this.#thread.threadId);
      if (this.#link.ariaCurrent) location.replace("./");
      else byId("show-threads").focus();
    });
  }

  /** @type {(prompt: HTMLElement, confirm: HTMLElement, change: () => Promise<void>) => void} */
  #ask(prompt, confirm, change) {
    const close = () => {
      const hadFocus = form.contains(document.activeElement);
      this.element.replaceChildren(this.#link, this.#tools);
      if (hadFocus) this.#link.focus();
    };
    const cancel = button("Cancel", close, "small");
    const problem = el("p", { className: "problem", role: "alert" });
    const form = el("form", {}, prompt, problem, el("div", "actions", confirm, cancel));
    closeOnEscape(form, close);
    form.onsubmit = async (event) => {
      event.preventDefault();
      try {
        await change();
        await this.#onChange();
        close();
      } catch (error) {
        setText(problem, messageOf(error));
      }
    };
    this.element.replaceChildren(form);
    cancel.focus();
  }
}

/** @type {(outline: string, onclick: () => void) => HTMLButtonElement} */
function iconButton(outline, onclick) {
  const icon = svg("svg", { viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: outline }));
  return el("button", { type: "button", className: "quiet icon", onclick }, icon);
}

/** @param {Date} time */
function formatWhen(time) {
  const isToday = time.toDateString() === new Date().toDateString();
  return time.toLocaleString(undefined, isToday ? { timeStyle: "short" } : { dateStyle: "medium" });
}

/**
 * The server stops a run that nobody reads. So when the user turns to another thread in mid-run,
 * the next page goes on reading that run, unseen, until it ends.
 * @param {Client} current
 */
function keepLeftRunsAlive(current) {
  const memory = new Memory("left running");
  /** @type {string[]} */
  const left = memory.read() ?? [];
  const readers = left
    .filter((id) => id !== current.threadId)
    .map((threadId) => new Client("..", { threadId, pageSize: 1 }));
  // A thread that cannot be read says why when it is opened.
  for (const reader of readers) reader.load().catch(() => {});
  addEventListener("pagehide", () => {
    const busy = [...readers, current].filter(({ thread }) => thread.running || thread.status === "loading");
    memory.write(busy.map(({ threadId }) => threadId).slice(-MAX_RUNS_KEPT_ALIVE));
  });
}
