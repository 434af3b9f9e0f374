/** What to ask the user for each kind of interrupt, and the answer that each button gives. */
/** @import { Interrupt, ToolCall } from "../../client/types.js" */
/** @import { Field } from "../forms/fields.js" */
import { parseJson, stringifyJson } from "../../client/index.js";
import { el } from "../dom.js";
import { asText, indented, isRecord } from "../format.js";
import { toJson } from "../forms/controls.js";
import { fieldFor, fieldsFor } from "../forms/schema.js";

/**
 * @typedef {object} Choice A button.
 * @property {string} label
 * @property {string} done What the card says once it is chosen.
 * @property {string} [style]
 * @property {string[]} [reads] The fields that it needs. By default, all.
 * @property {(values: Record<string, any>) => unknown} [payload] Without this, it cancels the interrupt.
 *   It may throw an error about the `wholeAnswerField`.
 */

/**
 * @typedef {object} Question
 * @property {string} title
 * @property {Node[]} body
 * @property {Field[]} fields
 * @property {Choice[]} choices
 * @property {string} [wholeAnswerField] The field that holds all that the server checks.
 * @property {boolean} [isDecision]
 */

/** Such as "Go on? (yes/no)" or "Go on? [Y/n]". */
const SPELLED_YES_NO = /[([]\s*(y|yes)\s*(?:\/|or)\s*(n|no)\s*[)\]]/i;

/** @type {(interrupt: Interrupt, call: ToolCall | undefined) => Question} */
export function questionFor(interrupt, call) {
  if (interrupt.reason === "tool_call") return approval(interrupt, call?.function);
  const action = interrupt.metadata?.action;
  if (action) {
    const proposal = { name: action.name, arguments: stringifyJson(action.args) };
    const hasArguments = Object.keys(action.args).length > 0 || interrupt.metadata?.decisions.includes("edit");
    return { ...approval(interrupt, hasArguments ? proposal : undefined), title: action.name };
  }
  const wording = wordingOf(interrupt);
  /** @type {Node[]} */
  const body = [el("p", "ask", wording)];
  if (interrupt.reason === "breakpoint") {
    const proceed = { label: "Continue", done: "Continued", style: "primary", payload: () => undefined };
    return { title: "Paused", body, fields: [], choices: [proceed] };
  }
  const details = detailsOf(interrupt);
  if (details) body.push(el("details", { open: true }, el("summary", {}, "Details"), el("pre", {}, details)));
  const form = interrupt.responseSchema ? schemaForm(interrupt.responseSchema) : freeForm(wording);
  return { title: "Your answer is needed", body, ...form };
}

/** @param {Interrupt} interrupt The question in words, if the graph gave any. */
export function wordingOf({ message, metadata }) {
  const raw = metadata?.langgraph?.raw;
  return [message, raw?.question, raw?.prompt].find((each) => typeof each === "string") ?? "";
}

/** @param {Interrupt} interrupt Whatever else the graph passed to `interrupt()`. */
export function detailsOf(interrupt) {
  const raw = interrupt.metadata?.langgraph?.raw;
  const wording = wordingOf(interrupt);
  if (!isRecord(raw)) return raw === wording ? "" : indented(asText(raw));
  const rest = Object.entries(raw).filter(
    ([key, value]) => value !== wording && !/^response_?schema$/i.test(key),
  );
  return rest.length ? indented(asText(Object.fromEntries(rest))) : "";
}

