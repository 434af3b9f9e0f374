/** @import { Delivery, RunInput } from "./types.js" */
/** @import { Server } from "./server.js" */
import { FrameParser, endsRun, startsSnapshot } from "./frames.js";
import { Refusal } from "./server.js";

/**
 * @typedef {object} RetryOptions
 * @property {number} [firstDelayMs] The first wait after a cut. It doubles with each failure.
 * @property {number} [maxDelayMs]
 * @property {number} [silenceMs] A connection with no byte for this long counts as cut.
 * @property {number} [giveUpMs] How long to go on trying without a sign of life.
 * @property {(connected: boolean) => void} [onConnection] Told of each cut and each recovery.
 */

const DEFAULTS = { firstDelayMs: 250, maxDelayMs: 5000, silenceMs: 15_000, giveUpMs: 60_000 };
const CANCEL_TIMEOUT_MS = 5000;

class ConnectionLost extends Error {
  code = "connection_lost";
  retryable = true;
}

/** One run's events, each once and in order, over as many requests as it takes. */
export class RunConnection {
  #server;
  #input;
  #options;
  #path;
  /** Whether the server is known to have the run. Until then, a retry repeats the POST. */
  #started;
  #ended = false;
  #cut = false;
  #seq = 0;
  #lastSignOfLife = Date.now();
  #delay = 0;
  #closing = new AbortController();
  /** @type {Promise<unknown>} */
  #pendingRequest = Promise.resolve();

  /**
   * @param {Server} server
   * @param {RunInput} input
   * @param {RetryOptions & { started?: boolean }} options With `started`, joins a run under way.
   */
  constructor(server, input, options) {
    this.#server = server;
    this.#input = input;
    this.#options = { ...DEFAULTS, ...options };
    this.#started = options.started ?? false;
    this.#path = ["threads", input.threadId, "runs", input.runId];
  }

  /** Ends after the run's last event or `close()`. Throws if refused, or when it gives up. */
  async *deliveries() {
    while (!this.#ended && !this.#closing.signal.aborted) {
      try {
        yield* this.#attempt();
      } catch (error) {
        if (error instanceof Refusal && !(this.#started && error.retryable)) throw error;
      }
      if (!this.#ended && !this.#closing.signal.aborted) await this.#backOff();
    }
  }

  /** Asks the server to stop the run, whose last events still arrive. False if it could not. */
  async cancel() {
    if (this.#ended) return true;
    // A cancel that overtook the POST would find no run to stop.
    if (!this.#started) await this.#pendingRequest;
    const signal = AbortSignal.timeout(CANCEL_TIMEOUT_MS);
    return this.#server.request([...this.#path, "cancel"], { method: "POST", keepalive: true, signal }).then(
      () => this.#started,
      () => false,
    );
  }

  /** Stops reading. The server keeps the run for its grace period. */
  close() {
    this.#closing.abort();
  }

  /** @returns {AsyncGenerator<Delivery[]>} */
  async *#attempt() {
    const attempt = new AbortController();
    const hangUp = () => attempt.abort();
    this.#closing.signal.addEventListener("abort", hangUp, { signal: attempt.signal });
    /** @type {<T>(pending: Promise<T>) => Promise<T>} */
    const unlessSilent = (pending) => {
      const timer = setTimeout(hangUp, this.#options.silenceMs);
      return pending.finally(() => clearTimeout(timer));
    };
    try {
      const response = await this.#request(attempt.signal, unlessSilent);
      const reader = /** @type {ReadableStream<Uint8Array>} */ (response.body).getReader();
      const parser = new FrameParser();
      const stream = { foreign: false, gap: false };
      while (!this.#ended && !stream.gap) {
        const { value } = await unlessSilent(reader.read());
        if (!value) return;
        const deliveries = parser.push(value).filter((each) => this.#accept(each, stream));
        if (deliveries.length || !(stream.gap || stream.foreign)) this.#noteSignOfLife();
        if (deliveries.length) yield deliveries;
      }
    } finally {
      hangUp();
    }
  }

  /**
   * @param {AbortSignal} signal
   * @param {(pending: Promise<Response>) => Promise<Response>} unlessSilent
   */
  async #request(signal, unlessSilent) {
    /** @type {Record<string, string>} */
    const headers = { Accept: "text/event-stream", "AGUI-Resumable": "true" };
    if (this.#started) {
      if (this.#seq) headers["Last-Event-ID"] = String(this.#seq);
      const path = [...this.#path, "events"];
      return unlessSilent(this.#server.request(path, { headers, signal, cache: "no-store" }));
    }
    // No limit on silence here: a large upload is silent too.
    const body = JSON.stringify(this.#input);
    const posting = this.#server.request([], { method: "POST", headers, body, signal });
    this.#pendingRequest = posting.then(
      () => (this.#started = true),
      () => {},
    );
    await this.#pendingRequest;
    return posting;
  }

  /**
   * @param {Delivery} delivery
   * @param {{ foreign: boolean, gap: boolean }} stream What this response has shown so far.
   */
  #accept({ seq, events }, stream) {
    const [first] = events;
    const ours = (first.runId ?? this.#input.runId) === this.#input.runId;
    if (first.type === "RUN_STARTED") stream.foreign = !ours;
    if (!ours || stream.foreign || stream.gap || this.#ended || seq <= this.#seq) return false;
    // A client that names no protocol version is spared some events, so it must expect gaps.
    stream.gap = seq > this.#seq + 1 && !startsSnapshot(first) && !!this.#input.protocolVersion;
    if (stream.gap) return false;
    this.#seq = seq;
    this.#delay = 0;
    this.#ended = events.some(endsRun);
    return true;
  }

  #noteSignOfLife() {
    this.#lastSignOfLife = Date.now();
    if (this.#cut) this.#options.onConnection?.(true);
    this.#cut = false;
  }

  async #backOff() {
    const { firstDelayMs, maxDelayMs, giveUpMs, onConnection } = this.#options;
    // The first retry is always made: a machine that slept has used up its time unawares.
    if (this.#cut && Date.now() - this.#lastSignOfLife > giveUpMs) {
      throw new ConnectionLost("The connection to the server was lost.");
    }
    if (!this.#cut) onConnection?.(false);
    this.#cut = true;
    this.#delay = Math.min(this.#delay * 2 || firstDelayMs, maxDelayMs);
    await pause(this.#delay * (0.5 + Math.random() / 2), this.#closing.signal);
  }
}

/**
 * @param {number} ms
 * @param {AbortSignal} signal Ends the pause early.
 * @returns {Promise<void>}
 */
function pause(ms, signal) {
  return new Promise((resolve) => {
    const end = () => {
      clearTimeout(timer);
      signal.removeEventListener("abort", end);
      resolve();
    };
    const timer = setTimeout(end, ms);
    signal.addEventListener("abort", end);
  });
}
