/** What `useChat` needs for a graph's thread: its history, resuming, stopping, and what to hide. */
import {
  type ChatInit,
  type ChatTransport,
  DefaultChatTransport,
  type UIMessage,
  type UIMessageChunk,
  asSchema,
  lastAssistantMessageIsCompleteWithApprovalResponses,
  lastAssistantMessageIsCompleteWithToolCalls,
  uiMessageChunkSchema,
} from "ai";
import { Server } from "../../agui_langgraph/web/client/server.js";
import { type ConnectionOptions, type StoredThread, cancelRun, readThread } from "./stored-thread.js";

export { originOf, shownMessages } from "./ai-sdk-parts.js";

export interface ChatOptions extends ConnectionOptions {
  /** More fields for every run, such as `tools`, `state` or `forwardedProps`. */
  body?: object | (() => object);
}

/** Reads the thread, and gives the options for `useChat`. Rejects if the server refuses. */
export async function loadChat<M extends UIMessage = UIMessage>(
  options: ChatOptions,
): Promise<ChatInit<M> & { resume: boolean }> {
  const url = new URL(options.url, globalThis.location?.href);
  const thread = await readThread<M>(new Server(url, options), options.threadId, "ai-sdk");
  return {
    id: options.threadId,
    messages: thread.messages,
    transport: new GraphTransport(withQuery(url, await sdkQuery()), options, thread),
    resume: true,
    sendAutomaticallyWhen: (chat) =>
      lastAssistantMessageIsCompleteWithToolCalls(chat) ||
      lastAssistantMessageIsCompleteWithApprovalResponses(chat),
  };
}

type SendOptions<M extends UIMessage> = Parameters<ChatTransport<M>["sendMessages"]>[0];
type ReconnectOptions = Parameters<ChatTransport<UIMessage>["reconnectToStream"]>[0];
type Chunks = ReadableStream<UIMessageChunk>;

/** Stands for the place before the first message. */
const START = "";

class GraphTransport<M extends UIMessage> implements ChatTransport<M> {
  readonly resumeStreamIsReplay = true;
  #threadId: string;
  #server: Server;
  #http: DefaultChatTransport<M>;
  /** The run that the page has not seen to its end. */
  #unfinishedRun: string | undefined;
  /** For each message's id, the id of the user message that followed it. */
  #followers = new Map<string, string>();
  #cancelling: Promise<unknown> = Promise.resolve();

  constructor(url: URL, options: ChatOptions, thread: StoredThread<M>) {
    const { threadId, headers, credentials, fetch, body } = options;
    this.#threadId = threadId;
    this.#server = new Server(url, options);
    this.#unfinishedRun = thread.activeRun?.runId;
    this.#noteFollowers(thread.messages);
    this.#http = new DefaultChatTransport({
      api: below(url, "ai-sdk").href,
      // The run outlives its connection, so that a reload can join it.
      headers: { ...headers, "AGUI-Resumable": "true" },
      credentials,
      fetch,
      body,
      prepareSendMessagesRequest: ({ id, messages, trigger, messageId, body }) => {
        const isNew = trigger === "submit-message" && messageId === undefined;
        const forwardedProps = { ...(isNew && this.#intentOf(messages)), ...body?.forwardedProps };
        return { body: { ...body, id, messages, trigger, messageId, forwardedProps } };
      },
      prepareReconnectToStreamRequest: () => {
        // Named, a run is replayed even if it has ended meanwhile.
        const query: Record<string, string> = this.#unfinishedRun ? { runId: this.#unfinishedRun } : {};
        return { api: withQuery(below(url, "ai-sdk", threadId, "stream"), query).href };
      },
    });
  }

  async sendMessages({ abortSignal, ...request }: SendOptions<M>): Promise<Chunks> {
    await this.#cancelling;
    abortSignal?.throwIfAborted();
    const chunks = await this.#http.sendMessages({ ...request, abortSignal: undefined });
    this.#noteFollowers(request.messages);
    return this.#cancelOnAbort(chunks, abortSignal);
  }

  async reconnectToStream({ abortSignal, ...request }: ReconnectOptions & { abortSignal?: AbortSignal }) {
    // Any other run is another tab's, and answers a message that this page does not have.
    if (!this.#unfinishedRun) return null;
    const chunks = await this.#http.reconnectToStream(request);
    // Aborted this early, the request was replaced by another: nobody has pressed stop.
    if (!chunks || abortSignal?.aborted) return chunks;
    return this.#cancelOnAbort(chunks, abortSignal);
  }

  /**
   * assistant-ui edits by cutting the list short and sending a new message in the old one's place. To the
   * server that looks like a tab that is behind. Only the page knows whether it ever had the old message.
   */
  #intentOf(messages: M[]) {
    const last = messages.at(-1);
    if (last?.role !== "user") return {};
    const replaced = this.#followers.get(messages.at(-2)?.id ?? START);
    return replaced && replaced !== last.id ? { intent: "edit", messageId: replaced } : { intent: "send" };
  }

  #noteFollowers(messages: M[]) {
    messages.forEach(({ id, role }, index) => {
      if (role === "user") this.#followers.set(messages[index - 1]?.id ?? START, id);
    });
  }

  /** Closing the connection leaves a resumable run going, so `stop()` must cancel it by its id. */
  #cancelOnAbort(chunks: Chunks, signal: AbortSignal | undefined): Chunks {
    const reader = chunks.getReader();
    const first = reader.read();
    const runId = first.then(({ value }) => runIdOf(value)).catch(() => undefined);
    const cancel = () => {
      this.#cancelling = runId
        .then((id) => (id ? cancelRun(this.#server, this.#threadId, id) : false))
        // If the server is out of reach, the run ends with its grace period.
        .catch(() => {})
        .then(() => reader.cancel())
        .catch(() => {})
        .finally(() => (this.#unfinishedRun = undefined));
    };
    if (signal?.aborted) cancel();
    else signal?.addEventListener("abort", cancel, { once: true });

    let unread: typeof first | undefined = first;
    return new ReadableStream({
      pull: async (controller) => {
        const { value } = await (unread ?? reader.read());
        unread = undefined;
        if (!value) return controller.close();
        if (value.type === "start") this.#unfinishedRun = runIdOf(value);
        if (["finish", "abort", "error"].includes(value.type)) this.#unfinishedRun = undefined;
        controller.enqueue(value);
      },
    });
  }
}

function runIdOf(chunk: UIMessageChunk | undefined): string | undefined {
  return chunk?.type === "start" ? (chunk.messageMetadata as { runId?: string })?.runId : undefined;
}

/** From version 7, the SDK can really remove what was taken back. Version 6 fails on that chunk. */
async function sdkQuery(): Promise<Record<string, string>> {
  const result = await asSchema(uiMessageChunkSchema).validate?.({ type: "reset-step" });
  return result?.success ? { sdk: "7" } : {};
}

function below(url: URL, ...path: string[]): URL {
  const route = new URL(url);
  route.pathname = [url.pathname.replace(/\/$/, ""), ...path.map(encodeURIComponent)].join("/");
  return route;
}

function withQuery(url: URL, query: Record<string, string>): URL {
  const result = new URL(url);
  for (const [name, value] of Object.entries(query)) result.searchParams.set(name, value);
  return result;
}
