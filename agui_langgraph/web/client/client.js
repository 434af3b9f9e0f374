/** @import { Answer, Delivery, Failure, Message, RunInput } from "./types.js" */
/** @import { RetryOptions } from "./connection.js" */
/** @import { Recorder } from "./recorder.js" */
/** @import { ServerOptions } from "./server.js" */
/** @import { Changes } from "./thread.js" */
import { RunConnection } from "./connection.js";
import { Server } from "./server.js";
import { Thread } from "./thread.js";

/**
 * @typedef {object} ThreadOptions
 * @property {string} [threadId] A new one by default.
 * @property {Record<string, any>} [input] `tools`, `context` or `forwardedProps` for every run.
 * @property {Recorder} [recorder] Keeps the events as they arrive.
 * @property {Recorder} [journal]
 */

/** @typedef {(changes: Changes & { applyMs: number }) => void} Listener */

/**
 * One thread of a served graph. A method that starts a run resolves when the run is over, however
 * it ended. It rejects, and leaves the thread as it was, if the run never began.
 */
export class Client {
  thread = new Thread();
  /** False from a cut until the stream is back. */
  connected = true;
  #server;
  #options;
  /** @type {{ connection: RunConnection, over: Promise<void> } | undefined} */
  #run;
  /** @type {Set<Listener>} */
  #listeners = new Set();
  #scheduled = false;
  #applyMs = 0;

  /**
   * @param {string | URL} url Where the app is mounted.
   * @param {ThreadOptions & ServerOptions & RetryOptions} [options]
   */
  constructor(url, options = {}) {
    this.#server = new Server(url, options);
    this.#options = options;
    this.threadId = options.threadId ?? newId();
  }

  /**
   * @param {Listener} listener Called after changes, at most once an animation frame.
   * @returns {() => void} Unsubscribes.
   */
  subscribe(listener) {
    this.#listeners.add(listener);
    this.#notify();
    return () => void this.#listeners.delete(listener);
  }

  /** Reads the thread from the server, and follows its run if one is under way. */
  async load() {
    this.#requireIdle();
    const { thread } = this;
    this.#setStatus("loading");
    let found;
    try {
      found = await this.#readThread();
      const { messages, state, interrupts, pendingToolCallIds = [] } = found;
      thread.transcript.replace(messages);
      Object.assign(thread, { state, interrupts, pendingToolCallIds });
    } finally {
      this.#setStatus(thread.interrupts.length ? "waiting" : "idle");
    }
    if (found.activeRun) await this.#follow(this.#input({ runId: found.activeRun.runId }), true);
  }

  /** @param {string | object[]} content Text, or AG-UI content parts. */
  send(content) {
    return this.#start([...this.thread.messages, { id: newId(), role: "user", content }]);
  }

  /**
   * Changes a user message and runs again from there.
   * @param {string} messageId
   * @param {string | object[]} content
   */
  async edit(messageId, content) {
    const { messages } = this.thread;
    const index = messages.findIndex(({ id, role }) => id === messageId && role === "user");
    if (index < 0) throw new Error(`The thread has no user message "${messageId}".`);
    // Pending interrupts stay behind on the old branch, and need no answer.
    await this.#start([...messages.slice(0, index), { ...messages[index], content }], { resume: undefined });
  }

  /** Answers the last user message again. */
  async regenerate() {
    const last = this.thread.lastUserMessage;
    if (!last) throw new Error("The thread has no user message to answer again.");
    await this.edit(last.id, last.content);
  }

  /** @param {Answer[]} answers One for each pending interrupt. */
  resume(answers) {
    return this.#start(this.thread.messages, { resume: answers });
  }

