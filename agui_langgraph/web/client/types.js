/** The shapes on the wire, as far as the client relies on them. */

/** @typedef {{ type: string, timestamp?: number, [field: string]: any }} AguiEvent */

/**
 * The events under one sequence number: one, or all those of a snapshot.
 * @typedef {{ seq: number, events: AguiEvent[] }} Delivery
 */

/**
 * @typedef {object} ContentPart Text, or an `image`, `audio`, `video` or `document`.
 * @property {string} type
 * @property {string} [text]
 * @property {{ type: string, value: string, mimeType?: string }} [source]
 * @property {Record<string, any>} [metadata]
 */

/**
 * @typedef {object} Message
 * @property {string} id
 * @property {string} role
 * @property {any} [content]
 * @property {string} [name]
 * @property {ToolCall[]} [toolCalls]
 * @property {string} [toolCallId]
 * @property {string} [error]
 * @property {string} [activityType]
 * @property {string} [subagentRunId]
 * @property {Record<string, any>} [metadata]
 */

/**
 * @typedef {object} ToolCall
 * @property {string} id
 * @property {"function"} type
 * @property {{ name: string, arguments: string }} function
 */

/**
 * @typedef {object} Interrupt
 * @property {string} id
 * @property {string} reason
 * @property {string} [message]
 * @property {string} [toolCallId]
 * @property {Record<string, any>} [responseSchema]
 * @property {Record<string, any>} [metadata]
 */

/** @typedef {{ interruptId: string, status: "resolved" | "cancelled", payload?: any }} Answer */
/** @typedef {{ message: string, done?: number, total?: number }} Progress */
/** @typedef {{ model?: string, inputTokens?: number, outputTokens?: number }} Usage */
/** @typedef {{ message: string, code?: string, retryable?: boolean }} Failure */
/** @typedef {{ threadId: string, runId: string, [field: string]: any }} RunInput */

export {};
