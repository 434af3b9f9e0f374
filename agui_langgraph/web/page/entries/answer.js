/** @import { Entry } from "../../client/types.js" */
/** @import { Page } from "../page.js" */
import { el } from "../dom.js";
import { asText, isRecord } from "../format.js";
import { detailsOf, wordingOf } from "../interrupts/questions.js";

/** The activity in which the server keeps the user's answer to an interrupt or a component. */
export const ANSWER = "agui.answer";

/** @type {(entry: Entry, page: Page) => import("../turn.js").EntryView} */
export function answerView({ id, message }, { client }) {
  const { interrupt, status, payload, componentId, actionId } = message.content;
  let [question, answer] = ["", ""];
  if (!interrupt) {
    const props = client.entry(componentId)?.message.content;
    answer = props?.fields
      ? `Submitted “${asText(props.title || actionId)}”`
      : asText(props?.label || actionId);
  } else if (interrupt.reason === "tool_call") {
    question = `Allow ${client.entry(interrupt.toolCallId)?.call?.function.name ?? "this tool call"}?`;
    answer = describeDecision(payload);
  } else if (interrupt.metadata?.action) {
    [question, answer] = [interrupt.metadata.action.name, describeDecision(payload)];
  } else {
    question = wordingOf(interrupt) || detailsOf(interrupt);
    answer = interrupt.reason === "breakpoint" ? "Continued" : describeValue(payload);
  }
  const answered = el("p", "answered", status === "cancelled" ? "Dismissed" : answer);
  const properties = { className: "exchange", role: "group", ariaLabel: "Your answer" };
  const element = el("div", properties, el("p", "asked", question), answered);
  element.dataset.id = id;
  return {
    element,
    update() {
      // A graph may store the answer as the user's next message, and once is enough.
      const { messages } = client.thread;
      const next = messages[messages.findLastIndex((each) => each.id === id) + 1];
      answered.hidden = next?.role === "user" && next.content === payload;
    },
  };
}

/** @param {any} decision */
function describeDecision(decision) {
  if (decision === true || decision?.approved)
    return decision.editedArgs ? "Approved, with changes" : "Approved";
  if (decision === false || decision?.approved === false)
    return ["Rejected", decision.reason].filter(Boolean).join(": ");
  return decision?.type === "respond" ? `Responded: ${decision.message}` : describeValue(decision);
}

/** @type {(value: unknown) => string} */
function describeValue(value) {
  /** @param {unknown} item */
  const inWords = (item) => (item === true ? "Yes" : item === false ? "No" : asText(item));
  if (!isRecord(value)) return inWords(value);
  return Object.entries(value)
    .map(([name, item]) => `${name}: ${inWords(item)}`)
    .join("\n");
}
