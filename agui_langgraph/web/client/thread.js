/** @import { AguiEvent, Failure, Interrupt, Usage } from "./types.js" */
import { applyPatch } from "./patch.js";
import { Transcript } from "./transcript.js";
import { arrange } from "./turns.js";
import { Work, agentOf } from "./work.js";

/** @typedef {"idle" | "loading" | "running" | "waiting" | "stopped" | "failed" | "interrupted"} Status */

/**
 * @typedef {object} Changes
 * @property {Set<string>} ids The messages and tool calls that changed.
 * @property {boolean} layout Whether `turns` may have changed. Deltas leave it alone.
 * @property {boolean} all Whether anything at all may have changed.
 */

/** @type {Record<string, Status>} */
const STATUS_AFTER = { interrupt: "waiting", cancelled: "stopped" };
const DELTAS = new Set([
  "TEXT_MESSAGE_CONTENT",
  "REASONING_MESSAGE_CONTENT",
  "TOOL_CALL_ARGS",
  "ACTIVITY_DELTA",
]);

/** Everything known about one thread. It does no I/O. */
export class Thread {
  transcript = new Transcript();
  work = new Work();
  /** @type {any} The shared and read-only keys of the graph's state. */
  state = {};
  /** @type {Status} */
  status = "idle";
  /** @type {Failure | undefined} Why the status is `failed` or `interrupted`. */
  failure;
  /** @type {Interrupt[]} */
  interrupts = [];
  /** @type {string[]} Calls to front-end tools that wait for a result. */
  pendingToolCallIds = [];
  /** @type {Map<string, Usage[]>} By the id of the user message that began the turn. */
  usage = new Map();
  /** @type {Changes} */
  #changes = { ids: new Set(), layout: true, all: true };

  get messages() {
    return [...this.transcript.messages.values()];
  }

  /** The conversation as turns, rows and a lane for each agent. */
  get turns() {
    return arrange(this);
  }

  /** Every agent's messages and components, by `agentId`. */
  get agents() {
    /** @type {Map<string, import("./types.js").Message[]>} */
    const agents = new Map();
    for (const message of this.messages.filter(({ role }) => role !== "user")) {
      const own = agents.get(agentOf(message)) ?? [];
      agents.set(agentOf(message), own);
      own.push(message);
    }
    return agents;
  }

  get lastUserMessage() {
    return this.messages.findLast(({ role }) => role === "user");
  }

  /** @param {AguiEvent} event */
  apply(event) {
    const known = this.transcript.messages.get(event.messageId);
    const id = this.transcript.apply(event);
    if (id) this.#changes.ids.add(id);
    if (DELTAS.has(event.type)) return;
    // A change to an earlier message is not work done now, and must not move it.
    const revises = known && (event.type === "ACTIVITY_SNAPSHOT" || known.metadata?.status === "superseded");
    if (!revises || event.type.endsWith("_END")) this.work.apply(event);
    this.#changes.layout = true;
    switch (event.type) {
      case "RUN_STARTED":
        return this.setStatus("running");
      case "RUN_FINISHED":
        this.interrupts = event.outcome?.interrupts ?? [];
        this.pendingToolCallIds = event.outcome?.pendingToolCallIds ?? [];
        this.#addUsage(event.usage);
        return this.setStatus(STATUS_AFTER[event.outcome?.type] ?? "idle");
      case "RUN_ERROR": {
        const { message, code, metadata } = event;
        this.#addUsage(event.usage);
        return this.setStatus("failed", { message, code, retryable: metadata?.retryable });
      }
      case "MESSAGES_SNAPSHOT":
        return this.touch();
      case "STATE_SNAPSHOT":
        this.state = structuredClone(event.snapshot);
        break;
      case "STATE_DELTA":
        this.state = applyPatch(this.state, event.delta);
    }
  }

  /**
   * @param {Status} status
   * @param {Failure} [failure]
   */
  setStatus(status, failure) {
    this.status = status;
    this.failure = failure;
    this.transcript.open.clear();
    this.work.clear();
    this.touch();
  }

  /** Counts everything as changed. */
  touch() {
    this.#changes.layout = this.#changes.all = true;
  }

  /** What has changed since the last call. */
  takeChanges() {
    const changes = this.#changes;
    this.#changes = { ids: new Set(), layout: false, all: false };
    return changes;
  }

  /** @param {Usage[]} [usage] */
  #addUsage(usage = []) {
    const turn = this.lastUserMessage?.id ?? "";
    this.usage.set(turn, [...(this.usage.get(turn) ?? []), ...usage]);
  }
}
