/** What assistant-ui's AG-UI runtime needs for a thread: its history, resuming, stopping and nesting. */
import { type AbstractAgent, type BaseEvent, HttpAgent, type RunAgentInput } from "@ag-ui/client";
import { ExportedMessageRepository, type ThreadHistoryAdapter } from "@assistant-ui/react";
import { type Observable, mergeMap, tap } from "rxjs";
import { resumableFetch } from "../../agui_langgraph/web/client/fetch.js";
import { Server } from "../../agui_langgraph/web/client/server.js";
import type { AguiEvent } from "../../agui_langgraph/web/client/types.js";
import { groupByParentCall, toThreadMessages } from "./assistant-ui-messages.js";
import { observe } from "./observable.js";
import { type ConnectionOptions, cancelRun, readThread, runEvents } from "./stored-thread.js";

/** The options for `useAgUiRuntime`. Make one for each thread, outside of rendering. */
export class GraphThread {
  readonly agent: HttpAgent;
  readonly adapters: { history: ThreadHistoryAdapter };
  #server: Server;
  #threadId: string;
  /** A run that was under way when the history was read. */
  #runToJoin: string | undefined;
  #nextProps: object = {};
  #firstMessageId: string | undefined;

  constructor(options: ConnectionOptions) {
    const { url, threadId, headers, fetch, credentials } = options;
    this.#server = new Server(url, options);
    this.#threadId = threadId;
    this.agent = new HttpAgent({
      url: String(url),
      threadId,
      headers,
      fetch: resumableFetch({ fetch, credentials }),
    });
    this.agent.use((input, next) => this.#run(input, next).pipe(mergeMap(keepNesting)));
    // The server stores every message as it runs, so there is nothing to append.
    this.adapters = { history: { load: () => this.#load(), append: async () => {} } };
  }

  /** Adds to the `forwardedProps` of the next run only, as a component's `action` needs. */
  forwardOnce(props: object): void {
    this.#nextProps = props;
  }

  async #load(): ReturnType<ThreadHistoryAdapter["load"]> {
    const thread = await readThread(this.#server, this.#threadId);
    this.#runToJoin = thread.activeRun?.runId;
    this.#firstMessageId = thread.messages.find(({ role }) => role === "user")?.id;
    return {
      ...ExportedMessageRepository.fromArray(toThreadMessages(thread)),
      state: thread.state as Record<string, never>,
      // The runtime then starts a run of its own, which `#run` turns into joining the server's.
      unstable_resume: thread.activeRun !== null,
    };
  }

  #run(input: RunAgentInput, next: AbstractAgent): Observable<BaseEvent> {
    const runId = this.#runToJoin;
    this.#runToJoin = undefined;
    if (runId) return this.#join(runId);

    const forwardedProps = { ...this.#editIntent(input), ...input.forwardedProps, ...this.#nextProps };
    this.#nextProps = {};
    // `HttpAgent` would forget the answered interrupts only if this run finished. After a failure it would
    // refuse every new message.
    const forgetInterrupts = ({ type }: BaseEvent) => {
      if (type === "RUN_STARTED") this.agent.pendingInterrupts = [];
    };
    return next.run({ ...input, forwardedProps }).pipe(tap(forgetInterrupts));
  }

  /** The edit of a first message is sent alone, under a new id, so it looks just like a next message. */
  #editIntent({ messages }: RunAgentInput) {
    const replaced = this.#firstMessageId;
    const asked = messages.filter(({ role }) => role === "user");
    this.#firstMessageId = asked[0]?.id;
    const isEdit = replaced && asked.length === 1 && asked[0].id !== replaced && messages.at(-1) === asked[0];
    return isEdit ? { intent: "edit", messageId: replaced } : {};
  }

  #join(runId: string): Observable<BaseEvent> {
    // If the server is out of reach, the run ends with its grace period.
    const cancel = () => void cancelRun(this.#server, this.#threadId, runId).catch(() => {});
    this.agent.abortController.signal.addEventListener("abort", cancel, { once: true });
    return observe((signal) => runEvents(this.#server, this.#threadId, runId, signal));
  }
}

/**
 * assistant-ui shows every message of a snapshot at the top level, but keeps what it has nested in a
 * tool call. So the nested agents' messages are left out of a snapshot.
 */
function keepNesting(event: BaseEvent): BaseEvent[] {
  const { type, messages } = event as AguiEvent;
  if (type !== "MESSAGES_SNAPSHOT") return [event];
  const topLevel = groupByParentCall(messages).get(undefined) ?? [];
  // To reorder another client's messages, the server first empties it. This one would lose its branches.
  const isEmptying = topLevel.every(({ role }) => role === "reasoning");
  return isEmptying ? [] : [{ ...event, messages: topLevel }];
}
