/** @import { Client } from "../client/client.js" */
/** @import { Changes } from "../client/types.js" */
import { agentOf } from "../client/index.js";
import { byId, el } from "./dom.js";
import { ANSWER } from "./entries/answer.js";
import { textOf } from "./format.js";
import { wordingOf } from "./interrupts/questions.js";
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
    const { thread } = this.#client;
    const { status, interrupts } = thread;
    for (const id of ids) {
      const news = this.#told.has(id) ? "" : this.#newsOf(id);
      if (!news) continue;
      this.#told.add(id);
      this.#say(news);
    }
    const questions = interrupts.map(wordingOf).join(" ");
    const standing = status === "waiting" ? `Waiting for your answer. ${questions}` : describeOutcome(thread);
    if (standing !== this.#standing) this.#say(standing || "Finished.");
    this.#standing = standing;
  }

  /** @param {string} id */
  #newsOf(id) {
    const entry = this.#client.entry(id);
    if (!entry || entry.streaming) return "";
    const { kind, message, call, result } = entry;
    if (result) return `${call?.function.name}: ${result.metadata?.status ?? "success"}.`;
    if (kind === "text" && message.content) return `${agentOf(message)}: ${textOf(message.content)}`;
    if (kind !== "component" || message.metadata?.status !== "done" || message.activityType === ANSWER)
      return "";
    return `${agentOf(message)} shows a ${message.activityType?.replace("agui.", "")} component.`;
  }

  /** @param {string} text */
  #say(text) {
    this.#region.append(
      el("p", {}, text.length > MAX_LENGTH ? `${text.slice(0, MAX_LENGTH)}… It goes on.` : text),
    );
    if (this.#region.childElementCount > KEPT) this.#region.firstElementChild?.remove();
  }
}
