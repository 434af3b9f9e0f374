/** What goes into the request for a run. */
/** @import { Answer, Message, RunInput } from "./types.js" */
/** @import { ThreadModel } from "./thread.js" */
import { share } from "./share.js";

/**
 * @typedef {object} Action What the user asks for.
 * @property {"send" | "edit" | "regenerate" | "retry"} intent
 * @property {Message[]} [messages] Those that the server must be told of: the new ones, or the one to run again from.
 * @property {Answer[]} [resume]
 * @property {Record<string, any>} [state] Values for some or all keys.
 * @property {Record<string, any>} [forwardedProps]
 */

/**
 * A server that keeps the thread gets only what is new. One with no checkpointer gets all of it.
 *
 * @param {Action} action
 * @param {ThreadModel} thread With the action's messages in it or, if they are queued, still to come.
 * @param {RunInput} base The ids, and what goes with every run.
 * @returns {RunInput}
 */
export function requestFor({ intent, messages = [], resume, state, forwardedProps }, thread, base) {
  const held = thread.standing.state ?? {};
  const edits = Object.entries(state ?? {}).filter(([key, value]) => share(held[key], value) !== held[key]);
  const queued = messages.filter(({ id }) => !thread.transcript.messages.has(id));
  return {
    ...base,
    messages: thread.isStored ? messages : [...wholeTranscript(thread), ...queued],
    state: thread.isStored ? { ...Object.fromEntries(edits), _agui: held._agui } : { ...held, ...state },
    ...(resume?.length && { resume }),
    forwardedProps: { ...base.forwardedProps, ...forwardedProps, intent },
  };
}

/**
 * The action that goes on with a turn from its last checkpoint. It repeats the answers that the
 * run was given, in case it broke off before it used them.
 *
 * @param {Action | undefined} broken What began the run, if that was this client.
 * @returns {Action}
 */
export function retryOf(broken) {
  return { ...broken, intent: "retry", state: undefined };
}

/** Not `crypto.randomUUID`, which a page served over plain HTTP to another machine lacks. */
export function newId() {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** @param {ThreadModel} thread Without components, and with each result after its call. */
function wholeTranscript({ messages, transcript }) {
  return messages
    .filter(({ role }) => role !== "activity" && role !== "tool")
    .flatMap((message) => [
      message,
      ...(message.toolCalls ?? []).flatMap(({ id }) => transcript.results.get(id) ?? []),
    ]);
}
