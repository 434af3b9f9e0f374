/** @import { Answer, Changes, ContentPart, Entry, Message, Thread, ThreadPage } from "./types.js" */
/** @import { RetryOptions } from "./backoff.js" */
/** @import { LaneStorage } from "./lane-memory.js" */
/** @import { Recorder } from "./recorder.js" */
/** @import { Action } from "./requests.js" */
/** @import { ServerOptions } from "./server.js" */
import { filePart } from "./attachments.js";
import { stringifyJson } from "./json.js";
import { newId, retryOf } from "./requests.js";
import { ClientError, Server } from "./server.js";
import { Session } from "./session.js";
import { ThreadModel } from "./thread.js";

/**
 * @typedef {object} ThreadOptions
 * @property {string} [threadId] A new one by default.
 * @property {Record<string, any>} [input] `tools`, `context` or `forwardedProps` of AG-UI's request, for every run.
 * @property {Record<string, any>} [context] Fields of the graph's runtime context.
 * @property {number} [pageSize] How many turns to read at a time. All by default.
 * @property {LaneStorage} [storage] Remembers over a reload which agents worked side by side.
 * @property {Recorder} [recorder] Keeps the events as they arrive.
 */

/** @typedef {ThreadOptions & ServerOptions & RetryOptions} ClientOptions */

/**
 * @typedef {object} RunOptions
 * @property {Record<string, any>} [state] New values for some or all of the shared keys.
 * @property {Record<string, any>} [forwardedProps]
 */

/**
 * @typedef {RunOptions & { files?: Iterable<Blob>, input?: Record<string, any> }} SendOptions
 *   `input` holds the fields of a form, for a graph with no chat.
 */

/** @typedef {(changes: Changes & { applyMs: number }) => void} Listener */

/**
 * One thread of a served graph.
 *
 * A method that starts a run resolves when the run is over, however it ended. It rejects, and
 * leaves the thread as it was, if the run never began. The same call made again in the meantime,
 * as by a double click, does nothing more.
 */
export class Client {
  /** @readonly @type {string} */
  threadId;
  /** @type {Record<string, any> | undefined} Fields of the graph's runtime context, sent with every run. */
  context;
  #server;
  #session;
  #model = new ThreadModel(() => this.#notify());
  /** @type {Map<string, Promise<void>>} The calls that are not over, by method and arguments. */
  #calls = new Map();
  /** @type {Set<Listener>} */
  #listeners = new Set();
  #isScheduled = false;

