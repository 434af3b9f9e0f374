/** @import { Delivery, RunInput } from "./types.js" */
/** @import { RetryOptions } from "./backoff.js" */
/** @import { Server } from "./server.js" */
import { Backoff, pause, withDefaults } from "./backoff.js";
import { Numbering, endsRun, startsSnapshot } from "./frames.js";
import { stringifyJson } from "./json.js";
import { ClientError, Refusal } from "./server.js";
import { StreamRequest } from "./stream.js";

const CANCEL_TIMEOUT_MS = 5000;
/** A worker that is draining, or a proxy that found none. The next worker will take the same POST. */
const BETWEEN_WORKERS = new Set(["shutdown", "http_502", "http_503", "http_504"]);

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
  #backoff;
  #closing = new AbortController();
  /** @type {StreamRequest | undefined} */
  #request;
  /** @type {Promise<boolean> | undefined} */
  #cancelling;
  /** @type {Promise<unknown>} Settles when the latest POST is answered or has failed. */
  posted = Promise.resolve();

  /**
   * @param {Server} server
   * @param {RunInput} input
   * @param {RetryOptions & { started?: boolean }} options With `started`, joins a run under way.
   */
  constructor(server, input, options) {
    this.#server = server;
    this.#input = input;
    this.#options = withDefaults(options);
    this.#backoff = new Backoff(options);
    this.#started = options.started ?? false;
    this.#path = ["threads", input.threadId, "runs", input.runId];
  }

  /**
   * Ends after the run's last event or `close()`. Throws if refused, or when it gives up.
   * @returns {AsyncGenerator<Delivery[], void>}
   */
  async *deliveries() {
    try {
      while (this.#isOpen) {
        /** @type {unknown} */
        let cause;
        try {
          yield* this.#attempt();
        } catch (error) {
          if (!this.#isWorthRepeating(error)) throw error;
          cause = error;
        }
        if (this.#isOpen) await this.#backOff(cause);
      }
    } finally {
      this.close();
    }
  }

  /**
   * Asks the server to stop the run, again and again until it answers. The run's last events
   * still arrive. False if the server stayed out of reach, or never had the run.
   */
  cancel() {
    return (this.#cancelling ??= this.#cancel());
  }

  /** Stops reading. The server keeps the run for its grace period. */
  close() {
    this.#closing.abort();
  }

  get #isOpen() {
    return !this.#ended && !this.#closing.signal.aborted;
  }

  async #cancel() {
    const { signal } = this.#closing;
    if (!this.#started) {
      // A cancel that overtook the POST would find no run to stop.
      await Promise.race([this.posted, pause(CANCEL_TIMEOUT_MS, signal)]);
      if (!this.#started) this.#request?.hangUp();
    }
    const backoff = new Backoff(this.#options);
    const deadline = Date.now() + this.#options.giveUpMs;
    while (!this.#ended) {
      const hadStarted = this.#started;
      try {
        const timeout = AbortSignal.timeout(CANCEL_TIMEOUT_MS);
        await this.#server.request([...this.#path, "cancel"], {
          method: "POST",
          keepalive: true,
          signal: timeout,
        });
        if (hadStarted) return true;
      } catch (error) {
        if (error instanceof Refusal && !error.retryable) return false;
      }
      await backoff.wait(signal);
      if (signal.aborted || Date.now() > deadline) break;
    }
    return this.#ended;
  }

  /** @returns {AsyncGenerator<Delivery[]>} */
  async *#attempt() {
    const request = (this.#request = new StreamRequest(this.#closing.signal, this.#options.silenceMs));
    try {
      // After a cancel the POST is not repeated. The events route tells whether an earlier one arrived.
      const response = await (this.#started || this.#cancelling
        ? this.#rejoin(request)
        : this.#post(request));
      this.#started = true;
      if (response.status === 204) throw new ClientError("run_expired", "The run has no more events.");
      const stream = { foreign: false, gap: false };
      const numbered = new Numbering();
      for await (const frames of request.read(response)) {
        const deliveries = numbered.push(frames).filter((each) => this.#accept(each, stream));
        if (deliveries.length || !(stream.gap || stream.foreign)) this.#noteSignOfLife();
        if (deliveries.length) yield deliveries;
        if (this.#ended || stream.gap) return;
      }
    } finally {
      request.hangUp();
    }
  }

  /** @param {StreamRequest} request With no limit on silence, since a large upload is silent too. */
  #post({ signal }) {
    const headers = { Accept: "text/event-stream", "AGUI-Resumable": "true" };
    const posting = this.#server.request([], {
      method: "POST",
      headers,
      body: stringifyJson(this.#input),
      signal,
    });
    this.posted = posting.then(
      () => (this.#started = true),
      () => {},
    );
    return posting;
  }

  /** @param {StreamRequest} request */
  #rejoin(request) {
    const headers = {
      Accept: "text/event-stream",
      "AGUI-Resumable": "true",
      ...(this.#seq && { "Last-Event-ID": String(this.#seq) }),
    };
    const path = [...this.#path, "events"];
    return request.unlessSilent(
      this.#server.request(path, { headers, signal: request.signal, cache: "no-store" }),
    );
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
    this.#backoff.reset();
    this.#ended = events.some(endsRun);
    return true;
  }

  /** @param {unknown} error */
  #isWorthRepeating(error) {
    if (!(error instanceof ClientError)) return true;
    if (error instanceof Refusal && !this.#started && !this.#cancelling)
      return BETWEEN_WORKERS.has(error.code);
    return error.retryable;
  }

  #noteSignOfLife() {
    this.#lastSignOfLife = Date.now();
    if (this.#cut) this.#options.onConnection?.(true);
    this.#cut = false;
  }

  /** @param {unknown} cause */
  async #backOff(cause) {
    // The first retry is always made: a machine that slept has used up its time unawares.
    if (this.#cut && Date.now() - this.#lastSignOfLife > this.#options.giveUpMs) {
      if (cause instanceof ClientError && !this.#started) throw cause;
      throw new ClientError("connection_lost", "The connection to the server was lost.", true);
    }
    if (!this.#cut) this.#options.onConnection?.(false);
    this.#cut = true;
    await this.#backoff.wait(this.#closing.signal);
  }
}
