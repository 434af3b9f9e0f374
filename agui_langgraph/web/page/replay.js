/** @import { Page } from "./page.js" */
import { button, byId, el } from "./dom.js";
import { readJson } from "./setup.js";

/** With a recording in place of a graph, says which run comes next and how to start it. */
export class Replay {
  #page;

  /** @param {Page} page */
  constructor(page) {
    this.#page = page;
  }

  update() {
    const { client, config } = this.#page;
    if (!config.isReplay) return;
    byId("replay").hidden = true;
    if (!client.thread.running) this.#show().catch((error) => this.#page.notify(error.message));
  }

  async #show() {
    const { client } = this.#page;
    const { played, total, question } = (await readJson(`../threads/${encodeURIComponent(client.threadId)}`))
      .replay;
    const { running, interrupts, messages } = client.thread;
    const isOver = played === 0 && messages.length > 0;
    const where = isOver ? "That was the end of the recording." : `Run ${played + 1} of ${total} is next.`;
    const how = interrupts.length
      ? "Any answer above plays it as it was recorded."
      : "Whatever you send, it plays as recorded.";
    const play = button(
      isOver ? "Play again" : "Play",
      () => this.#page.suggest(question || "Play"),
      "primary small",
    );
    byId("replay").replaceChildren(el("span", {}, isOver ? where : `${where} ${how}`), play);
    byId("replay").hidden = running;
  }
}
