/** Reading the parts of the AI SDK's messages. */
import type { UIMessage } from "ai";

type Part = UIMessage["parts"][number];

export interface Origin {
  /** The server's id of the message that holds the part. */
  messageId?: string;
  agentId?: string;
  /** The tool call in which the part's agent works, if it is a nested one. */
  parentToolCallId?: string;
}

/** Which agent made a part. It also takes the parts that assistant-ui makes of the SDK's. */
export function originOf(part: object): Origin {
  const { providerMetadata, callProviderMetadata } = part as Record<string, { agui?: Origin } | undefined>;
  return (callProviderMetadata ?? providerMetadata)?.agui ?? {};
}

/**
 * The messages without what the graph took back, rewrote or unmounted. The SDK cannot remove a part of
 * an earlier response, so the server adds a part that says so. A message that loses nothing is kept as
 * the same object.
 */
export function shownMessages<M extends UIMessage>(messages: M[]): M[] {
  const later = new LaterChanges();
  // Backwards, because a change applies only to what came before it.
  return messages
    .toReversed()
    .map((message) => {
      const parts = message.parts
        .toReversed()
        .flatMap((part) => later.apply(part, message.id))
        .reverse();
      const isSame = parts.length === message.parts.length && parts.every((p, i) => p === message.parts[i]);
      return isSame ? message : { ...message, parts };
    })
    .reverse();
}

interface Change {
  messageId: string;
  soft?: boolean;
  text?: string;
  status?: string;
}

class LaterChanges {
  #takenBack = new Set<string>();
  /** For each rewritten reply, its new text until that is placed, and the message that brought the news. */
  #rewritten = new Map<string, { text: string | undefined; broughtBy: string }>();
  #components = new Set<string | undefined>();

  /** What is left of a part, given the parts that follow it. */
  apply(part: Part, holder: string): Part[] {
    if ("data" in part) return this.#note(part.type, part.id, part.data as Change, holder) ? [part] : [];
    const { messageId = "" } = originOf(part);
    if (this.#takenBack.has(messageId)) return [];
    const rewrite = part.type === "text" && this.#rewritten.get(messageId);
    if (!rewrite) return [part];
    // Within one message, the new text has already followed as a part of its own.
    const text = rewrite.broughtBy === holder ? undefined : rewrite.text;
    rewrite.text = undefined;
    return text ? [{ ...part, text }] : [];
  }

  /** Says whether the data part is itself still to be shown. */
  #note(type: string, id: string | undefined, data: Change, holder: string): boolean {
    if (id && this.#takenBack.has(id)) return false;
    if (type === "data-rollback" && !data.soft) this.#takenBack.add(data.messageId);
    if (type === "data-replace" && data.text !== undefined && !this.#rewritten.has(data.messageId)) {
      this.#rewritten.set(data.messageId, { text: data.text, broughtBy: holder });
    }
    if (type !== "data-component") return true;
    // A later turn that changes a component repeats its id.
    const isNewest = !this.#components.has(id);
    this.#components.add(id);
    return isNewest && data.status !== "removed";
  }
}
