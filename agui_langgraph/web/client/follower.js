/** @import { Delivery } from "./types.js" */
/** @import { RetryOptions } from "./backoff.js" */
/** @import { Server } from "./server.js" */
import { Backoff, withDefaults } from "./backoff.js";
import { endsRun } from "./frames.js";
import { ClientError } from "./server.js";
import { StreamRequest } from "./stream.js";

/**
 * @typedef {object} FollowerHooks
 * @property {() => Promise<void>} catchUp Reads what happened while nobody was listening.
 * @property {(runId: string) => Feed | undefined} onRun Gives a feed for the run's events, if they are wanted.
 */

/** Listens to every run of a thread, whoever starts it, and connects again when it is cut. */
export class Follower {
  #server;
  #path;
  #options;
  #hooks;
  #backoff;
  #closing = new AbortController();
  #hasCaughtUp = false;

  /**
   * @param {Server} server
   * @param {string} threadId
   * @param {RetryOptions} options
   * @param {FollowerHooks} hooks
   */
  constructor(server, threadId, options, hooks) {
    this.#server = server;
    this.#path = ["threads", threadId, "events"];
    this.#options = withDefaults(options);
    this.#hooks = hooks;
    this.#backoff = new Backoff(options);
  }

  /** Resolves when it is closed, or refused for good. */
  async listen() {
    const { signal } = this.#closing;
    while (!signal.aborted) {
      try {
        await this.#attempt();
      } catch (error) {
        const isFinal = error instanceof ClientError && !error.retryable;
        // Reading the thread shows it, or else puts the cause on the screen.
        if (!signal.aborted && (isFinal || !this.#hasCaughtUp)) await this.#catchUp();
        if (isFinal) return;
      }
      await (isHidden() ? untilVisible(signal) : this.#backoff.wait(signal));
    }
  }

  close() {
    this.#closing.abort();
  }

  async #attempt() {
    const request = new StreamRequest(this.#closing.signal, this.#options.silenceMs);
    /** @type {Feed | undefined} */
    let feed;
    try {
      const init = { headers: { Accept: "text/event-stream" }, signal: request.signal };
      const response = await request.unlessSilent(
        this.#server.request(this.#path, { ...init, cache: "no-store" }),
      );
      // The server is now keeping events for us, so none can fall between this read and the stream.
      await this.#catchUp();
      for await (const frames of request.read(response)) {
        this.#backoff.reset();
        for (const { event } of frames) {
          if (event.type === "RUN_STARTED" && event.runId !== feed?.runId) {
            feed?.end();
            feed = this.#hooks.onRun(event.runId);
          }
          feed?.push({ seq: 0, events: [event] });
          if (!endsRun(event)) continue;
          feed?.end();
          feed = undefined;
        }
        // Over HTTP/1.1 a browser has six connections to a host. Idle tabs must not use them up.
        if (!feed && isHidden()) return;
      }
    } finally {
      feed?.end();
      request.hangUp();
    }
  }

  #catchUp() {
    this.#hasCaughtUp = true;
    return this.#hooks.catchUp();
  }
}

/** One run's events, on their way from the follower to whoever shows them. */
export class Feed {
  /** @type {Delivery[]} */
  #waiting = [];
  #ended = false;
  #wake = () => {};

  /** @param {string} runId */
  constructor(runId) {
    this.runId = runId;
  }

  /** @param {Delivery} delivery */
  push(delivery) {
    if (!this.#ended) this.#waiting.push(delivery);
    this.#wake();
  }

  end() {
    this.#ended = true;
    this.#wake();
  }

  /** @returns {AsyncGenerator<Delivery[], void>} */
  async *deliveries() {
    while (this.#waiting.length || !this.#ended) {
      if (this.#waiting.length) yield this.#waiting.splice(0);
      else await new Promise((resolve) => (this.#wake = () => resolve(undefined)));
    }
  }
}

const isHidden = () => globalThis.document?.hidden ?? false;

/** @param {AbortSignal} signal Ends the wait early. */
function untilVisible(signal) {
  return new Promise((resolve) => {
    if (signal.aborted) return resolve(undefined);
    document.addEventListener("visibilitychange", resolve, { once: true, signal });
    signal.addEventListener("abort", resolve, { once: true });
  });
}
