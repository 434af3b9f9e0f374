/** @import { AguiEvent, Failure, History, Message, RunInput } from "./types.js" */
/** @import { ClientOptions } from "./client.js" */
/** @import { Action } from "./requests.js" */
/** @import { Server } from "./server.js" */
/** @import { ThreadModel } from "./thread.js" */
import { Feed, Follower } from "./follower.js";
import { LaneMemory } from "./lane-memory.js";
import { Run } from "./run.js";
import { ClientError } from "./server.js";

/**
 * Keeps a thread in step with the server. One thing writes to the thread at a time: a read of its
 * history, or a run. Whatever comes meanwhile waits, is refused, or is caught up with afterwards.
 */
export class Session {
  server;
  thread;
  options;
  /** Time spent applying events, for whoever measures a frame to read and reset. */
  applyMs = 0;
  /** @type {Action | undefined} What began the last run, if that was this client. */
  lastAction;
  #threadId;
  #everyRun;
  #memory;
  /** @type {{ run: Run, over: Promise<unknown> } | undefined} The run on screen. */
  #current;
  /** @type {Set<Run>} Messages that the server holds until the thread is free. */
  #queued = new Set();
  /** @type {Promise<unknown> | undefined} What an action must wait for: `load()`, or the first read of `follow()`. */
  #loading;
  /** Whether `load()` is reading the history. */
  #isReading = false;
  /** @type {Set<Follower>} */
  #followers = new Set();
  /** @type {Set<string>} The runs that this client has read or is reading. */
  #claimed = new Set();
  /** Whether something may have happened on the thread while we were busy. */
  #isBehind = false;
  /** Goes up whenever what is shown is replaced or a run begins, which makes earlier reads stale. */
  #epoch = 0;

  /**
   * @param {Server} server
   * @param {ThreadModel} thread
   * @param {string} threadId
   * @param {ClientOptions} options
   * @param {() => Record<string, any>} everyRun The fields that go with every run.
   */
  constructor(server, thread, threadId, options, everyRun) {
    this.server = server;
    this.thread = thread;
    this.options = options;
    this.#threadId = threadId;
    this.#everyRun = everyRun;
    this.#memory = new LaneMemory(options.storage, threadId, thread.work);
  }

  /** Undefined when nothing is being loaded, so that an action can then start at once. */
  get loading() {
    return this.#loading;
  }

  get isRunning() {
    return !!this.#current;
  }