  /**
   * Answers the action that a component offers.
   * @param {string} id
   * @param {unknown} [value]
   */
  act(id, value) {
    const forwardedProps = { ...this.#options.input?.forwardedProps, action: { id, value } };
    return this.#start(this.thread.messages, { forwardedProps });
  }

  /** @param {Record<string, string>} results Of front-end tools, by call id. */
  answerTools(results) {
    const answers = Object.entries(results).map(([toolCallId, content]) => {
      return { id: newId(), role: "tool", toolCallId, content };
    });
    return this.#start([...this.thread.messages, ...answers]);
  }

  /** @param {object} state Runs with this state and no new message. */
  runWith(state) {
    return this.#start(this.thread.messages, { state });
  }

  /** Stops the run on the server, and resolves when it is over. */
  async stop() {
    const run = this.#run;
    // Out of reach, the server stops the run itself once its grace period has passed.
    if (run && !(await run.connection.cancel())) run.connection.close();
    await run?.over.catch(() => {});
  }

  /**
   * @param {Message[]} messages
   * @param {Record<string, any>} [fields]
   */
  async #start(messages, fields = {}) {
    this.#requireIdle();
    const { thread } = this;
    const before = { messages: thread.messages, status: thread.status, state: thread.state };
    thread.transcript.replace(messages);
    thread.state = fields.state ?? thread.state;
    const dismissals = thread.interrupts.map(({ id }) => ({ interruptId: id, status: "cancelled" }));
    try {
      await this.#follow(this.#input({ ...(dismissals.length && { resume: dismissals }), ...fields }));
    } catch (error) {
      thread.transcript.replace(before.messages);
      thread.state = before.state;
      this.#setStatus(before.status);
      throw error;
    }
  }

  /** @type {(fields: Record<string, any>) => RunInput} */
  #input(fields) {
    return {
      ...this.#options.input,
      protocolVersion: "1.0",
      threadId: this.threadId,
      runId: newId(),
      messages: this.thread.transcript.forRequest(),
      state: this.thread.state,
      ...fields,
    };
  }

  /**
   * @param {RunInput} input
   * @param {boolean} [started] Whether the server has the run already.
   */
  #follow(input, started = false) {
    const notes = (this.#options.recorder ?? this.#options.journal)?.begin({ ...input, messages: this.thread.messages });
    /** @param {boolean} connected */
    const onConnection = (connected) => {
      if (notes && connected) notes.reconnects += 1;
      this.connected = connected;
      this.thread.touch();
      this.#options.onConnection?.(connected);
      this.#notify();
    };
    const connection = new RunConnection(this.#server, input, { ...this.#options, started, onConnection });
    this.#setStatus("running");
    const over = this.#read(connection, started, notes).finally(() => {
      this.#run = undefined;
      this.connected = true;
      this.#notify();
    });
    this.#run = { connection, over };
    return over;
  }

  /**
   * @param {RunConnection} connection
   * @param {boolean} began
   * @param {Recorder["runs"][number]} [notes]
   */
  async #read(connection, began, notes) {
    const { thread } = this;
    try {
      for await (const deliveries of connection.deliveries()) {
        began = true;
        this.#apply(deliveries, notes);
      }
    } catch (error) {
      if (!began) throw error;
      const { message, code, retryable } = /** @type {Failure} */ (error);
      thread.setStatus("interrupted", { message, code, retryable });
    }
    if (thread.status === "running") thread.setStatus("stopped");
    if (thread.failure && thread.interrupts.length) {
      // Only the server knows whether the failed run had already used the answers.
      thread.interrupts = (await this.#readThread().catch(() => thread)).interrupts;
      thread.setStatus(thread.status, thread.failure);
    }
  }

  /**
   * @param {Delivery[]} deliveries
   * @param {Recorder["runs"][number]} [notes]
   */
  #apply(deliveries, notes) {
    const began = performance.now();
    for (const { seq, events } of deliveries) {
      for (const event of events) {
        notes?.add(seq, event);
        this.thread.apply(event);
      }
    }
    this.#applyMs += performance.now() - began;
    this.#notify();
  }

  /** @param {Thread["status"]} status */
  #setStatus(status) {
    this.thread.setStatus(status);
    this.#notify();
  }

  #notify() {
    if (this.#scheduled || !this.#listeners.size) return;
    this.#scheduled = true;
    nextFrame(() => {
      const changes = { ...this.thread.takeChanges(), applyMs: this.#applyMs };
      this.#scheduled = false;
      this.#applyMs = 0;
      for (const listener of this.#listeners) listener(changes);
    });
  }

  #readThread() {
    return this.#server.read("threads", this.threadId);
  }

  #requireIdle() {
    if (this.thread.status === "loading") throw new Error("The thread is still loading.");
    if (this.#run) throw new Error("A run is under way. Stop it, or wait for it to end.");
  }
}

/** @param {() => void} callback */
function nextFrame(callback) {
  if ("requestAnimationFrame" in globalThis) requestAnimationFrame(callback);
  else setTimeout(callback, 16);
}

/** Not `crypto.randomUUID`, which a page served over plain HTTP to another machine lacks. */
function newId() {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}
