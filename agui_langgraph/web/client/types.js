/** The shapes on the wire, and those of the snapshot that `client.thread` gives. */

/** @typedef {{ type: string, timestamp?: number, [field: string]: any }} AguiEvent */

/**
 * The events under one sequence number: one, or all those of a snapshot.
 * @typedef {{ seq: number, events: AguiEvent[] }} Delivery
 */

/** @typedef {{ threadId: string, runId: string, [field: string]: any }} RunInput */

/**
 * @typedef {object} ContentPart Text, or an `image`, `audio`, `video` or `document`.
 * @property {string} type
 * @property {string} [text]
 * @property {{ type: string, value: string, mimeType?: string }} [source]
 * @property {Record<string, any>} [metadata]
 */

/**
 * @typedef {Readonly<{
 *   id: string,
 *   role: string,
 *   content?: any,
 *   name?: string,
 *   toolCalls?: readonly ToolCall[],
 *   toolCallId?: string,
 *   error?: string,
 *   activityType?: string,
 *   encryptedValue?: string,
 *   subagentRunId?: string,
 *   metadata?: Record<string, any>,
 * }>} Message An AG-UI message. `content` is text or parts, or the props of a component (role `activity`).
 */

/**
 * @typedef {Readonly<{
 *   id: string,
 *   type: "function",
 *   function: Readonly<{ name: string, arguments: string }>,
 *   encryptedValue?: string,
 *   metadata?: Record<string, any>,
 * }>} ToolCall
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
/** @typedef {{ type: string } & Partial<Failure>} Outcome How a turn ended. */
/** @typedef {{ id: string, updatedAt?: string }} Branch */
/** @typedef {{ messageId: string, index: number, branches: string[] }} Fork The versions of a turn, and the one shown. */

/**
 * @typedef {object} History What `GET /threads/{id}` answers.
 * @property {Message[]} messages
 * @property {any} state
 * @property {Interrupt[]} interrupts
 * @property {string[]} [pendingToolCallIds]
 * @property {{ runId: string } | null} [activeRun]
 * @property {Outcome} [outcome]
 * @property {string | null} [next]
 * @property {string} [branch]
 * @property {Branch[]} [branches]
 * @property {Fork[]} [forks]
 */

/**
 * @typedef {object} ThreadSummary
 * @property {string} threadId
 * @property {string} title
 * @property {string} createdAt
 * @property {string} updatedAt
 * @property {"running" | "waiting" | "failed" | "idle"} status
 */

/** @typedef {{ threads: ThreadSummary[], next?: string | null }} ThreadPage */

/**
 * @typedef {"idle" | "loading" | "running" | "stopping" | "waiting" | "stopped" | "failed" | "interrupted" | "unavailable"} Status
 */

/**
 * @typedef {object} ThreadFields
 * @property {Status} status
 * @property {boolean} running Whether the status is `running` or `stopping`.
 * @property {boolean} connected False from a cut until the stream is back.
 * @property {Failure | undefined} failure Why the status is `failed`, `interrupted` or `unavailable`.
 * @property {boolean} canRetry Whether `retry()` has a turn to go on with.
 * @property {readonly Message[]} messages In order, components included.
 * @property {ReadonlyMap<string, readonly Message[]>} agents Every agent's messages, by `agentId`.
 * @property {readonly Turn[]} turns The messages as turns, rows and a lane for each agent.
 * @property {Message | undefined} lastUserMessage
 * @property {readonly Message[]} queued User messages that wait for the run under way to end.
 * @property {any} state The shared and read-only keys of the graph's state.
 * @property {readonly Interrupt[]} interrupts
 * @property {readonly string[]} pendingToolCallIds Calls to front-end tools that wait for a result.
 * @property {readonly Step[]} steps The nodes that are running.
 * @property {boolean} hasEarlier Whether `loadEarlier()` has more turns to read.
 * @property {string | undefined} branch
 * @property {readonly Branch[]} branches Empty unless the thread has several.
 */

/** @typedef {Readonly<ThreadFields>} Thread Never changes. The next snapshot shares all that stayed the same. */

/** @typedef {Readonly<{ name: string, subagentRunId?: string, path: readonly string[] }>} Step `path` names the subagents that it is in. */

/**
 * A user's message and all that answers it.
 * @typedef {Readonly<{
 *   id: string,
 *   user?: Message,
 *   rows: readonly Row[],
 *   usage: readonly Usage[],
 *   fork?: Fork,
 *   outcome?: Outcome,
 * }>} Turn
 */

/** @typedef {Readonly<{ lanes: readonly Lane[] }>} Row Several lanes if agents worked at once. */

/**
 * One agent's part of a row. `key` is unique in the row, and `phase` is what the agent says that it is doing.
 * @typedef {Readonly<{ key: string, agentId: string, working: boolean, phase?: string, entries: readonly Entry[] }>} Lane
 */

/**
 * One thing to draw. For a `tool`, `id` is the call's and `rows` are the agents that worked inside it.
 * `children` are a text's tool calls, or the components of a call or of a component. `reason` is a rollback's.
 * @typedef {Readonly<{
 *   kind: "text" | "reasoning" | "tool" | "component" | "rollback",
 *   id: string,
 *   message: Message,
 *   streaming: boolean,
 *   reason?: string,
 *   call?: ToolCall,
 *   result?: Message,
 *   progress?: Progress,
 *   rows: readonly Row[],
 *   children: readonly Entry[],
 * }>} Entry
 */

/**
 * @typedef {object} Changes
 * @property {Set<string>} ids The messages and tool calls that changed.
 * @property {boolean} layout Whether entries may have come, gone or moved. Deltas leave it alone.
 * @property {boolean} all Whether anything at all may have changed.
 */

export {};
