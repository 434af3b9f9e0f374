/** @import { AguiEvent, Branch, Changes, Failure, Fork, History, Interrupt, Message, Outcome, Status, Thread, Usage } from "./types.js" */
import { startsSnapshot } from "./frames.js";
import { applyPatch } from "./patch.js";
import { share, unlessSame } from "./share.js";
import { Transcript } from "./transcript.js";
import { NONE, TurnBuilder } from "./turns.js";
import { USER, Work, agentOf } from "./work.js";

/**
 * @typedef {object} Standing How the thread stands, apart from its messages.
 * @property {Status} status
 * @property {Failure | undefined} failure
 * @property {boolean} connected
 * @property {any} state As on the wire, with `_agui`.
 * @property {readonly Interrupt[]} interrupts
 * @property {readonly string[]} pendingToolCallIds
 * @property {readonly Message[]} queued
 * @property {string | undefined} earlier The cursor of the page before the first message.
 * @property {string | undefined} branch
 * @property {readonly Branch[]} branches
 */

/** @type {Record<string, Status>} */
const STATUS_AFTER = { success: "idle", interrupt: "waiting", cancelled: "stopped" };
const DELTAS = new Set([
  "TEXT_MESSAGE_CONTENT",
  "REASONING_MESSAGE_CONTENT",
  "TOOL_CALL_ARGS",
  "ACTIVITY_DELTA",
]);

/** Everything known about one thread, and the immutable snapshots of it. It does no I/O. */
export class ThreadModel {
  transcript = new Transcript();
  work = new Work();
  /** @type {Map<string, { outcome?: Outcome, usage: Usage[] }>} By the id of the turn's user message. */
  endings = new Map();
  /** @type {Map<string, Fork>} Likewise. */
  forks = new Map();
  /** @type {Readonly<Standing>} */
  standing = {
    status: "idle",
    failure: undefined,
    connected: true,
    state: {},
    interrupts: NONE,
    pendingToolCallIds: NONE,
    queued: NONE,
    earlier: undefined,
    branch: undefined,
    branches: NONE,
  };
  #onChange;
  /** @type {string | undefined} */
  #runId;
  #turns = new TurnBuilder(this);
  /** @type {Thread | undefined} */
  #snapshot;
  /** What has changed since the last snapshot, and since listeners were last told. */
  #unbuilt = noChanges(true);
  #untold = noChanges(true);

  /** @param {() => void} [onChange] */
  constructor(onChange = () => {}) {
    this.#onChange = onChange;
  }

