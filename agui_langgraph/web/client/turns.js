/** @import { Message, ToolCall } from "./types.js" */
/** @import { Thread } from "./thread.js" */
import { REMOVED } from "./transcript.js";
import { agentOf } from "./work.js";

/**
 * @typedef {{ user?: Message, rows: Row[] }} Turn A user's message and all that answers it.
 * @typedef {{ wave?: string, lanes: Lane[] }} Row Several lanes if agents worked at once.
 * @typedef {{ agentId: string, working: boolean, entries: Entry[] }} Lane
 */

/**
 * @typedef {object} Entry
 * @property {"text" | "reasoning" | "tool" | "component" | "rollback"} kind
 * @property {string} id The message's, or for a tool the call's.
 * @property {Message} message
 * @property {ToolCall} [call]
 * @property {Row[]} rows The agents that worked inside a tool call.
 * @property {Entry[]} children A text's tool calls, or the components of a call or a component.
 */

const MAX_DEPTH = 32;

/**
 * Groups a thread's messages by turn and by agent.
 * @param {Thread} thread
 */
export function arrange({ messages, transcript, work }) {
  const layout = new Layout();
  for (const message of messages) {
    const kind = kindOf(message);
    if (message.role === "user") layout.turns.push({ user: message, rows: [] });
    else if (kind && (kind !== "rollback" || transcript.rollbacks.has(message.id))) {
      layout.place(message, kind, work.waves.get(message.id));
    }
  }
  layout.showWork(work);
  layout.joinRows();
  return layout.turns.filter(({ user, rows }) => user || rows.length);
}

class Layout {
  /** @type {Turn[]} */
  turns = [{ rows: [] }];
  /** @type {Map<string | undefined, Entry & { depth: number }>} */
  #components = new Map();
  /** @type {Map<string | undefined, Entry>} */
  #calls = new Map();
  /** @type {Map<string | undefined, string>} The call that each nested agent works for. */
  #employers = new Map();

  /**
   * @param {Message} message
   * @param {Entry["kind"]} kind
   * @param {string | undefined} wave
   */
  place(message, kind, wave) {
    const { id, metadata = {}, subagentRunId, toolCalls = [] } = message;
    const parent = this.#components.get(metadata.parentId);
    /** @type {Entry & { depth: number }} */
    const entry = { kind, id, message, rows: [], children: [], depth: (parent?.depth ?? 0) + 1 };
    if (kind === "component" && entry.depth < MAX_DEPTH) this.#components.set(id, entry);
    const owner = parent ?? this.#calls.get(metadata.toolCallId);
    if (owner) return void owner.children.push(entry);

    const employer = metadata.parentToolCallId ?? this.#employers.get(subagentRunId);
    if (subagentRunId && employer) this.#employers.set(subagentRunId, employer);
    laneFor(this.#rowsIn(employer), agentOf(message), wave).entries.push(entry);
    for (const call of toolCalls) {
      /** @type {Entry} */
      const tool = { kind: "tool", id: call.id, message, call, rows: [], children: [] };
      this.#calls.set(call.id, tool);
      entry.children.push(tool);
    }
  }

  /**
   * Marks the lanes at work, and gives one to an agent that has begun but said nothing yet.
   * @param {Thread["work"]} work
   */
  showWork({ tasks, phases, wave }) {
    const starts = [...tasks.values()].map(({ start }) => start);
    const parents = new Set(starts.map((start) => start.parentSubagentRunId));
    for (const start of starts) {
      const { type, subagentRunId, parentToolCallId } = start;
      const agentId = agentOf(start);
      const nested = type === "SUBAGENT_STARTED";
      if (nested && parentToolCallId) this.#employers.set(subagentRunId, parentToolCallId);
      const rows = this.#rowsIn(start.metadata?.parentToolCallId ?? this.#employers.get(subagentRunId));
      const deservesLane = nested ? !parents.has(subagentRunId) : phases.has(agentId);
      const lane =
        rows.at(-1)?.lanes.find((each) => each.agentId === agentId) ??
        (deservesLane ? laneFor(rows, agentId, wave) : undefined);
      if (lane) lane.working = true;
    }
  }

  /** An agent that goes on alone stays in one lane, whatever ran at the same time elsewhere. */
  joinRows() {
    for (const owner of [...this.turns, ...this.#calls.values()]) {
      /** @type {Lane | undefined} */
      let alone;
      owner.rows = owner.rows.filter(({ lanes }) => {
        if (lanes.length > 1 || lanes[0].agentId !== alone?.agentId) {
          alone = lanes.length > 1 ? undefined : lanes[0];
          return true;
        }
        for (const entry of lanes[0].entries) alone.entries.push(entry);
        alone.working = lanes[0].working;
        return false;
      });
    }
  }

  /** @param {string | undefined} callId */
  #rowsIn(callId) {
    return (this.#calls.get(callId) ?? this.turns[this.turns.length - 1]).rows;
  }
}

/** @type {(rows: Row[], agentId: string, wave: string | undefined) => Lane} */
function laneFor(rows, agentId, wave) {
  let row = wave ? rows.findLast((each) => each.wave === wave) : undefined;
  if (!row) rows.push((row = { wave, lanes: [] }));
  let lane = row.lanes.find((each) => each.agentId === agentId);
  if (!lane) {
    row.lanes.push((lane = { agentId, working: false, entries: [] }));
    // By name, so that lanes keep their places whoever speaks first.
    row.lanes.sort((a, b) => (a.agentId < b.agentId ? -1 : 1));
  }
  return lane;
}

/** @type {(message: Message) => Entry["kind"] | undefined} */
function kindOf({ role, activityType }) {
  if (role === "activity") return activityType === REMOVED ? "rollback" : "component";
  if (role === "reasoning") return "reasoning";
  return role === "assistant" ? "text" : undefined;
}