  /**
   * @param {string | URL} url Where the app is mounted.
   * @param {ClientOptions} [options]
   */
  constructor(url, options = {}) {
    this.threadId = options.threadId ?? newId();
    this.context = options.context;
    this.#server = new Server(url, options);
    this.#session = new Session(this.#server, this.#model, this.threadId, options, () => ({
      ...options.input,
      forwardedProps: { ...options.input?.forwardedProps, ...(this.context && { context: this.context }) },
    }));
  }

  /** @returns {Thread} A snapshot that never changes. It is the same one until something happens. */
  get thread() {
    return this.#model.snapshot;
  }

  /** False from a cut until the stream is back. */
  get connected() {
    return this.#model.standing.connected;
  }

  /**
   * @param {string} id Of a message or a tool call.
   * @returns {Entry | undefined} As it is in `thread.turns`.
   */
  entry(id) {
    return this.#model.entry(id);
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

  /**
   * Reads the thread from the server, and shows its run to the end if one is under way.
   * @param {{ branch?: string }} [options] The newest branch by default.
   */
  load({ branch } = {}) {
    return this.#once(["load", branch], () => this.#session.load(branch));
  }

  /** @param {string} branch One of a turn's `fork.branches`. The next message goes on along it. */
  showBranch(branch) {
    return this.load({ branch });
  }

  /** Reads the page of turns before the first one shown. */
  loadEarlier() {
    return this.#once(["loadEarlier"], () => this.#session.loadEarlier());
  }

  /**
   * Reads the thread, and from then on shows every run of it, whoever starts it.
   * @returns {() => void} Stops following.
   */
  follow() {
    return this.#session.follow();
  }

  /**
   * With nothing to send, the agent speaks first or goes on. Pending interrupts are dismissed.
   * @param {string | ContentPart[]} [content]
   * @param {SendOptions} [options]
   */
  async send(content, { files = [], input, ...options } = {}) {
    const attached = [...files];
    const whole = attached.length ? withParts(content, await Promise.all(attached.map(filePart))) : content;
    if (whole !== undefined && !input) requireContent(whole);
    return this.#once(["send", whole, input, options], () => {
      const messages =
        whole === undefined || isBlank(whole) ? [] : [{ id: newId(), role: "user", content: whole }];
      const forwardedProps = { ...options.forwardedProps, ...(input && { input }) };
      /** @type {Action & { messages: Message[] }} */
      const action = { ...options, intent: "send", messages, forwardedProps };
      return this.#session.isRunning && messages.length ? this.#session.enqueue(action) : this.#goOn(action);
    });
  }

  /**
   * Changes a user message and runs again from there, on a new branch.
   * @param {string} messageId
   * @param {string | ContentPart[]} content Text keeps the message's attachments.
   * @param {RunOptions} [options]
   */
  edit(messageId, content, options) {
    return this.#once(["edit", messageId, content, options], () => {
      const message = this.#openingMessage(messageId);
      if (message.id !== messageId)
        throw new ClientError(
          "not_editable",
          "An answer to a question cannot be edited. Regenerate its turn to be asked again.",
        );
      const parts = Array.isArray(message.content) ? message.content : [];
      const attachments = parts.filter(({ type }) => type !== "text");
      const whole =
        typeof content === "string" && attachments.length ? withParts(content, attachments) : content;
      requireContent(whole);
      return this.#branchAt({ id: message.id, role: "user", content: whole }, "edit", options);
    });
  }

  /**
   * Answers a user message again, on a new branch.
   * @param {string} [messageId] The last one by default.
   * @param {RunOptions} [options]
   */
  regenerate(messageId, options) {
    return this.#once(["regenerate", messageId, options], () => {
      const { id, content } = this.#openingMessage(messageId);
      return this.#branchAt({ id, role: "user", content }, "regenerate", options);
    });
  }

  /**
   * Goes on with a turn that failed, from its last checkpoint. Finished tools do not run again.
   * @param {RunOptions} [options]
   */
  retry(options = {}) {
    return this.#once(["retry", options], async () => {
      const model = this.#model;
      const { lastAction } = this.#session;
      this.#session.requireIdle();
      if (!this.thread.canRetry) throw new ClientError("nothing_to_retry", "The last turn did not fail.");
      if (this.thread.status === "interrupted" && model.isStored) {
        // The run may have gone on, or even finished, without us.
        const history = await this.#session.readHistory();
        if (history.activeRun || history.outcome?.type !== "error") return this.#session.load();
      }
      const action = retryOf(lastAction);
      const forwardedProps = { ...action.forwardedProps, ...options.forwardedProps };
      // A server with no checkpointer would take a reply that was cut short for the answer.
      const last = model.messages.at(-1);
      const drops =
        !model.isStored &&
        last?.role === "assistant" &&
        (this.thread.status === "interrupted" || last.metadata?.status === "incomplete");
      await this.#session.start(
        { ...action, ...options, forwardedProps },
        model.messages.slice(0, drops ? -1 : undefined),
      );
    });
  }

  /**
   * @param {Answer[]} answers One for each pending interrupt.
   * @param {RunOptions} [options]
   */
  resume(answers, options) {
    return this.#once(["resume", answers, options], () =>
      this.#goOn({ ...options, intent: "send", resume: answers }),
    );
  }

  /**
   * Answers the action that a component offers.
   * @param {string} id
   * @param {unknown} [value]
   * @param {RunOptions & { componentId?: string }} [options] Without `componentId`, the newest that offers it.
   */
  act(id, value, { componentId, ...options } = {}) {
    const forwardedProps = { ...options.forwardedProps, action: { id, value, componentId } };
    /** @type {Action} */
    const action = { ...options, intent: "send", forwardedProps };
    return this.#once(["act", action], () => this.#goOn(action));
  }

  /**
   * @param {Record<string, string>} results Of front-end tools, by call id.
   * @param {RunOptions} [options]
   */
  answerTools(results, options) {
    return this.#once(["answerTools", results, options], () => {
      const messages = Object.entries(results).map(([toolCallId, content]) => {
        return { id: newId(), role: "tool", toolCallId, content };
      });
      return this.#goOn({ ...options, intent: "send", messages });
    });
  }

  /** @param {Record<string, any>} state Runs with these values and no new message. Pending interrupts stay. */
  runWith(state) {
    return this.#once(["runWith", state], () => this.#goOn({ intent: "send", state, resume: [] }));
  }

  /** Stops the run on the server, and resolves when it is over. */
  async stop() {
    await this.#session.stop();
    // What was stopped may now be asked for again.
    this.#calls.clear();
  }

  /** Stops all reading. A run under way is left to the server, which keeps it for its grace period. */
  close() {
    this.#session.close();
  }

  /**
   * The caller's threads, newest activity first.
   * @param {{ limit?: number, cursor?: string | null }} [page] The cursor is the `next` of the page before.
   * @returns {Promise<ThreadPage>}
   */
  listThreads(page = {}) {
    return this.#server.call("GET", ["threads"], { query: page });
  }

  /** @type {(title: string, threadId?: string) => Promise<void>} */
  async renameThread(title, threadId = this.threadId) {
    await this.#server.call("PATCH", ["threads", threadId], { body: { title } });
  }

  /** @param {string} [threadId] */
  deleteThread(threadId = this.threadId) {
    return this.#once(["deleteThread", threadId], async () => {
      await this.#server.call("DELETE", ["threads", threadId]);
      if (threadId === this.threadId) await this.#session.showDeleted();
    });
  }

  /** Deletes every thread of the caller. */
  deleteAllThreads() {
    return this.#once(["deleteAllThreads"], async () => {
      await this.#server.call("DELETE", ["threads"]);
      if (this.#model.isStored) await this.#session.showDeleted();
    });
  }

  /** @returns {Promise<Record<string, any>>} AG-UI's `AgentCapabilities`. The graph's schemas are in `custom`. */
  capabilities() {
    return this.#server.read("capabilities");
  }

  /** @param {Action} action Adds to the end of the branch shown. */
  #goOn(action) {
    const { messages, standing } = this.#model;
    /** @type {Answer[]} */
    const dismissals = standing.interrupts.map(({ id }) => ({ interruptId: id, status: "cancelled" }));
    return this.#session.start({ resume: dismissals, ...action }, [...messages, ...(action.messages ?? [])]);
  }

  /**
   * Pending interrupts stay behind on the old branch, and need no answer.
   * @param {Message} message
   * @param {"edit" | "regenerate"} intent
   * @param {RunOptions} [options]
   */
  #branchAt(message, intent, options) {
    const { messages } = this.#model;
    const before = messages.slice(
      0,
      messages.findIndex(({ id }) => id === message.id),
    );
    const forwardedProps = { ...options?.forwardedProps, messageId: message.id };
    return this.#session.start({ ...options, intent, messages: [message], forwardedProps }, [
      ...before,
      message,
    ]);
  }

  /**
   * The user message that began the turn. An answer to an interrupt is a user message too, but begins none.
   * @param {string} [messageId] The last turn's by default.
   */
  #openingMessage(messageId) {
    const said = this.#model.messages.filter(({ role }) => role === "user");
    const upTo = said.slice(0, said.findLastIndex(({ id }) => id === (messageId ?? id)) + 1);
    const message = upTo.findLast(({ metadata }) => !metadata?.answer);
    if (message) return message;
    throw new ClientError(
      "unknown_message",
      `The thread has no user message${messageId ? ` "${messageId}"` : ""}.`,
    );
  }

  /**
   * Makes a call, once the thread has loaded, unless the same one is being made.
   * @param {unknown[]} call The method's name and arguments.
   * @param {() => Promise<void>} perform
   * @returns {Promise<void>}
   */
  #once(call, perform) {
    const key = stringifyJson(call);
    const whenLoaded = async () => {
      while (this.#session.loading) await this.#session.loading;
      await perform();
    };
    const pending =
      this.#calls.get(key) ??
      whenLoaded().finally(() => {
        if (this.#calls.get(key) === pending) this.#calls.delete(key);
      });
    this.#calls.set(key, pending);
    return pending;
  }

  #notify() {
    if (this.#isScheduled || !this.#listeners.size) return;
    this.#isScheduled = true;
    nextFrame(() => {
      const changes = { ...this.#model.takeChanges(), applyMs: this.#session.applyMs };
      this.#isScheduled = false;
      this.#session.applyMs = 0;
      for (const listener of this.#listeners) listener(changes);
    });
  }
}

/** @type {(content: string | ContentPart[] | undefined, parts: ContentPart[]) => ContentPart[]} */
function withParts(content, parts) {
  if (content === undefined || isBlank(content)) return parts;
  return [...(typeof content === "string" ? [{ type: "text", text: content }] : content), ...parts];
}

/** @param {string | ContentPart[]} content */
function isBlank(content) {
  if (typeof content === "string") return !content.trim();
  return content.every(({ type, text }) => type === "text" && !text?.trim());
}

/** @param {string | ContentPart[]} content */
function requireContent(content) {
  if (isBlank(content)) throw new ClientError("empty_message", "A message cannot be empty.");
}

/** @param {() => void} callback */
function nextFrame(callback) {
  if ("requestAnimationFrame" in globalThis) requestAnimationFrame(callback);
  else setTimeout(callback, 16);
}
