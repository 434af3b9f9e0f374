/**
 * Decides where each message goes: in which turn, row and lane, or inside which call or component.
 * It holds only ids, so it stays right while text and props grow. `turns.js` fills it in.
 */
/** @import { Entry, Message } from "./types.js" */
/** @import { Transcript } from "./transcript.js" */
/** @import { Work } from "./work.js" */
import { REMOVED } from "./transcript.js";
import { agentOf } from "./work.js";

/**
 * @typedef {{ id: string, rows: RowPlan[] }} TurnPlan The id is that of the user's message, or empty.
 * @typedef {{ wave?: string, lanes: LanePlan[] }} RowPlan
 * @typedef {{ key: string, agentId: string, working: boolean, slots: Slot[], latest: Source }} LanePlan
 * @typedef {object} Slot The place of one entry.
 * @property {Entry["kind"]} kind
 * @property {string} id
 * @property {string} messageId
 * @property {TurnPlan} turn
 * @property {number} depth Of components inside components.
 * @property {RowPlan[]} rows
 * @property {Slot[]} children
 */

const MAX_DEPTH = 32;

export class Layout {
  /** @type {TurnPlan[]} */
  turns = [{ id: "", rows: [] }];
  /** @type {Map<string | undefined, Slot>} By message id. */
  messages = new Map();
  /** @type {Map<string | undefined, Slot>} By call id. */
  calls = new Map();
  /** @type {Map<string | undefined, string>} The call that each nested agent works for. */
  #parentCalls = new Map();
  #work;

  /**
   * @param {Transcript} transcript
   * @param {Work} work
   */
  constructor(transcript, work) {
    this.#work = work;
    for (const message of transcript.messages.values()) {
      const kind = kindOf(message);
      if (message.role === "user") this.turns.push({ id: message.id, rows: [] });
      else if (kind && (kind !== "rollback" || transcript.rollbacks.has(message.id)))
        this.#place(message, kind);
    }
    this.#showWork();
    for (const owner of [...this.turns, ...this.calls.values()]) owner.rows = joined(owner.rows);
    if (!this.turns[0].rows.length) this.turns.shift();
  }

  /** @type {(message: Message, kind: Entry["kind"]) => void} */
  #place(message, kind) {
    const { id, metadata = {}, subagentRunId, toolCalls = [] } = message;
    const parent = this.messages.get(metadata.parentId);
    const nests = parent?.kind === "component" && parent.depth < MAX_DEPTH;
    const owner = nests ? parent : this.calls.get(metadata.toolCallId);
    const callId = metadata.parentToolCallId ?? this.#parentCalls.get(subagentRunId);
    const { turn } = owner ?? this.calls.get(callId) ?? { turn: this.#lastTurn };
    /** @type {Slot} */
    const slot = {
      kind,
      id,
      messageId: id,
      turn,
      depth: nests ? parent.depth + 1 : 1,
      rows: [],
      children: [],
    };
    this.messages.set(id, slot);
    if (owner) return void owner.children.push(slot);

    if (subagentRunId && callId) this.#parentCalls.set(subagentRunId, callId);
    this.#laneFor(this.#rowsIn(callId), message, this.#work.waves.get(id)).slots.push(slot);
    for (const call of toolCalls) {
      /** @type {Slot} */
      const tool = { ...slot, kind: "tool", id: call.id, rows: [], children: [] };
      this.calls.set(call.id, tool);
      slot.children.push(tool);
    }
  }

  /** Marks the lanes at work, and gives one to an agent that has begun but said nothing yet. */
  #showWork() {
    const { tasks, phases, wave } = this.#work;
    const starts = [...tasks.values()].map(({ start }) => start);
    const parents = new Set(starts.map((start) => start.parentSubagentRunId));
    for (const start of starts) {
      const { type, subagentRunId, parentToolCallId } = start;
      const nested = type === "SUBAGENT_STARTED";
      if (nested && parentToolCallId) this.#parentCalls.set(subagentRunId, parentToolCallId);
      const rows = this.#rowsIn(start.metadata?.parentToolCallId ?? this.#parentCalls.get(subagentRunId));
      const deservesLane = nested ? !parents.has(subagentRunId) : phases.has(agentOf(start));
      const lane =
        rows.at(-1)?.lanes.find(({ key }) => key === this.#keyOf(start)) ??
        (deservesLane ? this.#laneFor(rows, start, wave) : undefined);
      if (lane) lane.working = true;
    }
  }

  /** @type {(rows: RowPlan[], source: Source, wave: string | undefined) => LanePlan} */
  #laneFor(rows, source, wave) {
    const key = this.#keyOf(source);
    let row = wave ? rows.findLast((each) => each.wave === wave) : undefined;
    if (!row) rows.push((row = { wave, lanes: [] }));
    let lane = row.lanes.find((each) => each.key === key);
    if (!lane) {
      row.lanes.push((lane = { key, agentId: agentOf(source), working: false, slots: [], latest: source }));
      // By name, so that lanes keep their places whoever speaks first.
      row.lanes.sort((a, b) => (a.key < b.key ? -1 : 1));
    }
    lane.latest = source;
    return lane;
  }

  /** @param {Source} source */
  #keyOf(source) {
    return agentOf(source) + (this.#work.copies.get(source.subagentRunId ?? "") ?? "");
  }

  /** @param {string | undefined} callId */
  #rowsIn(callId) {
    return (this.calls.get(callId) ?? this.#lastTurn).rows;
  }

  get #lastTurn() {
    return this.turns[this.turns.length - 1];
  }
}

/** @typedef {Parameters<typeof agentOf>[0] & { subagentRunId?: string }} Source A message, or a start event. */

/** @param {RowPlan[]} rows An agent that goes on alone stays in one lane, whatever ran at the same time elsewhere. */
function joined(rows) {
  /** @type {LanePlan | undefined} */
  let alone;
  return rows.filter(({ lanes }) => {
    if (lanes.length > 1 || !alone || !continues(alone, lanes[0])) {
      alone = lanes.length > 1 ? undefined : lanes[0];
      return true;
    }
    for (const slot of lanes[0].slots) alone.slots.push(slot);
    alone.working = lanes[0].working;
    alone.latest = lanes[0].latest;
    return false;
  });
}

/** @type {(lane: LanePlan, next: LanePlan) => boolean} Two runs of one subgraph within a run stay apart. */
function continues({ key, latest }, next) {
  const [one, other] = [latest.subagentRunId, next.latest.subagentRunId];
  const isSameRun = latest.metadata?.runId === next.latest.metadata?.runId;
  return key === next.key && !(one && other && one !== other && isSameRun);
}

/** @type {(message: Message) => Entry["kind"] | undefined} */
function kindOf({ role, activityType }) {
  if (role === "activity") return activityType === REMOVED ? "rollback" : "component";
  if (role === "reasoning") return "reasoning";
  return role === "assistant" ? "text" : undefined;
}
