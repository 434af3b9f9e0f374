/** @import { Client } from "../client/client.js" */
/** @import { Changes } from "../client/thread.js" */
import { agentOf } from "../client/work.js";
import { byId, el } from "./dom.js";
import { textOf } from "./format.js";
import { describeOutcome } from "./outcome.js";

const KEPT = 20;
const MAX_LENGTH = 2000;

/** Tells a screen reader of whole messages and results. Token by token it would be noise. */
export class Announcer {
  /** @type {HTMLElement} */
  #region = byId("announcer");
  #client;
  /** @type {Set<string>} */
  #told = new Set();
  #standing = "";

  /** @param {Client} client */
  constructor(client) {
    this.#client = client;
  }

  /** @param {Changes} changes */
  update({ ids }) {
    const { transcript, status, interrupts } = this.#client.thread;
    for (const id of ids) {
      const news = transcript.open.has(id) || this.#told.has(id) ? "" : this.#newsOf(id);
      if (!news) continue;
      this.#told.add(id);
      this.#say(news);
    }
    const questions = interrupts.map(({ message }) => message).join(" ");
    const standing =
      status === "waiting" ? `Waiting for your answer. ${questions}` : describeOutcome(this.#client);
    if (standing !== this.#standing) this.#say(standing || "Finished.");
    this.#standing = standing;
  }

  /** @param {string} id */
  #newsOf(id) {
    const { messages, calls, results } = this.#client.thread.transcript;
    const [message, result] = [messages.get(id), results.get(id)];
    if (result) return `${calls.get(id)?.function.name}: ${result.metadata?.status ?? "success"}.`;
    if (message?.role === "assistant" && message.content)
      return `${agentOf(message)}: ${textOf(message.content)}`;
    if (message?.role !== "activity" || message.metadata?.status !== "done") return "";
    return `${agentOf(message)} shows a ${message.activityType}.`;
  }

  /** @param {string} text */
  #say(text) {
    this.#region.append(
      el("p", {}, text.length > MAX_LENGTH ? `${text.slice(0, MAX_LENGTH)}… It goes on.` : text),
    );
    if (this.#region.childElementCount > KEPT) this.#region.firstElementChild?.remove();
  }
}
