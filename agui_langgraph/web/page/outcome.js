/** @import { Client } from "../client/client.js" */
/** @import { Page } from "./page.js" */
import { button, byId, el, setText } from "./dom.js";

/** The line under the conversation: how the run stands, and Regenerate. */
export class Outcome {
  #text = el("span");
  #again;
  #page;

  /** @param {Page} page */
  constructor(page) {
    this.#page = page;
    const regenerate = () => {
      byId("message").focus();
      void page.attempt(page.client.regenerate());
    };
    this.#again = button("Regenerate", regenerate, "small");
    byId("outcome").append(this.#text, this.#again);
  }

  update() {
    const { client } = this.#page;
    const { status, lastUserMessage } = client.thread;
    byId("outcome").dataset.status = status;
    setText(this.#text, describeOutcome(client));
    this.#again.hidden = status === "running" || status === "waiting" || !lastUserMessage;
  }
}

/** @param {Client} client */
export function describeOutcome({ connected, thread: { status, failure } }) {
  const advice = failure?.retryable ? " Trying again may help." : "";
  return {
    idle: "",
    loading: "",
    waiting: "",
    running: connected ? "Running…" : "Connection lost. Reconnecting…",
    stopped: "Stopped.",
    failed: `The run failed. ${failure?.message}${advice}`,
    interrupted: `The answer was interrupted. ${failure?.message} Reload to see what the server kept.`,
  }[status];
}
