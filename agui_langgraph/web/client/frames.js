/** @import { AguiEvent, Delivery } from "./types.js" */
import { parseResponse } from "./json.js";

/** @typedef {{ seq: number, event: AguiEvent }} Frame `seq` is 0 if the frame has no id. */

/** Turns the bytes of one SSE response, cut anywhere, into frames. */
export class FrameParser {
  #decoder = new TextDecoder();
  #unfinishedLine = "";
  /** @type {string[]} */
  #data = [];
  #seq = 0;

  /** @param {Uint8Array} bytes */
  push(bytes) {
    const lines = this.#decoder.decode(bytes, { stream: true }).split("\n");
    lines[0] = this.#unfinishedLine + lines[0];
    this.#unfinishedLine = lines.pop() ?? "";
    return lines.flatMap((line) => this.#read(line));
  }

  /**
   * @param {string} line
   * @returns {Frame[]}
   */
  #read(line) {
    if (line.startsWith("data:")) this.#data.push(line.slice(5));
    else if (line.startsWith("id:")) this.#seq = Number(line.slice(3));
    if (line.trim() || !this.#data.length) return [];

    const frame = { seq: this.#seq, event: parseResponse(this.#data.splice(0).join("\n")) };
    this.#seq = 0;
    return [frame];
  }
}

/**
 * Groups one response's frames by sequence number. A frame without a number waits for the next
 * one that has it, so that a cut never leaves half a snapshot applied.
 */
export class Numbering {
  /** @type {AguiEvent[]} */
  #waiting = [];

  /** @type {(frames: Frame[]) => Delivery[]} */
  push(frames) {
    return frames.flatMap(({ seq, event }) => {
      this.#waiting.push(event);
      return seq ? [{ seq, events: this.#waiting.splice(0) }] : [];
    });
  }
}

/** @param {AguiEvent} event */
export const startsSnapshot = (event) => event.type === "RUN_STARTED" && !!event.metadata?.snapshot;

/** @param {AguiEvent} event */
export const endsRun = (event) => event.type === "RUN_FINISHED" || event.type === "RUN_ERROR";
