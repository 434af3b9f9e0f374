/** @import { Answer, Interrupt } from "../../client/types.js" */
/** @import { Page, Refusal } from "../page.js" */
/** @import { Choice, Question } from "./questions.js" */
import { stringifyJson } from "../../client/index.js";
import { ViewCache, button, byId, el, setChildren, setText } from "../dom.js";
import { messageOf } from "../format.js";
import { Fields } from "../forms/fields.js";
import { Memory } from "../memory.js";
import { questionFor } from "./questions.js";

/** A card for each pending interrupt. The run goes on once all are answered. */
export class Interrupts {
  /** @type {HTMLElement} */
  #element = byId("interrupts");
  #page;
  /** @type {ViewCache<Card>} */
  #cache = new ViewCache();
  /** @type {Card[]} */
  #cards = [];

  /** @param {Page} page */
  constructor(page) {
    this.#page = page;
  }

  update() {
    const { interrupts, running } = this.#page.client.thread;
    // Hidden and not removed: if an answer is refused, what was typed is still there.
    this.#element.hidden = running || !interrupts.length;
    if (running) return;
    this.#cards = interrupts.map((each) => this.#cache.get(stringifyJson(each), () => this.#card(each)));
    this.#cache.sweep();
    setChildren(
      this.#element,
      this.#cards.map(({ element }) => element),
    );
  }

  /** @param {Interrupt} interrupt */
  #card(interrupt) {
    const { client } = this.#page;
    const question = questionFor(interrupt, client.entry(interrupt.toolCallId ?? "")?.call);
    const draft = new Memory(client.threadId, "interrupt", interrupt.id);
    return new Card(interrupt.id, question, draft, () => this.#resumeIfComplete());
  }

  async #resumeIfComplete() {
    const cards = this.#cards;
    const open = cards.find(({ choice }) => !choice);
    if (open) return open.element.focus();
    // Read now, and not when each button was pressed: a field may have changed since.
    const answers = cards.flatMap((card) => card.answer() ?? []);
    if (answers.length < cards.length) return;
    this.#element.hidden = true;
    byId("message").focus();
    // The next interrupt of the same node has the same id, and must not get this one's answer.
    const answered = this.#cache;
    this.#cache = new ViewCache();
    for (const { fields } of cards) fields.forgetDrafts();
    const askAgain = () => {
      this.#cache = answered;
      this.update();
    };
    /** @param {Refusal} refusal */
    const explain = (refusal) => {
      askAgain();
      const card = cards.length === 1 ? cards[0] : cards.find(({ id }) => refusal.message.includes(id));
      return card?.explain(refusal) ?? false;
    };
    if (!(await this.#page.run((options) => this.#page.client.resume(answers, options), explain))) askAgain();
  }
}

/** @type {Choice} */
const DISMISS = { label: "Dismiss", done: "Dismissed", reads: [], style: "quiet" };

class Card {
  /** @type {Choice | undefined} */
  choice;
  #note = el("p", { className: "chosen", role: "status" });
  /** @type {Map<Choice, HTMLButtonElement>} */
  #buttons = new Map();
  #question;

  /**
   * @param {string} id
   * @param {Question} question
   * @param {Memory} draft
   * @param {() => void} onChoice
   */
  constructor(id, question, draft, onChoice) {
    const { title, body, fields, choices } = question;
    this.id = id;
    this.#question = question;
    this.fields = new Fields(draft);
    this.fields.update(fields);
    for (const choice of [...choices, DISMISS]) {
      const choose = () => {
        this.choose(choice);
        if (this.answer()) onChoice();
      };
      this.#buttons.set(choice, button(choice.label, choose, choice.style));
    }
    const actions = el("div", "actions", ...this.#buttons.values());
    const properties = { className: "panel interrupt", ariaLabel: title, tabIndex: -1, noValidate: true };
    this.element = el(
      "form",
      properties,
      el("h2", {}, title),
      ...body,
      this.fields.element,
      actions,
      this.#note,
    );
    this.element.onsubmit = (event) => event.preventDefault();
    // Enter answers a form. Where there is a decision to make, such as an approval, it makes none.
    this.element.onkeydown = ({ key, target, isComposing }) => {
      const answers = key === "Enter" && !isComposing && target instanceof HTMLInputElement;
      if (answers && choices.length === 1 && !question.isDecision) this.#buttons.get(choices[0])?.click();
    };
  }

  /** @param {Choice | undefined} choice */
  choose(choice) {
    this.choice = choice;
    for (const [each, control] of this.#buttons)
      control.ariaPressed = choice ? String(each === choice) : null;
    setText(this.#note, choice ? `${choice.done}. The run goes on when all are answered.` : "");
  }

  /** @returns {Answer | undefined} Undefined if a field is wrong. */
  answer() {
    const values = this.fields.read(this.choice?.reads);
    if (!values) return void this.choose(undefined);
    if (!this.choice?.payload) return { interruptId: this.id, status: "cancelled" };
    try {
      return { interruptId: this.id, status: "resolved", payload: this.choice.payload(values) };
    } catch (error) {
      return void this.explain({ code: "invalid_answer", message: messageOf(error) });
    }
  }

  /** @param {Pick<Refusal, "code" | "message">} refusal The server names the place in an answer as a JSON path, such as `$.city`. */
  explain({ code, message }) {
    if (code !== "invalid_answer") return false;
    this.choose(undefined);
    const [, path = "", problem = message] = / at \$\.?(\S*): ([^]*)/.exec(message) ?? [];
    const { wholeAnswerField } = this.#question;
    return wholeAnswerField
      ? this.fields.complain(wholeAnswerField, [path, problem].filter(Boolean).join(": "))
      : this.fields.complain(path, problem);
  }
}
