/** @import { AguiEvent, RunInput } from "./types.js" */
import { startsSnapshot } from "./frames.js";
import { stringifyJson } from "./json.js";

/** @typedef {{ seq: number, event: AguiEvent, arrivedAt: number }} Arrival */

const RECORDING_HEADER = { format: "agui-langgraph-recording", version: 1 };
/** Events and messages. Past this, the oldest runs go. */
const MAX_KEPT = 200_000;
const CONTENT = /^(TEXT_MESSAGE_CONTENT|REASONING_MESSAGE_CONTENT|TOOL_CALL_START|ACTIVITY_SNAPSHOT)$/;

/** One run's events as they arrived, and what they tell about its timing. */
export class RunNotes {
  /** @type {Arrival[]} */
  arrivals = [];
  /** @type {number | undefined} */
  firstContentMs;
  longestGapMs = 0;
  rollbacks = 0;
  reconnects = 0;
  /** For whoever draws the run to fill in: its slowest frame, and components it could not show. */
  longestBatchMs = 0;
  fallbacks = 0;

  /**
   * @param {RunInput} input
   * @param {number} beganAt
   */
  constructor(input, beganAt) {
    this.input = input;
    this.beganAt = beganAt;
  }

  /** @type {(seq: number, event: AguiEvent) => void} */
  add(seq, event) {
    const arrivedAt = Date.now();
    const previous = this.arrivals.at(-1)?.arrivedAt ?? arrivedAt;
    this.longestGapMs = Math.max(this.longestGapMs, arrivedAt - previous);
    if (CONTENT.test(event.type)) this.firstContentMs ??= arrivedAt - this.beganAt;
    if (event.type === "CUSTOM" && event.name === "agui.rollback") this.rollbacks += 1;
    this.arrivals.push({ seq, event, arrivedAt });
  }

  /** The events as one legal run, whose first event says what it began with. */
  replayable() {
    const events = this.arrivals.map(({ event }) => event);
    const [start, ...rest] = events.slice(Math.max(events.findLastIndex(startsSnapshot), 0));
    return start ? [{ ...start, input: this.input }, ...rest] : [];
  }
}

/** The runs that a client has seen, for debugging and for saving as a recording. */
export class Recorder {
  /** @type {RunNotes[]} */
  runs = [];

  /**
   * @param {RunInput} input With all the messages that the run begins with, components too.
   * @param {number} beganAt When it was asked for.
   */
  begin({ threadId, runId, messages, state }, beganAt) {
    let size = 0;
    const tooOld = this.runs.findLastIndex((run) => {
      size += run.arrivals.length + run.input.messages.length;
      return size > MAX_KEPT;
    });
    this.runs.splice(0, tooOld + 1);
    const run = new RunNotes({ threadId, runId, messages, state }, beganAt);
    this.runs.push(run);
    return run;
  }

  /** JSON Lines for `agui-langgraph replay`. */
  toRecording() {
    const lines = [RECORDING_HEADER, ...this.runs.flatMap((run) => run.replayable())];
    return lines.map((line) => `${stringifyJson(line)}\n`).join("");
  }
}
