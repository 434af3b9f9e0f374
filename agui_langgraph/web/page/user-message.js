/** @import { Fork, Message } from "../client/types.js" */
/** @import { Page } from "./page.js" */
import { copyButton } from "./copy.js";
import { button, byId, closeOnEscape, el, setText, submitOnEnter } from "./dom.js";
import { asList, asText, textOf } from "./format.js";
import { drawMedia } from "./media.js";

/** What the user said, the arrows to its other versions, and the form to say it differently. */
export class UserMessageView {
  #text = el("p");
  #media = el("div", "media");
  #leftOut = el("div");
  #edit = button("Edit", () => this.#openEditor(), "quiet small");
  #tools = el(
    "div",
    "tools",
    copyButton(() => this.#said),
    this.#edit,
  );
  #position = el("span");
  #arrows = [this.#arrow(-1, "‹", "Previous branch"), this.#arrow(1, "›", "Next branch")];
  #forks = el(
    "div",
    { className: "forks", role: "group", ariaLabel: "Branches" },
    this.#arrows[0],
    this.#position,
    this.#arrows[1],
  );
  #shown = el("div", "said", this.#tools, el("div", "bubble", this.#text, this.#media));
  element = el(
    "div",
    { className: "user", role: "group", ariaLabel: "You" },
    this.#shown,
    this.#leftOut,
    this.#forks,
  );
  #page;
  /** @type {Message} */
  #message = { id: "", role: "user" };
  /** @type {Fork | undefined} */
  #fork;

  /** @param {Page} page */
  constructor(page) {
    this.#page = page;
    this.#forks.dataset.repeats = "";
  }

  /** @type {(message: Message, fork: Fork | undefined) => void} */
  update(message, fork) {
    const { content, metadata } = message;
    if (content !== this.#message.content) {
      setText(this.#text, textOf(content));
      this.#media.replaceChildren(...drawMedia(content, this.#page.markdown.imageHosts));
    }
    if (metadata !== this.#message.metadata) {
      const notes = asList(metadata?.leftOut).map(
        ({ name, reason }) => `The model did not get ${asText(name)}. ${asText(reason)}`,
      );
      this.#leftOut.replaceChildren(...notes.map((note) => el("p", "warning", note)));
      this.#text.title = metadata?.createdAt ? new Date(metadata.createdAt).toLocaleString() : "";
    }
    this.#message = message;
    this.#fork = fork;
    this.#forks.hidden = !fork;
    setText(this.#position, fork ? `${fork.index + 1} of ${fork.branches.length}` : "");
    this.#arrows.forEach((arrow, index) => (arrow.ariaDisabled = String(!this.#branchAt(index ? 1 : -1))));
  }

  get #said() {
    return textOf(this.#message.content);
  }

  /** @param {number} step */
  #branchAt(step) {
    return this.#page.client.thread.running ? undefined : this.#fork?.branches[this.#fork.index + step];
  }

  /** @type {(step: number, sign: string, ariaLabel: string) => HTMLButtonElement} */
  #arrow(step, sign, ariaLabel) {
    const show = async () => {
      const branch = this.#branchAt(step);
      if (!branch) return;
      const place = [...byId("conversation").querySelectorAll(".user")].indexOf(this.element);
      await this.#page.attempt(this.#page.client.showBranch(branch));
      // The other branch may have its own message here, and with it its own arrows.
      const focus = () =>
        byId("conversation")
          .querySelectorAll(".user")
          [place]?.querySelector(`[aria-label="${ariaLabel}"]`)
          ?.focus();
      requestAnimationFrame(focus);
    };
    return Object.assign(button(sign, show, "quiet small"), { ariaLabel });
  }

  #openEditor() {
    const input = el("textarea", { value: this.#said, ariaLabel: "Edit message" });
    const problem = el("p", { className: "problem", role: "alert" });
    const close = () => {
      form.replaceWith(this.#shown);
      this.#edit.focus();
    };
    const actions = el("div", "actions", button("Cancel", close), el("button", "primary", "Save and run"));
    const form = el("form", "editor", input, problem, actions);
    submitOnEnter(input);
    closeOnEscape(form, close);
    form.onsubmit = async (event) => {
      event.preventDefault();
      setText(problem, this.#problemWith(input.value));
      if (problem.textContent) return;
      close();
      if (!(await this.#save(input.value.trim()))) this.#shown.replaceWith(form);
    };
    this.#shown.replaceWith(form);
    input.focus();
  }

  /** @param {string} text */
  #problemWith(text) {
    const { graphInput } = this.#page;
    if (!text.trim() && !this.#media.childElementCount) return "A message cannot be empty.";
    const breaksForm = graphInput.valuesIn(this.#said) && !graphInput.valuesIn(text);
    return breaksForm
      ? 'Write one field of the input on each line, with its value as JSON: name: "value".'
      : "";
  }

  /** @param {string} text */
  async #save(text) {
    const { client, graphInput } = this.#page;
    const { id, content } = this.#message;
    await client.stop();
    const said = text || asList(content).filter(({ type }) => type !== "text");
    return this.#page.run((options) => client.edit(id, said, graphInput.optionsFor(text, options)));
  }
}
