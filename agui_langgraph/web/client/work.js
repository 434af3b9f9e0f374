/** @import { AguiEvent, Step } from "./types.js" */

/**
 * @typedef {object} Task A step, a nested agent or a message that has begun and not ended.
 * @property {"step" | "subagent" | "message"} kind
 * @property {string} id
 * @property {string} siblings Tasks that share this run side by side.
 * @property {AguiEvent} start
 */

/** @type {Record<string, Task["kind"]>} */
const STARTS = {
  STEP_STARTED: "step",
  SUBAGENT_STARTED: "subagent",
  TEXT_MESSAGE_START: "message",
  REASONING_MESSAGE_START: "message",
};
/** @type {Record<string, Task["kind"]>} */
const ENDS = {
  STEP_FINISHED: "step",
  SUBAGENT_FINISHED: "subagent",
  SUBAGENT_ERROR: "subagent",
  TEXT_MESSAGE_END: "message",
  REASONING_MESSAGE_END: "message",
};

/** The `agentId` of the lane that holds the user's answer to an interrupt or a component. */
export const USER = "user";

/** Who is at work, and which messages were written at the same time. */
export class Work {
  /** @type {Map<string, Task>} */
  tasks = new Map();
  /** @type {Map<string, string>} What each agent says that it is doing, until its step ends. */
  phases = new Map();
  /** @type {Map<string, string>} By message id. A wave is one stretch of parallel work. */
  waves = new Map();
  /**
   * Tells apart the runs of one subgraph that go on at the same time, so that each gets a lane.
   * @type {Map<string, string>} By `subagentRunId`. The first run has no entry.
   */
  copies = new Map();
  /** @type {string | undefined} The wave under way. */
  wave;
  /** @type {Set<string>} The groups of siblings that keep it going. */
  #crowded = new Set();

  /** @param {AguiEvent} event */
  apply(event) {
    const { type, name, value, messageId } = event;
    if (STARTS[type] && event.role !== "user") this.#start(taskOf(STARTS[type], event));
    else if (ENDS[type]) this.#end(taskOf(ENDS[type], event).id);
    else if (type === "ACTIVITY_SNAPSHOT") this.#join(messageId);
    else if (name === "agui.status" || (name === "agui.progress" && !value.toolCallId)) {
      this.phases.set(agentOf(event), value.message);
    }
  }

  /** @returns {Step[]} */
  get steps() {
    /** @type {(subagentRunId: string | undefined) => string[]} */
    const pathTo = (subagentRunId) => {
      const start = this.tasks.get(`subagent:${subagentRunId}`)?.start;
      return start ? [...pathTo(start.parentSubagentRunId), start.name] : [];
    };
    return [...this.tasks.values()]
      .filter(({ kind }) => kind === "step")
      .map(({ start: { stepName, subagentRunId } }) => ({
        name: stepName,
        subagentRunId,
        path: pathTo(subagentRunId),
      }));
  }

  clear() {
    for (const collection of [this.tasks, this.phases, this.#crowded]) collection.clear();
    this.wave = undefined;
  }

  /** @param {Task} task */
  #start(task) {
    const sibling = this.#find((other) => other.siblings === task.siblings);
    if (task.kind === "subagent") this.#numberCopy(task);
    this.tasks.set(task.id, task);
    if (sibling) {
      this.#crowded.add(task.siblings);
      this.wave ??= `${task.id}@${task.start.timestamp}`;
    }
    if (task.kind !== "message") return;
    this.#join(task.start.messageId);
    if (sibling) this.#join(sibling.start.messageId);
  }

  /** @param {Task} task A subagent, which is also part of whichever copy its parent is. */
  #numberCopy({ id, siblings, start }) {
    if (this.tasks.has(id) || this.copies.has(start.subagentRunId)) return;
    const twins = [...this.tasks.values()].filter((other) => {
      const { name, parentToolCallId } = other.start;
      return (
        other.siblings === siblings && name === start.name && parentToolCallId === start.parentToolCallId
      );
    });
    const taken = new Set(twins.map((twin) => this.copies.get(twin.start.subagentRunId) ?? ""));
    const inherited = this.copies.get(start.parentSubagentRunId) ?? "";
    let copy = inherited;
    for (let number = 2; taken.has(copy); number += 1) copy = `${inherited}#${number}`;
    if (copy) this.copies.set(start.subagentRunId, copy);
  }

  /** @param {string} id */
  #end(id) {
    const task = this.tasks.get(id);
    if (!task) return;
    this.tasks.delete(id);
    if (!this.#find((other) => other.siblings === task.siblings)) this.#crowded.delete(task.siblings);
    if (!this.#crowded.size) this.wave = undefined;
    if (task.kind !== "message") this.phases.delete(agentOf(task.start));
  }

  /** @param {string} messageId */
  #join(messageId) {
    if (!this.wave) return;
    // After a snapshot, a message that is opened again brings back the wave that it was in.
    this.wave = this.waves.get(messageId) ?? this.wave;
    this.waves.set(messageId, this.wave);
  }

  /** @param {(task: Task) => boolean} test */
  #find(test) {
    for (const task of this.tasks.values()) if (test(task)) return task;
    return undefined;
  }
}

/**
 * The agent that a message or an event comes from, or "user".
 * @param {{ metadata?: Record<string, any>, name?: string, type?: string, role?: string, activityType?: string }} source
 */
export function agentOf({ metadata, name, type, role, activityType }) {
  if (role === "user" || activityType === "agui.answer") return USER;
  return String(metadata?.agentId ?? (type === "CUSTOM" ? undefined : name) ?? "agent");
}

/** @type {(kind: Task["kind"], start: AguiEvent) => Task} */
function taskOf(kind, start) {
  const { subagentRunId = "", parentSubagentRunId = "", stepName, messageId } = start;
  const [id, parent] = {
    step: [`${subagentRunId}/${stepName}`, subagentRunId],
    subagent: [subagentRunId, parentSubagentRunId],
    message: [messageId, ""],
  }[kind];
  return { kind, id: `${kind}:${id}`, siblings: `${kind}:${parent}`, start };
}
