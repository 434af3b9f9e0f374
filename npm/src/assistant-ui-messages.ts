/** A stored thread as assistant-ui's messages, with each nested agent inside the tool call that ran it. */
import { type ThreadMessage, type ThreadMessageLike, fromThreadMessageLike } from "@assistant-ui/react";
import { fromAgUiMessages } from "@assistant-ui/react-ag-ui";
import type { Message } from "../../agui_langgraph/web/client/types.js";
import type { StoredThread } from "./stored-thread.js";

const COMPLETE = { type: "complete", reason: "unknown" } as const;

/** The messages by the id of the tool call in which their agent ran. The top level is under `undefined`. */
export function groupByParentCall(messages: Message[]): Map<string | undefined, Message[]> {
  // Only an agent's own replies name that call. Its results and components name just its run.
  const callOfRun = new Map<string | undefined, string>();
  for (const { subagentRunId, metadata } of messages) {
    if (subagentRunId && metadata?.parentToolCallId) callOfRun.set(subagentRunId, metadata.parentToolCallId);
  }
  const groups = new Map<string | undefined, Message[]>();
  for (const message of messages) {
    const callId = callOfRun.get(message.subagentRunId);
    const group = groups.get(callId) ?? [];
    group.push(message);
    groups.set(callId, group);
  }
  return groups;
}

export function toThreadMessages(thread: StoredThread): ThreadMessageLike[] {
  const byParentCall = groupByParentCall(thread.messages);
  const convert = (messages: Message[]): ThreadMessageLike[] =>
    fromAgUiMessages(messages).map((message) => {
      if (typeof message.content === "string") return message;
      const content = message.content.map((part) => {
        const nested = part.type === "tool-call" && part.toolCallId && byParentCall.get(part.toolCallId);
        return nested ? { ...part, messages: [asOneReply(nested, convert(nested))] } : part;
      });
      return { ...message, content };
    });
  return convert(withWhatIsAwaited(byParentCall.get(undefined) ?? [], thread));
}

/** While it streams, all that a nested agent says is one message that carries the agent's name. */
function asOneReply([first]: Message[], replies: ThreadMessageLike[]): ThreadMessage {
  const content = replies.flatMap((reply) => (typeof reply.content === "string" ? [] : reply.content));
  const metadata = { custom: { agui: { name: first.metadata?.agentId } } };
  return fromThreadMessageLike({ role: "assistant", content, metadata }, first.id, COMPLETE);
}

/** assistant-ui looks for pending interrupts and calls on an assistant message of the last turn. */
function withWhatIsAwaited(messages: Message[], { interrupts, pendingToolCallIds }: StoredThread): Message[] {
  if (!interrupts.length && !pendingToolCallIds) return messages;
  const custom = { agui: { interrupts, pendingToolCallIds } };
  const last = messages.findLast(({ role }) => role === "assistant" || role === "user");
  if (last?.role !== "assistant") {
    return [...messages, { id: `waiting-${last?.id}`, role: "assistant", content: "", metadata: { custom } }];
  }
  return messages.map((each) => (each === last ? { ...each, metadata: { ...each.metadata, custom } } : each));
}
