/** @import { AguiEvent, Message, Progress, ToolCall } from "./types.js" */
import { startsSnapshot } from "./frames.js";
import { applyPatch } from "./patch.js";
import { share } from "./share.js";

export const REMOVED = "agui.removed";
/** A router's working text, and a reply that was rewritten, go without leaving a trace. */
const SILENT_ROLLBACKS = new Set(["working", "replaced"]);

/**
 * A thread's AG-UI messages, kept up to date from events. A message is never changed: a new one
 * takes its place. The server folds events the same way, in `protocol/transcript.py`.
 */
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
  /** @type {Map<string, string>} The id of the message that made each call. */
  #callers = new Map();
  /** Whether the next snapshot opens a run, and so holds all the reasoning that there is. */
  #isOpening = false;

  /**
   * @param {AguiEvent} event
   * @returns {string | undefined} The id of the message or call that it changed.
   */
  apply(event) {
    const id = event.toolCallId ?? event.messageId;
    const message = this.messages.get(event.messageId);
    switch (event.type) {
      case "RUN_STARTED":
        this.#isOpening = startsSnapshot(event);
        break;
      case "TEXT_MESSAGE_START":
      case "REASONING_MESSAGE_START":
        this.#startMessage(event, message);
        break;
      case "TEXT_MESSAGE_CONTENT":
      case "REASONING_MESSAGE_CONTENT":
        if (typeof message?.content !== "string") break;
        this.messages.set(id, { ...message, content: message.content + event.delta });
        break;
      case "TEXT_MESSAGE_END":
      case "REASONING_MESSAGE_END":
        this.open.delete(id);
        if (message && message.role !== "activity") this.put(annotated(message, event.metadata));
        break;
      case "REASONING_ENCRYPTED_VALUE":
        return this.#attachEncrypted(event);
      case "TOOL_CALL_START":
        this.#startCall(event);
        return event.parentMessageId ?? id;
      case "TOOL_CALL_ARGS":
        this.#changeCall(id, (call) => ({
          ...call,
          function: { ...call.function, arguments: call.function.arguments + event.delta },
        }));
        break;
      case "TOOL_CALL_END":
        this.open.delete(id);
        if (event.metadata) this.#changeCall(id, (call) => annotated(call, event.metadata));
        break;
      case "TOOL_CALL_RESULT":
        this.#addResult({ ...newMessage(event, "tool"), toolCallId: id, content: event.content });
        break;
      case "ACTIVITY_SNAPSHOT":
        if (!message || event.replace !== false) this.#mount(event, message);
        return message?.toolCallId ?? id;
      case "ACTIVITY_DELTA":
        if (message?.role === "activity") this.put(patched(message, event));
        break;
      case "MESSAGES_SNAPSHOT":
        if (!event.metadata?.clearing) this.#takeSnapshot(event);
        break;
      case "CUSTOM":
        return this.#note(event);
    }
    return id;
  }

  /** @param {Message} message Goes at the end, or in the place of the one with its id. */
  put(message) {
    this.messages.set(message.id, message);
    for (const call of message.toolCalls ?? []) {
      this.calls.set(call.id, call);
      this.#callers.set(call.id, message.id);
    }
    if (message.toolCallId) this.results.set(message.toolCallId, message);
  }

  /** @param {readonly Message[]} messages Those that equal the ones held keep their identity. */
  replace(messages) {
    const shared = messages.map((message) => share(this.messages.get(message.id), message));
    for (const index of [this.messages, this.calls, this.results, this.#callers]) index.clear();
    for (const message of shared) this.put(message);
  }

  /** @type {(event: AguiEvent, known: Message | undefined) => void} */
  #startMessage(event, known) {
    const role = event.type === "TEXT_MESSAGE_START" ? (event.role ?? "assistant") : "reasoning";
    const message = known
      ? annotated(known, event.metadata)
      : { ...newMessage(event, role), ...(event.name && { name: event.name }) };
    this.put({ ...message, content: message.content ?? "" });
    this.open.add(message.id);
  }

  /** @param {AguiEvent} event */
  #startCall(event) {
    const { toolCallId: id, toolCallName: name, parentMessageId: messageId = id, metadata } = event;
    this.open.add(id);
    if (this.calls.has(id)) return this.#changeCall(id, (call) => annotated(call, metadata));
    this.progress.delete(id);
    const message = this.messages.get(messageId) ?? newMessage({ ...event, messageId }, "assistant");
    /** @type {ToolCall} */
    const call = { id, type: "function", function: { name, arguments: "" } };
    this.put({ ...message, toolCalls: [...(message.toolCalls ?? []), annotated(call, metadata)] });
  }

  /** @type {(id: string, change: (call: ToolCall) => ToolCall) => void} */
  #changeCall(id, change) {
    const message = this.messages.get(this.#callers.get(id) ?? "");
    if (!message?.toolCalls) return;
    this.put({
      ...message,
      toolCalls: message.toolCalls.map((call) => (call.id === id ? change(call) : call)),
    });
  }

  /** @param {Message} result Goes after its call, behind any results and components already there. */
  #addResult(result) {
    const messages = [...this.messages.values()];
    const caller = this.#callers.get(result.toolCallId ?? "");
    const later = caller ? messages.slice(messages.findLastIndex(({ id }) => id === caller) + 1) : [];
    const next = later.findIndex(({ role }) => role !== "tool" && role !== "activity");
    this.put(result);
    // A Map has no way to insert, so what must follow the result is moved to the end.
    for (const message of next < 0 ? [] : later.slice(next)) {
      if (message.id !== result.id && this.messages.delete(message.id))
        this.messages.set(message.id, message);
    }
  }

  /** @param {AguiEvent} event */
  #attachEncrypted({ subtype, entityId, encryptedValue }) {
    const message = this.messages.get(entityId);
    if (subtype === "tool-call") this.#changeCall(entityId, (call) => ({ ...call, encryptedValue }));
    else if (message) this.put({ ...message, encryptedValue });
    return entityId;
  }

  /** @type {(event: AguiEvent, previous: Message | undefined) => void} */
  #mount(event, previous) {
    const { activityType, content } = event;
    if (activityType !== REMOVED && event.metadata?.status !== "superseded")
      this.rollbacks.delete(event.messageId);
    if (previous?.toolCallId) this.results.delete(previous.toolCallId);
    for (const call of previous?.toolCalls ?? []) this.calls.delete(call.id);
    // What is removed keeps its agent, for the trace that a rollback leaves in its place.
    const subagentRunId =
      event.subagentRunId ?? (activityType === REMOVED ? previous?.subagentRunId : undefined);
    const message = newMessage({ ...event, subagentRunId, metadata: previous?.metadata }, "activity");
    this.put(share(previous, annotated({ ...message, activityType, content }, event.metadata)));
  }

  /** @param {AguiEvent} event */
  #note({ name, value }) {
    if (name === "agui.progress" && value.toolCallId) {
      this.progress.set(value.toolCallId, value);
      return value.toolCallId;
    }
    const isAboutMessage = name === "agui.rollback" || name === "agui.left_out";
    const message = isAboutMessage ? this.messages.get(value.messageId) : undefined;
    if (!message) return undefined;
    if (name === "agui.left_out") this.put(annotated(message, { leftOut: value.files }));
    else this.#rollBack(message, value);
    return message.id;
  }

  /** @type {(message: Message, note: { reason?: string, soft?: boolean }) => void} */
  #rollBack(message, { reason = "", soft }) {
    // Reasoning goes with its reply, and one trace does for both.
    if (message.role !== "reasoning" && !SILENT_ROLLBACKS.has(reason)) this.rollbacks.set(message.id, reason);
    if (soft) this.put(annotated(message, { status: "superseded" }));
  }

  /**
   * Takes the snapshot's messages in its order. What it does not speak for stays, after the
   * message that it followed.
   * @param {AguiEvent} event
   */
  #takeSnapshot(event) {
    const speaksFor = authorityOf(event, this.#isOpening);
    this.#isOpening = false;
    /** @type {Map<string, Message[]>} */
    const groups = new Map([["", []]]);
    for (const message of event.messages) groups.set(message.id, [message]);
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
 * @param {boolean} hasAllReasoning
 * @returns {(message: Message) => boolean}
 */
function authorityOf({ messages, metadata }, hasAllReasoning) {
  const roles = new Set(messages.map((/** @type {Message} */ { role }) => role));
  if (hasAllReasoning) roles.add("reasoning");
  const types = metadata?.["@ag-ui/client"]?.authoritativeActivityTypes;
  return ({ role, activityType }) => {
    if (role === "activity" && types !== undefined) return types?.includes(activityType) ?? true;
    return roles.has(role) || (role !== "activity" && role !== "reasoning");
  };
}

/** @type {(event: AguiEvent, role: string) => Message} */
function newMessage({ messageId, subagentRunId, metadata }, role) {
  return { id: messageId, role, ...(subagentRunId && { subagentRunId }), ...(metadata && { metadata }) };
}

/** @type {<T extends Message | ToolCall>(target: T, metadata: object | undefined) => T} */
function annotated(target, metadata) {
  return metadata ? { ...target, metadata: { ...target.metadata, ...metadata } } : target;
}

/** @type {(component: Message, event: AguiEvent) => Message} A patch that does not fit fails only its component. */
function patched(component, { patch, metadata }) {
  try {
    return annotated({ ...component, content: applyPatch(component.content, patch) }, metadata);
  } catch (error) {
    return annotated(component, { status: "failed", reason: /** @type {Error} */ (error).message });
  }
}
