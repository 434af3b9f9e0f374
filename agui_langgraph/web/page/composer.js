/** @import { Page } from "./page.js" */
import { byId } from "./dom.js";

/** The message box, with Send and Stop. */
export class Composer {
  /** @type {HTMLTextAreaElement} */
  #input = byId("message");
  #page;

  /** @param {Page} page */
  constructor(page) {
    this.#page = page;
    submitOnEnter(this.#input);
    byId("composer").onsubmit = (/** @type {Event} */ event) => {
      event.preventDefault();
      void this.#send();
    };
    byId("stop").onclick = () => page.client.stop();
    document.addEventListener("keydown", (event) => {
      if (event.key === "Escape" && !isComposing(event)) void page.client.stop();
    });
  }

  update() {
    const running = this.#page.client.thread.status === "running";
    const leaving = byId(running ? "send" : "stop");
    if (document.activeElement === leaving) this.#input.focus();
    leaving.hidden = true;
    byId(running ? "stop" : "send").hidden = false;
  }

  async #send() {
    const { client } = this.#page;
    const text = this.#input.value;
    if (!text.trim() || client.thread.status === "running") return;
    this.#input.value = "";
    const began = await this.#page.attempt(client.send(text.trim()));
    if (!began) this.#input.value = [text, this.#input.value].filter(Boolean).join("\n");
  }
}

/** @param {HTMLTextAreaElement} input */
export function submitOnEnter(input) {
  input.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || isComposing(event)) return;
    event.preventDefault();
    input.form?.requestSubmit();
  });
}

/**
 * Whether the key is meant for an input method. Safari ends the composition first, and leaves
 * only this key code to tell.
 * @param {KeyboardEvent} event
 */
export const isComposing = (event) => event.isComposing || event.keyCode === 229;
