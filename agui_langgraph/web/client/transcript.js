/** @import { AguiEvent, Message, Progress, ToolCall } from "./types.js" */
import { applyPatch } from "./patch.js";

export const REMOVED = "agui.removed";

/** A thread's AG-UI messages, kept up to date from events. */
export class Transcript {
  /** @type {Map<string, Message>} In order. */
  messages = new Map();
  /** @type {Map<string, ToolCall>} */
  calls = new Map();
  /** @type {Map<string, Message>} By call id. */
  results = new Map();
  /** @type {Map<string, Progress>} By call id. */
  progress = new Map();
  /** @type {Set<string>} Ids of the messages and calls that are being written. */
  open = new Set();
  /** @type {Map<string, string>} The reason for each rollback, by message id. */
  rollbacks = new Map();

  /**
   * @param {AguiEvent} event
   * @returns {string | undefined} The id of the message or call that it changed.
   */
  apply(event) {
    const id = event.toolCallId ?? event.messageId;
    const message = this.messages.get(event.messageId);
    switch (event.type) {
      case "TEXT_MESSAGE_START":
      case "REASONING_MESSAGE_START":
        this.#startMessage(event);
        break;
      case "TEXT_MESSAGE_CONTENT":
      case "REASONING_MESSAGE_CONTENT":
        if (typeof message?.content === "string") message.content += event.delta;
        break;
      case "TOOL_CALL_START":
        this.#startCall(event);
        return event.parentMessageId ?? id;
      case "TOOL_CALL_ARGS": {
        const call = this.calls.get(id);
        if (call) call.function.arguments += event.delta;
        break;
      }
      case "TEXT_MESSAGE_END":
      case "REASONING_MESSAGE_END":
      case "TOOL_CALL_END":
        this.open.delete(id);
        if (message?.role !== "activity") annotate(message, event.metadata);
        break;
      case "TOOL_CALL_RESULT":
        this.add({ ...born(event, "tool"), toolCallId: id, content: event.content });
        break;
      case "ACTIVITY_SNAPSHOT":
        if (!message || event.replace !== false) this.#mount(event, message);
        return message?.toolCallId ?? id;
      case "ACTIVITY_DELTA":
        if (message?.role === "activity") patchComponent(message, event);
        break;
      case "MESSAGES_SNAPSHOT":
        if (!event.metadata?.clearing) this.#takeSnapshot(event);
        break;
      case "CUSTOM":
        return this.#note(event);
    }
    return id;
  }

  /** @param {Message} message */
  add(message) {
    this.messages.set(message.id, message);
    for (const call of message.toolCalls ?? []) this.calls.set(call.id, call);
    if (message.toolCallId) this.results.set(message.toolCallId, message);
  }

  /** @param {Message[]} messages */
  replace(messages) {
    for (const index of [this.messages, this.calls, this.results]) index.clear();
    for (const message of messages) this.add(message);
  }

  /** The messages as a request carries them: no components, and each result after its call. */
  forRequest() {
    return [...this.messages.values()]
      .filter(({ role }) => role !== "activity" && role !== "tool")
      .flatMap((message) => [
        message,
        ...(message.toolCalls ?? []).flatMap(({ id }) => this.results.get(id) ?? []),
      ]);
  }

  /** @param {AguiEvent} event */
  #startMessage(event) {
    const role = event.type === "TEXT_MESSAGE_START" ? (event.role ?? "assistant") : "reasoning";
    const message = this.messages.get(event.messageId) ?? { ...born(event, role), name: event.name };
    message.content ??= "";
    this.add(message);
    this.open.add(message.id);
  }

  /** @param {AguiEvent} event */
  #startCall(event) {
    const { toolCallId: id, toolCallName: name, parentMessageId = id } = event;
    this.open.add(id);
    if (this.calls.has(id)) return;
    this.progress.delete(id);
    const message = this.messages.get(parentMessageId) ?? {
      ...born(event, "assistant"),
      id: parentMessageId,
    };
    (message.toolCalls ??= []).push({ id, type: "function", function: { name, arguments: "" } });
    this.add(message);
  }

  /**
   * @param {AguiEvent} event
   * @param {Message | undefined} previous
   */
  #mount(event, previous) {
    const { activityType, content } = event;
    /** @type {Message} */
    const message = { ...born(event, "activity"), activityType, content: structuredClone(content) };
    // What is removed keeps its place, for the trace that a rollback leaves there.
    if (activityType === REMOVED) message.subagentRunId ??= previous?.subagentRunId;
    else if (event.metadata?.status !== "superseded") this.rollbacks.delete(message.id);
    message.metadata = { ...previous?.metadata, ...event.metadata };
    if (previous?.toolCallId) this.results.delete(previous.toolCallId);
    for (const call of previous?.toolCalls ?? []) this.calls.delete(call.id);
    this.add(message);
  }

  /** @param {AguiEvent} event */
  #note({ name, value }) {
    if (name === "agui.progress" && value.toolCallId) {
      this.progress.set(value.toolCallId, value);
      return value.toolCallId;
    }
    const message = name === "agui.rollback" ? this.messages.get(value.messageId) : undefined;
    if (!message) return undefined;
    // Reasoning goes with its reply, and one trace does for both.
    if (message.role !== "reasoning") this.rollbacks.set(message.id, value.reason ?? "");
    if (value.soft) annotate(message, { status: "superseded" });
    return message.id;
  }

  /**
   * Takes the snapshot's messages in its order. What it does not speak for stays, after the
   * message that it followed.
   * @param {AguiEvent} event
   */
  #takeSnapshot(event) {
    /** @type {Message[]} */
    const incoming = structuredClone(event.messages);
    const speaksFor = authorityOf(event);
    /** @type {Map<string, Message[]>} */
    const groups = new Map([["", []]]);
    for (const message of incoming) groups.set(message.id, [message]);
    let anchor = "";
    for (const message of this.messages.values()) {
      const isTrace = message.activityType === REMOVED && this.rollbacks.has(message.id);
      if (groups.has(message.id)) anchor = message.id;
      else if (isTrace || !speaksFor(message)) groups.get(anchor)?.push(message);
    }
    this.replace([...groups.values()].flat());
  }
}

/**
 * AG-UI's rule for which of the messages that a snapshot leaves out are gone.
 * @param {AguiEvent} snapshot
 * @returns {(message: Message) => boolean}
 */
function authorityOf({ messages, metadata }) {
  const roles = new Set(messages.map((/** @type {Message} */ { role }) => role));
  const types = metadata?.["@ag-ui/client"]?.authoritativeActivityTypes;
  return ({ role, activityType }) => {
    if (role === "activity" && types !== undefined) return types?.includes(activityType) ?? true;
    return roles.has(role) || (role !== "activity" && role !== "reasoning");
  };
}

/** @type {(event: AguiEvent, role: string) => Message} */
function born({ messageId, subagentRunId, metadata }, role) {
  return { id: messageId, role, subagentRunId, metadata };
}

/** @type {(message: Message | undefined, metadata: object | undefined) => void} */
function annotate(message, metadata) {
  if (message && metadata) message.metadata = { ...message.metadata, ...metadata };
}

/** @type {(message: Message, event: AguiEvent) => void} */
function patchComponent(message, { patch, metadata }) {
  try {
    message.content = applyPatch(message.content, patch);
    annotate(message, metadata);
  } catch (error) {
    annotate(message, { status: "failed", reason: /** @type {Error} */ (error).message });
  }
}
