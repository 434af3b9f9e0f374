/** @import { Message } from "../client/types.js" */
/** @import { Page } from "./page.js" */
import { isComposing, submitOnEnter } from "./composer.js";
import { button, el, setText } from "./dom.js";
import { asList, textOf } from "./format.js";
import { drawMedia } from "./media.js";

/** What the user said, and the form to say it differently. */
export class UserMessageView {
  #text = el("p");
  #media = el("div", "media");
  #edit = button("Edit", () => this.#openEditor(), "quiet small");
  #shown = el("div", "said", this.#edit, el("div", "bubble", this.#text, this.#media));
  element = el("div", { className: "user", role: "group", ariaLabel: "You" }, this.#shown);
  #page;
  #id;
  /** @type {unknown} */
  #content;

  /**
   * @param {string} id
   * @param {Page} page
   */
  constructor(id, page) {
    this.#id = id;
    this.#page = page;
  }

  /** @param {Message} message */
  update({ content }) {
    if (content === this.#content) return;
    this.#content = content;
    setText(this.#text, textOf(content));
    this.#media.replaceChildren(...drawMedia(content, this.#page.markdown.imageHosts));
  }

  #openEditor() {
    const input = el("textarea", { value: textOf(this.#content), ariaLabel: "Edit message", required: true });
    const close = () => {
      this.element.replaceChildren(this.#shown);
      this.#edit.focus();
    };
    const actions = el("div", "actions", button("Cancel", close), el("button", "primary", "Save and run"));
    const form = el("form", "editor", input, actions);
    submitOnEnter(input);
    form.onkeydown = (event) => {
      if (event.key !== "Escape" || isComposing(event)) return;
      event.stopPropagation();
      close();
    };
    form.onsubmit = async (event) => {
      event.preventDefault();
      close();
      if (!(await this.#save(input.value))) this.element.replaceChildren(form);
    };
    this.element.replaceChildren(form);
    input.focus();
  }

  /** @param {string} text */
  async #save(text) {
    const { client } = this.#page;
    const attachments = asList(this.#content).filter((part) => part.type !== "text");
    await client.stop();
    return this.#page.attempt(
      client.edit(this.#id, attachments.length ? [{ type: "text", text }, ...attachments] : text),
    );
  }
}