  get #isBusy() {
    return !!this.#current || this.#isReading;
  }

  requireIdle() {
    if (this.#current)
      throw new ClientError("thread_busy", "A run is under way. Stop it, or wait for it to end.", true);
  }

  /**
   * Shows the thread as the server has it, and resolves when any run under way is over.
   * @param {string} [branch]
   */
  async load(branch) {
    while (this.#loading) await this.#loading;
    this.requireIdle();
    this.#epoch += 1;
    this.thread.setStatus("loading");
    await this.#whileLoading(this.#read(branch)).finally(() => this.#catchUpIfBehind());
    await this.#current?.over;
  }

  async loadEarlier() {
    const { earlier: cursor, branch } = this.thread.standing;
    if (cursor === undefined) return;
    const page = await this.readHistory({ branch, cursor });
    if (this.thread.standing.earlier === cursor) this.thread.showEarlier(page);
  }

  /** @returns {() => void} Stops following. */
  follow() {
    const { thread } = this;
    let release = () => {};
    const isUnread = !this.#current && this.options.threadId !== undefined && !thread.messages.length;
    if (isUnread) {
      // The history is read only once the stream is open. An action must wait for both.
      thread.setStatus("loading");
      void this.#whileLoading(new Promise((resolve) => (release = () => resolve(undefined))));
    }
    const follower = new Follower(this.server, this.#threadId, this.options, {
      catchUp: () => this.#catchUp().finally(release),
      onRun: (runId) => this.#onRun(runId),
    });
    this.#followers.add(follower);
    void follower.listen().finally(() => this.#followers.delete(follower));
    return () => {
      follower.close();
      release();
      if (isUnread && thread.standing.status === "loading") thread.setStatus("idle");
    };
  }

  /**
   * Shows the action at once and runs it. If the server refuses, the thread goes back to what it was.
   * @param {Action} action
   * @param {readonly Message[]} messages What to show as it starts.
   */
  async start(action, messages) {
    this.requireIdle();
    const { thread } = this;
    const before = { messages: thread.messages, ...thread.standing };
    thread.setMessages(messages);
    if (action.intent === "edit" || action.intent === "regenerate")
      thread.endings.delete(messages[messages.length - 1].id);
    const run = new Run(this, { action });
    thread.set({ state: { ...before.state, ...action.state } });
    await this.#show(run, action, () => {
      thread.setMessages(before.messages);
      thread.set({ state: before.state, connected: true });
      thread.setStatus(before.status, before.failure);
    });
  }

  /**
   * Sends a message during a run. The server's `on_busy` decides what becomes of it.
   * @param {Action & { messages: Message[] }} action
   */
  async enqueue(action) {
    const { thread } = this;
    const unqueue = () =>
      thread.set({ queued: thread.standing.queued.filter(({ id }) => id !== action.messages[0].id) });
    thread.set({ queued: [...thread.standing.queued, ...action.messages] });
    const ahead = [...this.#queued].at(-1) ?? this.#current?.run;
    const run = new Run(this, { action });
    this.#queued.add(run);
    /** @type {Promise<void> | undefined} */
    let shown;
    try {
      await ahead?.posted;
      /** @type {Promise<void>} */
      const playing = run.play(async () => {
        while (this.#current || this.#loading) await (this.#current?.over ?? this.#loading);
        unqueue();
        thread.setMessages([...thread.messages, ...action.messages]);
        shown = this.#occupy(run, action, playing);
      });
      await playing;
      await shown;
    } finally {
      this.#queued.delete(run);
      unqueue();
    }
  }

  async stop() {
    const current = this.#current;
    current?.run.stop();
    await current?.over;
  }

  close() {
    this.#epoch += 1;
    this.#isBehind = false;
    for (const each of [...this.#followers, ...this.#queued, this.#current?.run]) each?.close();
    this.#followers.clear();
  }

  /** Shows that the thread is gone. */
  async showDeleted() {
    this.close();
    await this.#current?.over;
    this.#memory.forget();
    this.#showUnavailable({
      code: "thread_deleted",
      message: "This conversation was deleted.",
      retryable: false,
    });
  }

  /** @type {(runId: string) => RunInput} */
  claim(runId) {
    this.#claimed.add(runId);
    return { ...this.#everyRun(), protocolVersion: "1.0", threadId: this.#threadId, runId };
  }

  /** @type {(query?: { branch?: string, cursor?: string, limit?: number }) => Promise<History>} */
  readHistory(query) {
    const path = ["threads", this.#threadId];
    return this.server.call("GET", path, { query: { limit: this.options.pageSize, ...query } });
  }

  /** @param {AguiEvent[]} events */
  apply(events) {
    const began = performance.now();
    for (const event of events) this.thread.apply(event);
    this.applyMs += performance.now() - began;
  }

  /** @param {string} [branch] */
  async #read(branch) {
    this.#isReading = true;
    try {
      this.#showHistory(await this.readHistory({ branch }));
    } catch (error) {
      this.#showUnavailable(/** @type {Failure} */ (error));
      throw error;
    } finally {
      this.#isReading = false;
    }
  }

  #catchUpIfBehind() {
    if (this.#isBehind && this.#followers.size) void this.#catchUp();
  }

  /**
   * A read that nobody asked for. It never takes from the screen what it cannot put back.
   * @returns {Promise<void>}
   */
  async #catchUp() {
    const { thread } = this;
    this.#isBehind = this.#isBusy;
    if (this.#isBehind) return;
    const isBlank = thread.standing.status === "loading" || thread.standing.status === "unavailable";
    const epoch = this.#epoch;
    try {
      const { branch, branches } = thread.standing;
      const history = await this.readHistory();
      // What was read may be older than what is now shown, so it is read again.
      if (epoch !== this.#epoch) return this.#followers.size ? await this.#catchUp() : undefined;
      // A reader who chose an earlier branch stays on it, as long as nothing new has happened.
      if (branch !== history.branch && !history.activeRun && sameBranches(branches, history.branches)) return;
      if (history.messages.length || history.activeRun || isBlank) this.#showHistory(history);
      // The server has no checkpointer, or has lost the thread. The next request will bring all of it.
      else thread.set({ state: thread.snapshot.state });
    } catch (error) {
      const failure = /** @type {Failure} */ (error);
      if (epoch === this.#epoch && (isBlank || !failure.retryable)) this.#showUnavailable(failure);
    }
  }

  /** @param {History} history */
  #showHistory(history) {
    this.#epoch += 1;
    this.lastAction = undefined;
    this.thread.show(history);
    // The follower may yet bring a run that ended just before this read.
    for (const { metadata } of history.messages) this.#claimed.add(metadata?.runId);
    if (history.activeRun) void this.#show(new Run(this, history.activeRun));
  }

  /** @param {Failure} failure */
  #showUnavailable(failure) {
    if (failure.code === "thread_deleted") this.thread.show({ messages: [], state: {}, interrupts: [] });
    this.thread.setStatus("unavailable", failure);
  }

  /** @param {string} runId */
  #onRun(runId) {
    if (this.#claimed.has(runId)) return undefined;
    if (this.#isBusy) {
      this.#isBehind = true;
      return undefined;
    }
    const feed = new Feed(runId);
    void this.#show(new Run(this, { runId, feed }));
    return feed;
  }

  /**
   * @param {Run} run
   * @param {Action} [action]
   * @param {() => void} [undo] For when the run never begins.
   */
  #show(run, action, undo) {
    const playing = run.play().catch((error) => {
      undo?.();
      throw error;
    });
    return this.#occupy(run, action, playing);
  }

  /**
   * Gives the screen to a run until it is over.
   * @param {Run} run
   * @param {Action | undefined} action
   * @param {Promise<void>} playing
   */
  async #occupy(run, action, playing) {
    const epoch = (this.#epoch += 1);
    const released = playing.finally(() => {
      this.#current = undefined;
      this.#memory.save();
    });
    this.#current = { run, over: released.catch(() => {}) };
    this.thread.setStatus("running");
    try {
      await released;
      this.lastAction = action;
      await this.#readWhatEventsLack(action, epoch);
    } finally {
      this.#catchUpIfBehind();
    }
  }

  /**
   * @param {Action | undefined} action
   * @param {number} epoch
   */
  async #readWhatEventsLack(action, epoch) {
    const { thread } = this;
    const { status, interrupts, pendingToolCallIds, branches } = thread.standing;
    const mayHaveBranched =
      branches.length || !action || action.intent === "edit" || action.intent === "regenerate";
    // Only the server knows whether a run that failed had already used the answers that it was given.
    const mayStillWait = status === "failed" && (interrupts.length || pendingToolCallIds.length);
    if (
      epoch !== this.#epoch ||
      status === "interrupted" ||
      !(mayStillWait || (mayHaveBranched && thread.isStored))
    )
      return;
    let history = await this.readHistory({ limit: 1 }).catch(() => undefined);
    // Someone else's run may have moved us to another branch, which changes earlier turns' forks too.
    if (history?.branches && !action) history = await this.readHistory().catch(() => undefined);
    if (!history || history.activeRun || epoch !== this.#epoch) return;
    thread.showBranches(history);
    if (mayStillWait)
      thread.set({ interrupts: history.interrupts, pendingToolCallIds: history.pendingToolCallIds ?? [] });
  }

  /** @param {Promise<unknown>} reading */
  async #whileLoading(reading) {
    const loading = (this.#loading = reading.catch(() => {}));
    await loading;
    if (this.#loading === loading) this.#loading = undefined;
    await reading;
  }
}

/** @type {(held: readonly { id: string }[], found: readonly { id: string }[] | undefined) => boolean} */
function sameBranches(held, found = []) {
  return held.length === found.length && held.every(({ id }, index) => id === found[index].id);
}
