/** @import { Page } from "../page.js" */
import { byId } from "../dom.js";
import { StateView } from "./state.js";
import { Timeline } from "./timeline.js";

/** The side panel, which shows the state or the timeline. A closed view costs nothing. */
export class Inspector {
  #views;
  /** @type {"state" | "timeline" | undefined} */
  #open;

  /** @param {Page} page */
  constructor(page) {
    this.#views = { state: new StateView(page), timeline: new Timeline(page.journal) };
    for (const name of /** @type {const} */ (["state", "timeline"])) {
      byId(`show-${name}`).onclick = () => this.#show(this.#open === name ? undefined : name);
    }
    for (const type of ["click", "focusin"]) {
      byId("conversation").addEventListener(type, (/** @type {{ target: Element }} */ { target }) => {
        const id = target.closest("[data-id]")?.getAttribute("data-id");
        if (id && this.#open === "timeline") this.#views.timeline.inspect(id);
      });
    }
  }

  /** @param {boolean} [onlyDeltas] Of text and components, which leave the state as it is. */
  update(onlyDeltas = false) {
    if (this.#open === "timeline" || (this.#open && !onlyDeltas)) this.#views[this.#open].update();
  }

  /** @param {"state" | "timeline" | undefined} open */
  #show(open) {
    this.#open = open;
    for (const name of Object.keys(this.#views)) {
      byId(name).hidden = name !== open;
      byId(`show-${name}`).ariaExpanded = String(name === open);
    }
    this.update();
  }
}
