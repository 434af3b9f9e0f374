/**
 * A runner for CopilotKit's Node runtime that keeps no conversation itself.
 *
 * CopilotKit's own runner replays the runs that it has in memory, so a restart empties every page and
 * loses pending approvals. This one asks the agui-langgraph server each time a page connects.
 */
import type { BaseEvent, RunAgentInput } from "@ag-ui/client";
import { type Observable, ReplaySubject, finalize, tap } from "rxjs";
import { resumableFetch } from "../../agui_langgraph/web/client/fetch.js";
import { Server } from "../../agui_langgraph/web/client/server.js";
import type { AguiEvent } from "../../agui_langgraph/web/client/types.js";
import { surfaceEvents, withSurfaces } from "./copilotkit-a2ui.js";
import { observe } from "./observable.js";
import { type StoredThread, cancelRun, readThread, runEvents } from "./stored-thread.js";

/** What the runner needs of an `HttpAgent`. It names no class, so any copy of `@ag-ui/client` fits. */
interface RemoteAgent {
  url: string;
  headers: Record<string, string>;
  fetch?: (url: string, init: RequestInit) => Promise<Response>;
}

interface RunnableAgent {
  runAgent(input: RunAgentInput, subscriber: { onEvent(seen: { event: BaseEvent }): void }): Promise<unknown>;
}

/** A thread as the runtime names it. `ownerId` is from its `identifyUser`, and is empty without that. */
interface OwnedThread {
  threadId: string;
  ownerId?: string;
}

/** A run that this process is passing on to a page, and the way to its server as that page's user. */
interface RelayedRun extends OwnedThread {
  runId: string;
  server: Server;
  /** Settles once the server has the run or has refused it. An earlier cancel would find nothing. */
  begun?: Promise<void>;
}

export class GraphRunner {
  #agents: Record<string, RemoteAgent>;
  #relayed = new Set<RelayedRun>();

  /** The runtime allows `identifyUser` only with a runner that has this, as a promise to keep users apart. */
  isThreadAccessible?: () => boolean;

  /**
   * @param agents The same `HttpAgent`s, under the same names, as the runtime is given.
   * @param options.authenticated Says that their servers have `authenticate`, so that a thread id names
   *   another thread for each user.
   */
  constructor(agents: Record<string, RemoteAgent>, options: { authenticated?: boolean } = {}) {
    this.#agents = agents;
    if (options.authenticated) this.isThreadAccessible = () => true;
  }

  /** Starts a run. It goes on when the page leaves, so that a reload can join it. */
  run(request: { agent: RunnableAgent; input: RunAgentInput; ownerId?: string }): Observable<BaseEvent> {
    const { input, ownerId } = request;
    // The runtime makes this copy for the request, and adds the headers that it forwards.
    const agent = request.agent as RunnableAgent & RemoteAgent;
    const server = serverOf(agent, agent.headers);
    agent.fetch = resumableFetch({ fetch: agent.fetch as typeof fetch });

    let begin = () => {};
    const begun = new Promise<void>((resolve) => (begin = resolve));
    const run = { threadId: input.threadId, ownerId, runId: input.runId, server, begun };
    this.#relayed.add(run);

    // The runtime subscribes a moment after this returns, and must not miss an event.
    const events = new ReplaySubject<BaseEvent>();
    let hasFailed = false;
    const onEvent = ({ event }: { event: BaseEvent }) => {
      begin();
      hasFailed ||= event.type === "RUN_ERROR";
      events.next(event);
    };
    void agent
      .runAgent(input, { onEvent })
      .catch((error) => onEvent({ event: runError(error) }))
      .then(async () => {
        // A page counts its interrupts as pending until a run finishes, and sends no message while any is.
        // So after an answer's run has failed, it is told what the thread waits for now.
        if (!(hasFailed && input.resume?.length)) return;
        const restored = restore(server, input.threadId, new AbortController().signal);
        for await (const event of restored) events.next(event as BaseEvent);
      })
      .finally(() => {
        this.#relayed.delete(run);
        events.complete();
      });
    return events;
  }

