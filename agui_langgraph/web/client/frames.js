/** @import { AguiEvent, Delivery } from "./types.js" */

/** Turns the bytes of one SSE response, cut anywhere, into deliveries. */
export class FrameParser {
  #decoder = new TextDecoder();
  #unfinishedLine = "";
  /** @type {string[]} */
  #data = [];
  #seq = 0;
  /**
   * Frames without a number wait for the next one that has it, so that a cut never leaves half
   * a snapshot applied.
   * @type {AguiEvent[]}
   */
  #events = [];

  /** @param {Uint8Array} bytes */
  push(bytes) {
    const lines = this.#decoder.decode(bytes, { stream: true }).split("\n");
    lines[0] = this.#unfinishedLine + lines[0];
    this.#unfinishedLine = lines.pop() ?? "";
    return lines.flatMap((line) => this.#read(line));
  }

  /**
   * @param {string} line
   * @returns {Delivery[]}
   */
  #read(line) {
    if (line.startsWith("data:")) this.#data.push(line.slice(5));
    else if (line.startsWith("id:")) this.#seq = Number(line.slice(3));
    if (line.trim() || !this.#data.length) return [];

    this.#events.push(JSON.parse(this.#data.splice(0).join("\n")));
    const seq = this.#seq;
    this.#seq = 0;
    return seq ? [{ seq, events: this.#events.splice(0) }] : [];
  }
}

/** @param {AguiEvent} event */
export const startsSnapshot = (event) => event.type === "RUN_STARTED" && !!event.metadata?.snapshot;

/** @param {AguiEvent} event */
export const endsRun = (event) => event.type === "RUN_FINISHED" || event.type === "RUN_ERROR";
