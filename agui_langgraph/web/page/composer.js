/** @import { Page } from "./page.js" */
import { Attachments } from "./attachments.js";
import { byId, el, isComposing, setText, submitOnEnter } from "./dom.js";
import { textOf } from "./format.js";
import { Fields } from "./forms/fields.js";
import { Memory } from "./memory.js";

/** The message box, with Send and Stop. A graph with no chat also gets a form for its input. */
export class Composer {
  /** @type {HTMLTextAreaElement} */
  #box = byId("message");
  #page;
  #draft;
  #attachments;
  #fields;
  #prompt;

  /** @param {Page} page */
  constructor(page) {
    const { client, graphInput } = page;
    this.#page = page;
    this.#draft = new Memory(client.threadId, "message");
    this.#attachments = new Attachments(page);
    this.#fields = new Fields(new Memory(client.threadId, "input"));
    const { label = "Send a message", type } = graphInput.textField ?? {};
    this.#prompt = type === "json" || type === "lines" ? `${label}, as JSON` : label;
    this.#text = this.#box.value || (this.#draft.read() ?? "");
    this.#box.oninput = () => this.#draft.write(this.#box.value || undefined);
    this.#showForm();
    submitOnEnter(this.#box);
    byId("composer").onsubmit = (/** @type {Event} */ event) => {
      event.preventDefault();
      void this.#attachments.read.then(() => this.#send());
    };
    byId("stop").onclick = () => client.stop();
    document.addEventListener("keydown", (event) => {
      if (event.key === "Escape" && !isComposing(event) && !event.defaultPrevented) void client.stop();
    });
  }

  update() {
    const { status, running, interrupts, queued } = this.#page.client.thread;
    const shown = { stop: running, send: this.#takesMessages };
    for (const [id, isShown] of Object.entries(shown)) {
      if (!isShown && document.activeElement === byId(id)) this.#box.focus();
      byId(id).hidden = !isShown;
    }
    byId("stop").ariaDisabled = String(status === "stopping");
    byId("send").ariaDisabled = String(status === "unavailable");
    this.#box.placeholder =
      interrupts.length && !running ? "Answer above, or send a message to dismiss it" : this.#prompt;
    byId("queued").replaceChildren(
      ...queued.map(({ content }) => el("li", {}, `Queued: ${textOf(content)}`)),
    );
  }

  get #takesMessages() {
    return !this.#page.client.thread.running || this.#page.config.onBusy !== "reject";
  }

  #showForm() {
    const { features, graphInput } = this.#page;
    const { otherFields, takesText } = graphInput;
    this.#fields.update(otherFields);
    this.#box.hidden = !takesText;
    byId("graph-input").append(this.#fields.element);
    byId("graph-input").hidden = !otherFields.length;
    byId("graph-input").open = !takesText || otherFields.some(({ required }) => required);
    if (features.chat === false) setText(byId("send"), "Run");
  }

  /** @param {string} text */
  set #text(text) {
    this.#box.value = text;
    this.#draft.write(text || undefined);
  }

  async #send() {
    const { client, graphInput } = this.#page;
    if (!this.#takesMessages || client.thread.status === "unavailable") return;
    const values = this.#fields.read();
    if (!values) return this.#showProblem();
    const [typed, parts] = [this.#box.value, this.#attachments.parts];
    const text = graphInput.messageFor(typed.trim(), values);
    if (!text && !parts.length && graphInput.takesText && !graphInput.textField?.value) return;

    this.#text = "";
    this.#attachments.parts = [];
    const content = parts.length ? [...(text ? [{ type: "text", text }] : []), ...parts] : text || undefined;
    const began = await this.#page.run(
      (options) => client.send(content, graphInput.optionsFor(text, options)),
      (refusal) => this.#fields.explain(refusal, "forwardedProps.input"),
    );
    if (began) return;
    this.#text = [typed, this.#box.value].filter(Boolean).join("\n");
    this.#attachments.parts = [...parts, ...this.#attachments.parts];
    this.#showProblem();
  }

  #showProblem() {
    const wrong = byId("graph-input").querySelector("[aria-invalid]");
    if (wrong) byId("graph-input").open = true;
    wrong?.focus();
  }
}
