/** @import { AguiEvent, Delivery, Failure, History, RunInput } from "./types.js" */
/** @import { RetryOptions } from "./backoff.js" */
/** @import { Feed } from "./follower.js" */
/** @import { Recorder, RunNotes } from "./recorder.js" */
/** @import { Action } from "./requests.js" */
/** @import { Server } from "./server.js" */
/** @import { ThreadModel } from "./thread.js" */
import { Backoff, withDefaults } from "./backoff.js";
import { RunConnection } from "./connection.js";
import { newId, requestFor, retryOf } from "./requests.js";
import { ClientError } from "./server.js";

/**
 * @typedef {object} RunHost What a run needs of its client.
 * @property {Server} server
 * @property {ThreadModel} thread
 * @property {RetryOptions & { recorder?: Recorder }} options
 * @property {(runId: string) => RunInput} claim Notes that the run is being read, and gives what every request holds.
 * @property {() => Promise<History>} readHistory
 * @property {(events: AguiEvent[]) => void} apply
 */

/** @typedef {{ input: RunInput, connection: RunConnection, beganAt: number, notes?: RunNotes }} Leg One run on the server. */

/** A rolling restart may cut one answer once for each worker. Past this, something else is wrong. */
const MAX_RECOVERIES = 10;
/** The run's events are out of reach, but the thread's history may tell what became of it. */
const ASK_HISTORY = new Set(["run_expired", "thread_busy", "feed_ended"]);

/**
 * Shows one answer, from the request to its end. That is one run on the server, or several if a
 * deploy cuts it and it is carried on.
 */
export class Run {
  #host;
  #action;
  #feed;
  #leg;
  /** Whether the server has taken the turn. */
  #began;
  #stopping = false;
  #closing = new AbortController();

  /**
   * @param {RunHost} host
   * @param {{ action: Action } | { runId: string, feed?: Feed }} origin Our own request, or a run under way.
   */
  constructor(host, origin) {
    this.#host = host;
    this.#action = "action" in origin ? origin.action : undefined;
    this.#feed = "feed" in origin ? origin.feed : undefined;
    this.#began = !this.#action;
    this.#leg = "action" in origin ? this.#posting(origin.action) : this.#joining(origin.runId);
  }

  /** Settles once the server has answered the request, so that another cannot overtake it. */
  get posted() {
    return this.#leg.connection.posted;
  }