  /** Gives a page the thread, with what it waits for, or with the rest of the run that is under way. */
  connect(
    request: OwnedThread & { agentId?: string; headers?: Record<string, string> },
  ): Observable<BaseEvent> {
    const { threadId, ownerId, agentId = "default", headers = {} } = request;
    if (!Object.hasOwn(this.#agents, agentId))
      throw new Error(`GraphRunner was given no agent "${agentId}".`);
    const server = serverOf(this.#agents[agentId], headers);

    let run: RelayedRun | undefined;
    return observe((signal) => restore(server, threadId, signal)).pipe(
      tap(({ type, runId }) => {
        if (type !== "RUN_STARTED") return;
        this.#relayed.add((run ??= { threadId, ownerId, runId: String(runId), server }));
      }),
      finalize(() => run && this.#relayed.delete(run)),
    );
  }

  async isRunning(thread: OwnedThread): Promise<boolean> {
    return this.#runsOf(thread).length > 0;
  }

  /** Cancels the run on the server. Its last events still reach the page. */
  async stop({ runId, ...thread }: OwnedThread & { runId?: string }): Promise<boolean> {
    const runs = this.#runsOf(thread).filter((run) => runId === undefined || run.runId === runId);
    // Two users may have the same thread id, and without `identifyUser` nothing says which of them asks.
    if (new Set(runs.map((run) => run.runId)).size !== 1) return false;
    await runs[0].begun;
    return cancelRun(runs[0].server, thread.threadId, runs[0].runId);
  }

  #runsOf({ threadId, ownerId }: OwnedThread): RelayedRun[] {
    return [...this.#relayed].filter((run) => run.threadId === threadId && run.ownerId === ownerId);
  }
}

function serverOf(agent: RemoteAgent, headers: Record<string, string>): Server {
  return new Server(agent.url, { headers, fetch: agent.fetch as typeof fetch });
}

/** The thread, as one run that a page with no messages can apply. */
async function* restore(server: Server, threadId: string, signal: AbortSignal): AsyncGenerator<AguiEvent> {
  try {
    const thread = await readThread(server, threadId);
    if (thread.activeRun) {
      for await (const event of runEvents(server, threadId, thread.activeRun.runId, signal)) {
        yield event;
        yield* event.type === "RUN_STARTED" ? snapshots(thread) : surfaceEvents(event);
      }
    } else if (!isNew(thread)) {
      const ids = { threadId, runId: crypto.randomUUID() };
      yield { type: "RUN_STARTED", ...ids };
      yield* snapshots(thread);
      yield* thread.legacyInterrupts ?? [];
      yield { type: "RUN_FINISHED", ...ids, outcome: outcomeOf(thread) };
    }
  } catch (error) {
    yield runError(error);
  }
}

/** A new thread gets no snapshot, which would wipe the state that the page starts with. */
function isNew({ messages, state, interrupts }: StoredThread): boolean {
  return !messages.length && !interrupts.length && !Object.keys(state).length;
}

function snapshots({ messages, state }: StoredThread): AguiEvent[] {
  return [
    { type: "STATE_SNAPSHOT", snapshot: state },
    { type: "MESSAGES_SNAPSHOT", messages: withSurfaces(messages) },
  ];
}

function outcomeOf({ interrupts, legacyInterrupts, pendingToolCallIds }: StoredThread) {
  // CopilotKit's hooks ignore `on_interrupt` when the outcome has interrupts too.
  if (interrupts.length && !legacyInterrupts) return { type: "interrupt", interrupts };
  return { type: "success", pendingToolCallIds };
}

/** The server's own words for a refusal, where CopilotKit would say only "Agent run failed". */
function runError(error: unknown): BaseEvent {
  // `HttpAgent` puts the body of a refusal in `payload`.
  const { payload, ...own } = error as { payload?: { code?: string; message?: string }; code?: string };
  const message = payload?.message ?? (error as Error).message;
  return { type: "RUN_ERROR", message, code: payload?.code ?? own.code } as BaseEvent;
}
