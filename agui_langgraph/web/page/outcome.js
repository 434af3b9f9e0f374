/** @import { Thread } from "../client/types.js" */
/** @import { Page, RunOptions } from "./page.js" */
import { button, byId, el, setText } from "./dom.js";
import { textOf } from "./format.js";

/** The line under the conversation: how the run stands, and what can be done about it. */
export class Outcome {
  #text = el("span");
  #steps = el("small");
  #retry;
  #regenerate;
  #reload = button("Try again", () => location.reload(), "small");
  #page;

  /** @param {Page} page */
  constructor(page) {
    this.#page = page;
    this.#retry = button(
      "Retry",
      () => this.#runAgain((options) => page.client.retry(options)),
      "primary small",
    );
    this.#retry.title = "Goes on from the last finished step. Tools that have finished do not run again.";
    const regenerate = () => this.#runAgain((options) => page.client.regenerate(undefined, options));
    this.#regenerate = button("Regenerate", regenerate, "small");
    this.#regenerate.title = "Answers the last message again from the start, on a new branch.";
    byId("outcome").append(this.#text, this.#steps, this.#retry, this.#regenerate, this.#reload);
  }

  update() {
    const { thread } = this.#page.client;
    const { status, running, canRetry, failure, lastUserMessage } = thread;
    byId("outcome").dataset.status = status;
    setText(this.#text, describeOutcome(thread));
    this.#retry.hidden = !canRetry;
    this.#regenerate.hidden =
      running || !lastUserMessage || ["waiting", "loading", "unavailable"].includes(status);
    this.#reload.hidden = status !== "unavailable" || failure?.code === "thread_deleted";
  }

  /** Names the running nodes, since a graph may work for long without a word. */
  showSteps() {
    const names = this.#page.client.thread.steps.map(({ name }) => name);
    setText(this.#steps, [...new Set(names)].join(", "));
  }

  /** @param {(options: RunOptions) => Promise<void>} start */
  #runAgain(start) {
    const { client, graphInput } = this.#page;
    const message = textOf(client.thread.lastUserMessage?.content);
    byId("message").focus();
    void this.#page.run((options) => start(graphInput.optionsFor(message, options)));
  }
}

/** @param {Thread} thread */
export function describeOutcome({ status, failure, connected }) {
  const advice = failure?.retryable ? " Trying again may help." : "";
  const isDeleted = failure?.code === "thread_deleted";
  return {
    idle: "",
    loading: "",
    waiting: "",
    running: connected ? "Running…" : "Connection lost. Reconnecting…",
    stopping: connected ? "Stopping…" : "Not stopped yet: the server is out of reach. Still trying…",
    stopped: "Stopped.",
    failed: `The run failed. ${failure?.message}${advice}`,
    interrupted: `The answer was interrupted. ${failure?.message}`,
    unavailable: isDeleted
      ? "This thread has been deleted."
      : `The thread could not be loaded. ${failure?.message}`,
  }[status];
}
