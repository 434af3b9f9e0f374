/** @import { Page } from "./page.js" */
import { button, byId, setText } from "./dom.js";

/** What stands in place of an empty conversation: the greeting, or why there is nothing to show. */
export class Welcome {
  #page;

  /**
   * @param {Page} page
   * @param {boolean} isNew Whether the page made up the thread's id.
   */
  constructor(page, isNew) {
    this.#page = page;
    // The server answers alike for a new thread and a lost one, so the browser's history tells them apart.
    if (isNew) history.replaceState({ isNew }, "", `?thread=${encodeURIComponent(page.client.threadId)}`);
    byId("suggestions").append(
      ...page.config.suggestions.map((text) => button(text, () => page.suggest(text))),
    );
    if (page.features.chat === false) {
      setText(byId("welcome-title"), "What should the graph work on?");
      setText(byId("welcome-text"), "Give it its input below, and watch it run.");
    }
    const cause = page.remembers
      ? "The server has nothing under this address. It may have restarted with its threads in memory."
      : "The graph has no checkpointer, so the server keeps no conversation between runs.";
    setText(byId("missing-cause"), cause);
  }

  update() {
    const { status, messages } = this.#page.client.thread;
    const isEmpty = status === "idle" && !messages.length;
    const hasRun = this.#page.recorder.runs.some(({ arrivals }) => arrivals.length);
    if (history.state?.isNew && hasRun) history.replaceState(null, "");
    byId("welcome").hidden = !isEmpty || !history.state?.isNew;
    byId("missing").hidden = !isEmpty || hasRun || !!history.state?.isNew;
  }
}
