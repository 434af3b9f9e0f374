/** @import { Entry, Lane, Message, Row, Turn } from "./types.js" */
/** @import { LanePlan, RowPlan, Slot, TurnPlan } from "./layout.js" */
/** @import { ThreadModel } from "./thread.js" */
import { Layout } from "./layout.js";
import { unlessSame } from "./share.js";

/** @type {readonly never[]} */
export const NONE = Object.freeze([]);

/** Builds `thread.turns`, reusing every turn, row, lane and entry that is the same as last time. */
export class TurnBuilder {
  #thread;
  #layout;
  /** @type {readonly Turn[]} */
  #turns = NONE;
  /** @type {Map<string, Entry>} The latest of each, by kind and id. */
  #entries = new Map();
  /** @type {Map<string, Entry>} Where to look for an entry to reuse. */
  #reusable = this.#entries;

  /** @param {ThreadModel} thread */
  constructor(thread) {
    this.#thread = thread;
    this.#layout = new Layout(thread.transcript, thread.work);
  }

  /** Places every message anew. */
  rebuild() {
    const before = new Map(this.#turns.map((turn) => [turn.id, turn]));
    this.#layout = new Layout(this.#thread.transcript, this.#thread.work);
    this.#entries = new Map();
    const turns = this.#layout.turns.map((plan) => this.#turn(plan, before.get(plan.id)));
    this.#reusable = this.#entries;
    return (this.#turns = unlessSame(this.#turns, turns));
  }

  /** @param {Set<string>} ids Messages and calls that grew but did not move. Only their turns are looked at. */
  update(ids) {
    const { turns: plans, messages, calls } = this.#layout;
    const changed = new Set([...ids].map((id) => (calls.get(id) ?? messages.get(id))?.turn));
    const turns = this.#turns.map((turn, i) => (changed.has(plans[i]) ? this.#turn(plans[i], turn) : turn));
    return (this.#turns = unlessSame(this.#turns, turns));
  }

  /** @param {string} id Of a message or a call. */
  entry(id) {
    return this.#entries.get(`call:${id}`) ?? this.#entries.get(`message:${id}`);
  }

  /** @type {(plan: TurnPlan, before: Turn | undefined) => Turn} */
  #turn({ id, rows }, before) {
    const { transcript, endings, forks } = this.#thread;
    const { outcome, usage } = endings.get(id) ?? {};
    return unlessSame(before, {
      id,
      user: transcript.messages.get(id),
      rows: this.#rows(rows, before?.rows),
      usage: usage?.length ? usage : NONE,
      fork: forks.get(id),
      outcome,
    });
  }

  /** @type {(plans: RowPlan[], before: readonly Row[] | undefined) => readonly Row[]} */
  #rows(plans, before) {
    if (!plans.length) return NONE;
    const rows = plans.map((plan, index) => {
      const row = before?.[index];
      const lanes = plan.lanes.map((lane) =>
        this.#lane(
          lane,
          row?.lanes.find(({ key }) => key === lane.key),
        ),
      );
      return unlessSame(row, { lanes: unlessSame(row?.lanes, lanes) });
    });
    return unlessSame(before, rows);
  }

  /** @type {(plan: LanePlan, before: Lane | undefined) => Lane} */
  #lane({ key, agentId, working, slots }, before) {
    const phase = working ? this.#thread.work.phases.get(agentId) : undefined;
    return unlessSame(before, { key, agentId, working, phase, entries: this.#list(slots, before?.entries) });
  }

  /** @type {(slots: Slot[], before: readonly Entry[] | undefined) => readonly Entry[]} */
  #list(slots, before) {
    return slots.length
      ? unlessSame(
          before,
          slots.map((slot) => this.#entry(slot)),
        )
      : NONE;
  }

  /** @type {(slot: Slot) => Entry} */
  #entry({ kind, id, messageId, rows, children }) {
    const { messages, calls, results, progress, open, rollbacks } = this.#thread.transcript;
    const key = `${kind === "tool" ? "call" : "message"}:${id}`;
    const before = this.#reusable.get(key);
    const entry = unlessSame(before, {
      kind,
      id,
      message: /** @type {Message} */ (messages.get(messageId)),
      streaming: open.has(id),
      reason: rollbacks.get(id),
      ...(kind === "tool" && { call: calls.get(id), result: results.get(id), progress: progress.get(id) }),
      rows: this.#rows(rows, before?.rows),
      children: this.#list(children, before?.children),
    });
    this.#entries.set(key, entry);
    return entry;
  }
}
