/**
 * CopilotKit's A2UI middleware draws a surface from a tool's result, in the Node runtime, so the server
 * never stores the surface itself. A restored page gets each one drawn again from that result.
 */
import type { AguiEvent, Message } from "../../agui_langgraph/web/client/types.js";

export function withSurfaces(messages: Message[]): Message[] {
  return messages.flatMap((message) => [message, ...(message.role === "tool" ? surfacesOf(message) : [])]);
}

export function surfaceEvents(event: AguiEvent): AguiEvent[] {
  if (event.type !== "TOOL_CALL_RESULT") return [];
  return surfacesOf({ toolCallId: event.toolCallId, content: event.content }).map(
    ({ id, activityType, content }) => ({ type: "ACTIVITY_SNAPSHOT", messageId: id, activityType, content }),
  );
}

function surfacesOf({ toolCallId, content }: Pick<Message, "toolCallId" | "content">): Message[] {
  const operations = operationsIn(content);
  if (!Array.isArray(operations)) return [];
  const id = `a2ui-surface-${toolCallId}`;
  return [{ id, role: "activity", activityType: "a2ui-surface", content: { a2ui_operations: operations } }];
}

function operationsIn(result: unknown): unknown {
  if (typeof result !== "string" || !result.includes("a2ui_operations")) return undefined;
  try {
    return JSON.parse(result).a2ui_operations;
  } catch {
    return undefined; // prose that only mentions the key
  }
}
