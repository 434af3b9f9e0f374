/** @import { Field } from "../forms/fields.js" */
/** @import { Page } from "../page.js" */
import { byId, setText } from "../dom.js";
import { asText } from "../format.js";
import { Fields } from "../forms/fields.js";
import { fieldsFor } from "../forms/schema.js";
import { Memory } from "../memory.js";

/** The thread's state, a field for each key. A change goes with the next run, whatever starts it. */
export class StateView {
  #page;
  /** The keys that the graph declares as text, which need no quotes. */
  #textKeys;

  /** @param {Page} page */
  constructor(page) {
    this.#page = page;
    const declared = fieldsFor(page.features.stateSchema ?? {});
    this.#textKeys = declared
      .filter(({ type }) => type === "text" || type === "textarea")
      .map(({ name }) => name);
    this.fields = new Fields(new Memory(page.client.threadId, "state"), () => this.#showStanding());
    byId("state-fields").append(this.fields.element);
    byId("state-reset").onclick = () => {
      this.fields.reset();
      byId("show-state").focus();
    };
    byId("state-run").onclick = () => {
      const { client } = page;
      if (this.#canRun) void page.run(({ state }) => client.runWith(state ?? {}));
    };
    this.update();
  }

  /** The keys that the user has changed. Undefined if one of them is wrong. */
  read() {
    return this.fields.read(this.fields.edited);
  }

  update() {
    const { client, features } = this.#page;
    const { sharedState = [], readonlyState = [] } = features;
    const state = client.thread.state ?? {};
    const keys = new Set([...sharedState, ...readonlyState, ...Object.keys(state)]);
    this.fields.update([...keys].map((key) => this.#field(key, state[key], !sharedState.includes(key))));
    byId("state-hint").hidden = keys.size > 0;
    byId("state-run").hidden = !sharedState.length;
    this.#showStanding();
  }

  /** @type {(name: string, value: unknown, readOnly: boolean) => Field} */
  #field(name, value, readOnly) {
    const isText = readOnly
      ? typeof value === "string"
      : this.#textKeys.includes(name) && typeof (value ?? "") === "string";
    const hint = readOnly ? "Read-only" : isText ? "Text" : "JSON";
    const placeholder = value === undefined ? "Not set" : value === null ? "null" : "";
    const field = { name, value, readOnly, hint, placeholder };
    return isText
      ? { ...field, type: "textarea", value: asText(value), emptyValue: "" }
      : { ...field, type: "json", required: true };
  }

  get #canRun() {
    const { running, interrupts, status } = this.#page.client.thread;
    return !running && !interrupts.length && status !== "loading" && status !== "unavailable";
  }

  #showStanding() {
    const isEdited = this.fields.edited.length > 0;
    const { status } = this.#page.client.thread;
    const waiting = "The graph is waiting for your answer. Changes made here go with it.";
    setText(
      byId("state-note"),
      status === "waiting" ? waiting : isEdited ? "Not sent yet. Your changes go with the next run." : "",
    );
    byId("state-reset").hidden = !isEdited;
    byId("state-run").ariaDisabled = String(!this.#canRun);
    byId("show-state").classList.toggle("edited", isEdited);
  }
}