  /** Built when it is asked for, so that many events cost one. */
  get snapshot() {
    const { ids, layout } = this.#unbuilt;
    if (this.#snapshot && !layout && !ids.size) return this.#snapshot;
    this.#unbuilt = noChanges(false);
    const before = this.#snapshot;
    const { earlier, state, ...standing } = this.standing;
    const { _agui, ...visibleState } = state ?? {};
    const messages = unlessSame(before?.messages, this.messages);
    const turns = layout ? this.#turns.rebuild() : this.#turns.update(ids);
    const snapshot = {
      ...standing,
      running: this.isRunning,
      canRetry: standing.status === "failed" || standing.status === "interrupted",
      messages,
      turns,
      agents: messages === before?.messages ? before.agents : byAgent(messages, before?.agents),
      lastUserMessage: turns.at(-1)?.user,
      state: unlessSame(before?.state, visibleState),
      steps: before && !layout ? before.steps : share(before?.steps, this.work.steps),
      hasEarlier: earlier !== undefined,
    };
    return (this.#snapshot = Object.freeze(unlessSame(before, snapshot)));
  }

  get messages() {
    return [...this.transcript.messages.values()];
  }

  get isRunning() {
    return this.standing.status === "running" || this.standing.status === "stopping";
  }

  /** Whether the server keeps this thread. It then gives us a bookmark to echo, in `_agui`. */
  get isStored() {
    return this.standing.state?._agui !== undefined;
  }

  /** An answer to an interrupt is a user message too, but the server counts it as part of the same turn. */
  get #openingMessage() {
    return this.messages.findLast(({ role, metadata }) => role === "user" && !metadata?.answer);
  }

  /** @param {string} id Of a message or a call. */
  entry(id) {
    void this.snapshot;
    return this.#turns.entry(id);
  }

  /** What has changed since the last call. */
  takeChanges() {
    const changes = this.#untold;
    this.#untold = noChanges(false);
    return changes;
  }

  /** @param {AguiEvent} event */
  apply(event) {
    const known = this.transcript.messages.get(event.messageId);
    const id = this.transcript.apply(event);
    if (DELTAS.has(event.type)) return this.#changed({ id });
    if (!known) this.#stamp(this.transcript.messages.get(event.messageId), event);
    // A change to an earlier message is not work done now, and must not move it.
    const { status, inner } = known?.metadata ?? {};
    const changesInner = (event.metadata?.inner ?? inner) !== inner;
    const revises = known && (event.type === "ACTIVITY_SNAPSHOT" || status === "superseded" || changesInner);
    if (!revises || event.type.endsWith("_END")) this.work.apply(event);
    this.#changed({ id, layout: true });
    switch (event.type) {
      case "RUN_STARTED":
        this.#runId = event.runId;
        // A snapshot brings its own user message, and the last one here may be of an earlier turn.
        if (!startsSnapshot(event)) {
          this.#stamp(this.#openingMessage, event);
          this.#endTurn(undefined);
        }
        return this.setStatus(this.standing.status === "stopping" ? "stopping" : "running");
      case "RUN_FINISHED": {
        const { type = "success", interrupts = NONE, pendingToolCallIds = NONE } = event.outcome ?? {};
        this.#endTurn(type === "cancelled" ? { type } : undefined, event.usage);
        this.set({ interrupts, pendingToolCallIds });
        return this.setStatus(STATUS_AFTER[type] ?? "idle");
      }
      case "RUN_ERROR": {
        const failure = failureOf({ ...event, retryable: event.metadata?.retryable });
        this.#endTurn({ type: "error", ...failure }, event.usage);
        return this.setStatus("failed", failure);
      }
      case "MESSAGES_SNAPSHOT":
        // A snapshot holds the whole branch, so there is no earlier page left to read.
        return this.set({ earlier: undefined });
      case "STATE_SNAPSHOT":
        return this.#update({ state: event.snapshot });
      case "STATE_DELTA":
        return this.#update({ state: applyPatch(this.standing.state, event.delta) });
    }
  }

  /** @param {Partial<Standing>} fields */
  set(fields) {
    this.#update(fields);
    this.#changed({ all: true });
  }

  /**
   * Also closes whatever was being written.
   * @param {Status} status
   * @param {Failure} [failure]
   */
  setStatus(status, failure) {
    this.transcript.open.clear();
    this.work.clear();
    this.set({ status, failure: failure && failureOf(failure) });
  }

  /** @param {readonly Message[]} messages */
  setMessages(messages) {
    this.transcript.replace(messages);
    this.#changed({ all: true });
  }

  /** @param {History} history Takes the place of all that is shown. */
  show(history) {
    const { messages, state, interrupts, pendingToolCallIds = NONE, outcome, next } = history;
    this.setMessages(messages);
    this.#readEndings(messages);
    this.showBranches(history);
    this.set({ state, interrupts, pendingToolCallIds, earlier: next ?? undefined });
    const status = interrupts.length ? "waiting" : (STATUS_AFTER[outcome?.type ?? "success"] ?? "failed");
    this.setStatus(status, status === "failed" ? failureOf(outcome ?? {}) : undefined);
  }

  /** @param {History} page The turns before the first one shown. */
  showEarlier(page) {
    const unseen = page.messages.filter(({ id }) => !this.transcript.messages.has(id));
    this.setMessages([...unseen, ...this.messages]);
    this.#readEndings(unseen);
    this.#readForks(page);
    this.set({ earlier: page.next ?? undefined });
  }

  /** @param {History} page Of the branch shown. Its messages are left as they are. */
  showBranches(page) {
    this.#readForks(page);
    this.set({ branch: page.branch, branches: page.branches ?? NONE });
  }

  /** @param {History} page It has the forks of its own turns only. */
  #readForks({ messages, forks = [] }) {
    const found = new Map(forks.map((fork) => [fork.messageId, fork]));
    for (const { id } of messages) {
      const fork = found.get(id);
      if (fork) this.forks.set(id, share(this.forks.get(id), fork));
      else this.forks.delete(id);
    }
  }

  /** @param {Partial<Standing>} fields */
  #update(fields) {
    this.standing = share(this.standing, { ...this.standing, ...fields });
  }

  /** @param {{ id?: string, layout?: boolean, all?: boolean }} change */
  #changed({ id, all = false, layout = all }) {
    for (const changes of [this.#unbuilt, this.#untold]) {
      if (id) changes.ids.add(id);
      changes.layout ||= layout;
      changes.all ||= all;
    }
    this.#onChange();
  }

  /**
   * Notes a run's end on its turn.
   * @param {Outcome | undefined} outcome If the run failed or was stopped.
   * @param {Usage[]} [usage]
   */
  #endTurn(outcome, usage = []) {
    const id = this.#openingMessage?.id ?? "";
    this.endings.set(id, { outcome, usage: [...(this.endings.get(id)?.usage ?? []), ...usage] });
  }

  /** @param {readonly Message[]} messages Of a history, which notes each turn's end on its user message. */
  #readEndings(messages) {
    for (const { id, role, metadata: { outcome, usage = [] } = {} } of messages) {
      if (role === "user") this.endings.set(id, share(this.endings.get(id), { outcome, usage }));
    }
  }

  /**
   * Gives a new message the run and time that a history would show for it.
   * @param {Message | undefined} message
   * @param {AguiEvent} event
   */
  #stamp(message, { timestamp = Date.now() }) {
    if (!message || !this.#runId) return;
    const stamps = { runId: this.#runId, createdAt: new Date(timestamp).toISOString() };
    this.transcript.put({ ...message, metadata: { ...stamps, ...message.metadata } });
  }
}

/** @type {(source: Partial<Failure>) => Failure} */
function failureOf({ message, code, retryable }) {
  return { message: message || "The run ended without an answer.", code, retryable };
}

/** @type {(everything: boolean) => Changes} */
function noChanges(everything) {
  return { ids: new Set(), layout: everything, all: everything };
}

/** @type {(messages: readonly Message[], before: Thread["agents"] | undefined) => Thread["agents"]} */
function byAgent(messages, before) {
  /** @type {Map<string, Message[]>} */
  const agents = new Map();
  for (const message of messages) {
    const agentId = agentOf(message);
    if (agentId === USER) continue;
    if (!agents.get(agentId)?.push(message)) agents.set(agentId, [message]);
  }
  return new Map([...agents].map(([agentId, own]) => [agentId, unlessSame(before?.get(agentId), own)]));
}
