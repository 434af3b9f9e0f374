/** What the helpers share: reading a thread from the server, and joining or stopping its run. */
import { RunConnection } from "../../agui_langgraph/web/client/connection.js";
import { stringifyJson } from "../../agui_langgraph/web/client/json.js";
import type { Server } from "../../agui_langgraph/web/client/server.js";
import { SnapshotSplicer } from "../../agui_langgraph/web/client/splice.js";
import type { AguiEvent, Interrupt, Message } from "../../agui_langgraph/web/client/types.js";

export interface ConnectionOptions {
  /** Where the app of `create_app` is mounted. */
  url: string | URL;
  threadId: string;
  /** Sent with every request. */
  headers?: Record<string, string>;
  credentials?: RequestCredentials;
  fetch?: typeof fetch;
}

/** The answer of `GET /threads/{id}`. During a run, it is the thread as that run began. */
export interface StoredThread<M = Message> {
  messages: M[];
  state: Record<string, unknown>;
  interrupts: Interrupt[];
  pendingToolCallIds?: string[];
  /** The `on_interrupt` events, from a server with `legacy_interrupts=True`. */
  legacyInterrupts?: AguiEvent[];
  activeRun: { runId: string } | null;
}

export async function readThread<M = Message>(
  server: Server,
  threadId: string,
  dialect?: string,
): Promise<StoredThread<M>> {
  return plain(await server.call("GET", ["threads", threadId], { query: { dialect } }));
}

/** A run's events from its start, through any cut of the connection, until it ends or `signal` aborts. */
export async function* runEvents(
  server: Server,
  threadId: string,
  runId: string,
  signal: AbortSignal,
): AsyncGenerator<AguiEvent> {
  if (signal.aborted) return;
  const connection = new RunConnection(server, { threadId, runId }, { started: true });
  signal.addEventListener("abort", () => connection.close(), { once: true });
  const splicer = new SnapshotSplicer();
  for await (const deliveries of connection.deliveries()) {
    yield* plain(deliveries.flatMap(({ events }) => splicer.pass(events)));
  }
}

/** Asks the server to stop a run, and says whether it was still going. */
export async function cancelRun(server: Server, threadId: string, runId: string): Promise<boolean> {
  const path = ["threads", threadId, "runs", runId, "cancel"];
  const response = await server.request(path, { method: "POST", keepalive: true });
  return (await response.json()).wasRunning;
}

/** Our client keeps large integers exact in objects of its own. The frameworks know only plain JSON. */
function plain<T>(value: T): T {
  return JSON.parse(stringifyJson(value));
}