  /**
   * Resolves when the answer is over, however it ended. Rejects if it never began.
   * @param {() => Promise<void>} [beforeFirstEvent]
   */
  async play(beforeFirstEvent) {
    const { thread, options } = this.#host;
    const backoff = new Backoff(options);
    let failure = await this.#read(beforeFirstEvent);
    for (let recoveries = 0; failure && recoveries < MAX_RECOVERIES; recoveries += 1) {
      if (!this.#canRecover(failure)) break;
      this.#setConnected(false);
      await backoff.wait(this.#closing.signal);
      const next = await this.#recover(failure);
      if (next === "gave up") break;
      failure = next === "over" ? undefined : await this.#read();
    }
    this.#setConnected(true);
    if (failure) this.#fail(failure);
    else if (thread.isRunning) thread.setStatus("idle");
  }

  /** Asks the server to stop. The status changes again only when it is known what happened. */
  stop() {
    if (!this.#host.thread.isRunning) return;
    this.#stopping = true;
    this.#host.thread.set({ status: "stopping" });
    void this.#leg.connection.cancel();
  }

  /** Stops reading, and leaves the run to the server. */
  close() {
    this.#closing.abort();
    this.#feed?.end();
    this.#leg.connection.close();
  }

  /**
   * Shows the current leg's events.
   * @param {() => Promise<void>} [beforeFirstEvent]
   * @returns {Promise<Failure | undefined>} Why they broke off, unless they came to a proper end.
   */
  async #read(beforeFirstEvent) {
    const { thread, options } = this.#host;
    const leg = this.#leg;
    const feed = this.#feed;
    if (this.#stopping) void leg.connection.cancel();
    try {
      let isFirst = true;
      for await (const deliveries of (feed ?? leg.connection).deliveries()) {
        if (isFirst) {
          this.#began = true;
          await beforeFirstEvent?.();
          beforeFirstEvent = undefined;
          const { messages, state } = thread.snapshot;
          leg.notes = options.recorder?.begin({ ...leg.input, messages, state }, leg.beganAt);
          this.#setConnected(true);
          isFirst = false;
        }
        const failure = this.#show(deliveries);
        if (failure || !thread.isRunning) return failure;
      }
    } catch (error) {
      if (this.#began) return /** @type {Failure} */ (error);
      const neverArrived = this.#stopping && /** @type {Failure} */ (error).code === "run_expired";
      throw neverArrived ? new ClientError("not_sent", "Stopped before the server got the request.") : error;
    } finally {
      this.#feed = undefined;
      feed?.end();
      leg.connection.close();
    }
    if (!this.#began) throw new ClientError("closed", "The client was closed.");
    return { code: feed ? "feed_ended" : "closed", message: "The connection to the server was closed." };
  }

  /**
   * @param {Delivery[]} deliveries
   * @returns {Failure | undefined} An error that a deploy caused. It is held back, since it can be mended.
   */
  #show(deliveries) {
    for (const { seq, events } of deliveries) for (const event of events) this.#leg.notes?.add(seq, event);
    const events = deliveries.flatMap((delivery) => delivery.events);
    const last = events[events.length - 1];
    const isCut = last.type === "RUN_ERROR" && (last.code === "shutdown" || last.code === "not_started");
    this.#host.apply(isCut ? events.slice(0, -1) : events);
    return isCut ? { code: last.code, message: last.message, retryable: true } : undefined;
  }

  /** @param {Failure} failure */
  #canRecover({ code = "" }) {
    if (this.#closing.signal.aborted) return false;
    if (code === "not_started") return !!this.#action && !this.#stopping;
    // With no checkpoint to go on from, finished tools would run again.
    return this.#host.thread.isStored && (code === "shutdown" || ASK_HISTORY.has(code));
  }

  /**
   * Finds the next leg.
   * @param {Failure} failure
   * @returns {Promise<"goes on" | "over" | "gave up">}
   */
  async #recover({ code }) {
    const { thread } = this.#host;
    if (this.#closing.signal.aborted) return "gave up";
    if (code === "not_started" && this.#action) {
      if (this.#stopping) return "gave up";
      this.#leg = this.#posting(this.#action);
      return "goes on";
    }
    // Another tab may have begun the run, and then it is that tab's to carry on. So look first.
    if (code !== "shutdown" || !this.#action) {
      const history = await this.#readHistory();
      if (this.#closing.signal.aborted || !history?.messages.length) return "gave up";
      if (history.activeRun) {
        thread.show(history);
        thread.setStatus(this.#stopping ? "stopping" : "running");
        this.#leg = this.#joining(history.activeRun.runId);
        return "goes on";
      }
      if (!history.outcome) return "gave up";
      if (history.outcome.code !== "shutdown") {
        thread.show(history);
        return "over";
      }
    }
    if (this.#stopping) return "gave up";
    this.#leg = this.#posting(retryOf(this.#action));
    return "goes on";
  }

  /** Tries for as long as a cut stream would, since in a deploy no worker may be up just now. */
  async #readHistory() {
    const backoff = new Backoff(this.#host.options);
    const deadline = Date.now() + withDefaults(this.#host.options).giveUpMs;
    while (!this.#closing.signal.aborted) {
      try {
        return await this.#host.readHistory();
      } catch (error) {
        if (!(error instanceof ClientError && error.retryable) || Date.now() > deadline) break;
      }
      await backoff.wait(this.#closing.signal);
    }
    return undefined;
  }

  /** @param {Failure} failure */
  #fail({ message, code, retryable }) {
    const { thread } = this.#host;
    if (code === "thread_deleted") thread.setStatus("unavailable", { message, code, retryable });
    else if (code !== "shutdown" && code !== "not_started")
      thread.setStatus("interrupted", { message, code, retryable });
    else if (this.#stopping) thread.setStatus("stopped");
    else thread.apply({ type: "RUN_ERROR", message, code, metadata: { retryable } });
  }

  /** @param {Action} action */
  #posting(action) {
    return this.#connect(requestFor(action, this.#host.thread, this.#host.claim(newId())), false);
  }

  /** @param {string} runId */
  #joining(runId) {
    return this.#connect(this.#host.claim(runId), true);
  }

  /** @type {(input: RunInput, started: boolean) => Leg} */
  #connect(input, started) {
    /** @param {boolean} connected */
    const onConnection = (connected) => {
      if (this.#leg.notes && connected) this.#leg.notes.reconnects += 1;
      this.#setConnected(connected);
    };
    const options = { ...this.#host.options, started, onConnection };
    return { input, connection: new RunConnection(this.#host.server, input, options), beganAt: Date.now() };
  }

  /** @param {boolean} connected */
  #setConnected(connected) {
    const { thread, options } = this.#host;
    if (thread.standing.connected === connected) return;
    thread.set({ connected });
    options.onConnection?.(connected);
  }
}
