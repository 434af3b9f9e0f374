/** @import { Frame } from "./frames.js" */
import { FrameParser } from "./frames.js";
import { wrongServer } from "./server.js";

/** One request for a stream of events, which is hung up when it goes silent or its owner closes. */
export class StreamRequest {
  #controller = new AbortController();
  #silenceMs;
  signal = this.#controller.signal;

  /**
   * @param {AbortSignal} closing
   * @param {number} silenceMs
   */
  constructor(closing, silenceMs) {
    this.#silenceMs = silenceMs;
    closing.addEventListener("abort", this.hangUp, { signal: this.signal });
  }

  hangUp = () => this.#controller.abort();

  /** @type {<T>(pending: Promise<T>) => Promise<T>} */
  unlessSilent(pending) {
    const timer = setTimeout(this.hangUp, this.#silenceMs);
    return pending.finally(() => clearTimeout(timer));
  }

  /**
   * The frames that each piece of the response completes. A heartbeat gives an empty list.
   * @param {Response} response
   * @returns {AsyncGenerator<Frame[]>}
   */
  async *read(response) {
    if (response.headers.get("Content-Type")?.includes("html")) throw wrongServer(response);
    const reader = response.body?.getReader();
    const parser = new FrameParser();
    while (reader) {
      const { value } = await this.unlessSilent(reader.read());
      if (!value) return;
      yield parser.push(value);
    }
  }
}
