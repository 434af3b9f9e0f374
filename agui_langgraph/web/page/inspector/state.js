/** @import { Page } from "../page.js" */
import { byId } from "../dom.js";
import { jsonProblem } from "../fields.js";

/** The thread's state as JSON, which the user may change and run with. */
export class StateView {
  /** @type {HTMLTextAreaElement} */
  #text = byId("state-text");
  #edited = false;
  #page;

  /** @param {Page} page */
  constructor(page) {
    this.#page = page;
    this.#text.oninput = () => this.#setEdited(true);
    byId("state-reset").onclick = () => this.#setEdited(false);
    byId("state-run").onclick = () => this.#run();
  }

  update() {
    const { state, status } = this.#page.client.thread;
    const json = JSON.stringify(state ?? {}, null, 2);
    if (!this.#edited && this.#text.value !== json) this.#text.value = json;
    byId("state-hint").hidden = json !== "{}";
    byId("state-reset").hidden = !this.#edited;
    byId("state-run").disabled = status === "running";
  }

  async #run() {
    const text = this.#text.value;
    this.#text.setCustomValidity(jsonProblem(text));
    if (!this.#text.reportValidity()) return;
    const running = this.#page.attempt(this.#page.client.runWith(JSON.parse(text || "{}")));
    this.#setEdited(false);
    if (await running) return;
    this.#text.value = text;
    this.#setEdited(true);
  }

  /** @param {boolean} edited */
  #setEdited(edited) {
    this.#edited = edited;
    this.#text.setCustomValidity("");
    this.update();
  }
}
