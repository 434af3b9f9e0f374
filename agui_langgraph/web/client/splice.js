/** @import { AguiEvent } from "./types.js" */
import { endsRun, startsSnapshot } from "./frames.js";

/** What opens, what closes it, and the fields that identify it. Inner kinds come first. */
const SPANS = [
  { start: "TOOL_CALL_START", end: "TOOL_CALL_END", id: ["toolCallId"] },
  { start: "TEXT_MESSAGE_START", end: "TEXT_MESSAGE_END", id: ["messageId"] },
  { start: "REASONING_MESSAGE_START", end: "REASONING_MESSAGE_END", id: ["messageId"] },
  { start: "REASONING_START", end: "REASONING_END", id: ["messageId"] },
  { start: "STEP_STARTED", end: "STEP_FINISHED", id: ["stepName", "subagentRunId"] },
  { start: "SUBAGENT_STARTED", end: "SUBAGENT_FINISHED", id: ["subagentRunId"] },
];
const SPAN_OF = new Map(
  SPANS.flatMap((span) => [
    [span.start, span],
    [span.end, span],
  ]),
);
SPAN_OF.set("SUBAGENT_ERROR", SPANS[SPANS.length - 1]);

/**
 * A snapshot is written as the start of a run, which a stock client rejects in mid-run. This
 * follows what the client has open and rewrites a snapshot as the way from there to here.
 */
export class SnapshotSplicer {
  #started = false;
  /** @type {Map<string, AguiEvent>} The end event of everything open. */
  #open = new Map();
  /** @type {Set<string>} A subagent's id can be used only once in a run. */
  #subagents = new Set();

  /** @param {AguiEvent[]} events One delivery. */
  pass(events) {
    const legal = this.#started && startsSnapshot(events[0]) ? this.#splice(events) : events;
    this.#started = true;
    for (const event of legal) this.#track(event);
    return legal;
  }

  /** @param {AguiEvent[]} snapshot */
  #splice([, ...snapshot]) {
    const stale = new Map(this.#open);
    const news = snapshot.filter((event) => {
      const span = spanOf(event);
      if (!span) return !endsRun(event);
      stale.delete(span.key);
      const open = this.#open.has(span.key);
      const spent = event.type.startsWith("SUBAGENT") && this.#subagents.has(event.subagentRunId);
      return span.opens ? !open && !spent : open || !spent;
    });
    // Ends follow the messages, so that a subscriber to an end event sees the whole content.
    const ends = SPANS.flatMap(({ end }) => [...stale.values()].filter((e) => e.type === end));
    return [...news, ...ends, ...snapshot.filter(endsRun)];
  }

  /** @param {AguiEvent} event */
  #track(event) {
    const span = spanOf(event);
    if (span?.opens) this.#open.set(span.key, span.end);
    else if (span) this.#open.delete(span.key);
    if (event.type === "SUBAGENT_STARTED") this.#subagents.add(event.subagentRunId);
  }
}

/** @param {AguiEvent} event */
function spanOf(event) {
  const span = SPAN_OF.get(event.type);
  if (!span) return undefined;
  const end = { type: span.end, ...Object.fromEntries(span.id.map((id) => [id, event[id]])) };
  return { key: JSON.stringify(end), end, opens: event.type === span.start };
}