/** @type {(interrupt: Interrupt, call: ToolCall["function"] | undefined) => Question} */
function approval({ message, metadata }, call) {
  /** @param {...string} decisions */
  const allows = (...decisions) =>
    decisions.some((each) => (metadata?.decisions ?? ["approve", "reject"]).includes(each));
  const proposed = argumentsOf(call);
  /** @type {Field[]} */
  const fields = [];
  if (call)
    fields.push({
      name: "args",
      label: "Arguments",
      type: "json",
      value: proposed,
      required: true,
      readOnly: !allows("edit"),
    });
  if (allows("reject", "respond")) {
    fields.push({
      name: "note",
      label: allows("respond") ? "Your own result, or a reason to reject" : "Reason, if you reject",
    });
  }
  /** @type {Choice[]} */
  const choices = [];
  if (allows("approve", "edit")) {
    /** @type {Choice["payload"]} */
    const payload = ({ args }) => {
      const isEdit = !allows("approve") || asText(args) !== asText(proposed);
      return { approved: true, editedArgs: isEdit ? args : undefined };
    };
    choices.push({ label: "Approve", done: "Approved", style: "primary", payload });
  }
  if (allows("reject")) {
    choices.push({
      label: "Reject",
      done: "Rejected",
      reads: ["note"],
      payload: ({ note }) => ({ approved: false, reason: note }),
    });
  }
  if (allows("respond")) {
    choices.push({
      label: "Respond",
      done: "Responded",
      reads: ["note"],
      payload: ({ note = "" }) => ({ type: "respond", message: note }),
    });
  }
  // The middleware's own wording goes on to repeat the call.
  const body = [el("p", "ask", message?.split(`\n\nTool: ${call?.name}\nArgs: `)[0] ?? "")];
  return {
    title: `Allow ${call?.name ?? "this tool call"}?`,
    body,
    fields,
    choices,
    wholeAnswerField: "args",
    isDecision: true,
  };
}

/** @param {ToolCall["function"] | undefined} call */
function argumentsOf(call) {
  try {
    return call && parseJson(call.arguments || "{}");
  } catch {
    // The model wrote something other than JSON, and the user should see just that.
    return call?.arguments;
  }
}

/** @typedef {Pick<Question, "fields" | "choices" | "wholeAnswerField">} Form */

/** @type {(schema: Record<string, any>) => Form} */
function schemaForm(schema) {
  const properties = fieldsFor(schema);
  const fields = properties.length
    ? properties
    : [{ ...fieldFor("answer", schema, schema, true), label: "Answer" }];
  /** @param {Record<string, unknown>} values */
  const payload = (values) => (properties.length ? values : values.answer);
  const wholeAnswerField = properties.length ? undefined : "answer";
  // A question is one of yes or no if that is all it asks, but for optional remarks.
  const [truth, ...moreTruths] = fields.filter(
    ({ type, options }) => type === "checkbox" || asText(options) === "[true,false]",
  );
  const others = fields.filter((field) => field !== truth);
  const areRemarks = others.every(({ type, required }) => type === "text" && !required);
  if (!truth || moreTruths.length || !areRemarks || (others.length && !truth.required)) {
    return {
      fields,
      wholeAnswerField,
      choices: [{ label: "Answer", done: "Answered", style: "primary", payload }],
    };
  }
  return {
    fields: others,
    choices: yesAndNo((isYes, values) => payload({ ...values, [truth.name]: isYes })),
  };
}

/** @type {(wording: string) => Form} With no schema, only the user knows whether "1.10" is text or a number. */
function freeForm(wording) {
  const spelled = SPELLED_YES_NO.exec(wording);
  const shortcuts = spelled ? yesAndNo((isYes) => spelled[isYes ? 1 : 2].toLowerCase()) : [];
  /** @type {Field[]} */
  const fields = [
    { name: "text", label: "Answer", type: "textarea", required: true },
    { name: "asJson", label: 'Send as JSON, such as true, 42 or {"key": "value"}', type: "checkbox" },
  ];
  /** @type {Choice["payload"]} */
  const payload = ({ text, asJson }) => (asJson ? toJson(text) : text);
  const answer = { label: "Answer", done: "Answered", style: spelled ? "" : "primary", payload };
  return {
    fields,
    wholeAnswerField: "text",
    choices: [...shortcuts.map((choice) => ({ ...choice, reads: [] })), answer],
  };
}

/** @type {(payload: (isYes: boolean, values: Record<string, unknown>) => unknown) => Choice[]} */
const yesAndNo = (payload) => [
  { label: "Yes", done: "Yes", style: "primary", payload: (values) => payload(true, values) },
  { label: "No", done: "No", payload: (values) => payload(false, values) },
];
