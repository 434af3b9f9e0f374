/** @import { Page } from "../page.js" */
import { byId } from "../dom.js";
import { Fields } from "../forms/fields.js";
import { fieldsFor } from "../forms/schema.js";
import { Memory } from "../memory.js";

/** The context fields that the browser may set. They hold for every thread in this tab. */
export class SettingsView {
  fields = new Fields(new Memory("settings"), () => this.update());

  /** @param {Page} page */
  constructor({ features }) {
    const fields = fieldsFor(features.contextSchema ?? {});
    this.fields.update(fields);
    byId("show-settings").hidden = !fields.length;
    byId("settings-fields").append(this.fields.element);
    byId("settings-reset").onclick = () => {
      this.fields.reset();
      byId("show-settings").focus();
    };
    this.update();
  }

  /** Only what the user has changed, so that the server's own values stand for the rest. */
  read() {
    return this.fields.read(this.fields.edited);
  }

  update() {
    const isEdited = this.fields.edited.length > 0;
    byId("settings-reset").hidden = !isEdited;
    byId("show-settings").classList.toggle("edited", isEdited);
  }
}
