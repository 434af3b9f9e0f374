/** @import { Answer, Interrupt } from "../client/types.js" */
/** @import { Page } from "./page.js" */
import { ViewCache, button, byId, el, setChildren } from "./dom.js";
import { Fields, jsonProblem } from "./fields.js";
import { asText, indented } from "./format.js";
import { formFor } from "./schema-fields.js";

/** @typedef {(label: string, payload?: unknown) => void} Reply */

/** A card for each pending interrupt. The run goes on once all are answered. */
export class Interrupts {
  /** @type {HTMLElement} */
  #element = byId("interrupts");
  #page;
  /** @type {ViewCache<HTMLFormElement>} */
  #cards = new ViewCache();
  /** @type {Map<string, Answer>} */
  #answers = new Map();

  /** @param {Page} page */
  constructor(page) {
    this.#page = page;
  }

  update() {
    const { interrupts, status } = this.#page.client.thread;
    // Hidden and not removed: if an answer is refused, what was typed is still there.
    this.#element.hidden = status === "running" || !interrupts.length;
    const cards = interrupts.map((each) => this.#cards.get(JSON.stringify(each), () => this.#card(each)));
    setChildren(this.#element, cards);
    this.#cards.sweep();
  }

  /** @param {Interrupt} interrupt */
  #card(interrupt) {
    const chosen = el("p", { className: "chosen", role: "status" });
    /** @type {(label: string, answer: Omit<Answer, "interruptId">) => void} */
    const record = (label, answer) => {
      chosen.textContent = `${label}. The run goes on when all are answered.`;
      this.#answers.set(interrupt.id, { interruptId: interrupt.id, ...answer });
      this.#resumeIfComplete();
    };
    /** @type {Reply} */
    const reply = (label, payload) => record(label, { status: "resolved", payload });
    const dismiss = button("Dismiss", () => record("Dismissed", { status: "cancelled" }), "quiet");
    const call = this.#page.client.thread.transcript.calls.get(interrupt.toolCallId ?? "");
    const { title, body, actions, submit } =
      interrupt.reason === "tool_call"
        ? approval(interrupt, call?.function, reply)
        : question(interrupt, reply);
    const card = el("form", { className: "panel interrupt", ariaLabel: title }, el("h3", {}, title), ...body);
    card.append(el("div", "actions", ...actions, dismiss), chosen);
    card.onsubmit = (event) => {
      event.preventDefault();
      submit();
    };
    return card;
  }

  #resumeIfComplete() {
    const { client } = this.#page;
    const answers = client.thread.interrupts.flatMap(({ id }) => this.#answers.get(id) ?? []);
    if (answers.length < client.thread.interrupts.length) return;
    this.#answers.clear();
    for (const note of this.#element.querySelectorAll(".chosen")) note.textContent = "";
    byId("message").focus();
    void this.#page.attempt(client.resume(answers));
  }
}

/** @typedef {{ title: string, body: Node[], actions: Node[], submit: () => void }} Card */

/** @type {(interrupt: Interrupt, call: { name: string, arguments: string } | undefined, reply: Reply) => Card} */
function approval({ message, metadata }, call, reply) {
  /** @param {...string} decisions */
  const allows = (...decisions) =>
    decisions.some((each) => (metadata?.decisions ?? ["approve", "reject"]).includes(each));
  const original = indented(call?.arguments ?? "");
  const args = el("textarea", {
    className: "code",
    value: original,
    ariaLabel: "Arguments",
    readOnly: !allows("edit"),
    hidden: !call,
  });
  args.oninput = () => args.setCustomValidity(jsonProblem(args.value));
  const hint = allows("respond") ? "Your own result, or a reason to reject" : "Reason, if you reject";
  const note = el("input", { placeholder: hint, ariaLabel: hint, hidden: !allows("reject", "respond") });
  // Enter in a form presses its first button, and that must not approve.
  note.onkeydown = (event) => {
    if (event.key === "Enter") event.preventDefault();
  };
  // The middleware's own wording goes on to repeat the call.
  const ask = message?.split(`\n\nTool: ${call?.name}\nArgs: `)[0] ?? "";
  return {
    title: `Allow ${call?.name ?? "this tool call"}?`,
    body: [el("p", "ask", ask), args, note],
    actions: [
      allows("approve", "edit") && el("button", "primary", "Approve"),
      allows("reject") &&
        button("Reject", () => reply("Rejected", { approved: false, reason: note.value || undefined })),
      allows("respond") &&
        button("Respond", () => reply("Responded", { type: "respond", message: note.value })),
    ].filter((action) => action !== false),
    submit() {
      const edited = args.value !== original || !allows("approve");
      reply("Approved", { approved: true, editedArgs: edited ? JSON.parse(args.value || "{}") : undefined });
    },
  };
}

/** @type {(interrupt: Interrupt, reply: Reply) => Card} */
function question({ reason, message, responseSchema, metadata }, reply) {
  const raw = metadata?.langgraph?.raw;
  /** @type {Node[]} */
  const body = [el("p", "ask", message ?? "")];
  if (reason === "breakpoint") {
    return {
      title: "Paused",
      body,
      actions: [el("button", "primary", "Continue")],
      submit: () => reply("Continued"),
    };
  }
  if (raw != null && raw !== message) {
    body.push(
      el("details", { open: !message }, el("summary", {}, "Details"), el("pre", {}, indented(asText(raw)))),
    );
  }
  const form = responseSchema ? formFor(responseSchema) : FREE_FORM;
  const fields = new Fields();
  fields.update(form.fields);
  return {
    title: "Your answer is needed",
    body: [...body, fields.element],
    actions: [el("button", "primary", "Answer")],
    submit: () => reply("Answered", form.answer(fields.values)),
  };
}

/** @type {ReturnType<typeof formFor>} With no schema, a graph may expect text, a truth or an object. */
const FREE_FORM = {
  fields: [{ name: "text", label: "Answer, as text or JSON", type: "textarea", required: true }],
  answer: ({ text }) => (jsonProblem(String(text)) ? text : JSON.parse(String(text))),
};
