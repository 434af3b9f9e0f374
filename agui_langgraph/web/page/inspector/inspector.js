/** @import { Page } from "../page.js" */
import { byId } from "../dom.js";
import { Memory } from "../memory.js";
import { GraphView } from "./graph.js";
import { SettingsView } from "./settings.js";
import { StateView } from "./state.js";
import { Timeline } from "./timeline.js";

/** @typedef {"graph" | "state" | "settings" | "timeline"} Panel */

/** With this much room, the drawing of the graph is open from the start. */
const ROOMY = "(width >= 1400px)";
/** As in inspector.css. Here a panel covers the conversation. */
const NARROW = "(width < 900px)";

/** The side panel, which shows one of four views. A closed view costs nothing. */
export class Inspector {
  #views;
  #memory = new Memory("panel");
  /** @type {Panel | null} */
  #open = null;

  /** @param {Page} page */
  constructor(page) {
    this.state = new StateView(page);
    this.settings = new SettingsView(page);
    const timeline = new Timeline(page.recorder);
    this.#views = { graph: new GraphView(page), state: this.state, settings: this.settings, timeline };
    for (const name of /** @type {Panel[]} */ (Object.keys(this.#views))) {
      byId(`show-${name}`).onclick = () => {
        this.show(this.#open === name ? null : name);
        this.#memory.write(this.#open);
      };
    }
    for (const type of ["click", "focusin"]) {
      byId("conversation").addEventListener(type, (/** @type {{ target: Element }} */ { target }) => {
        const id = target.closest("[data-id]")?.getAttribute("data-id");
        if (id && this.#open === "timeline") timeline.inspect(id);
      });
    }
    byId("show-graph").hidden = page.config.isReplay;
    const [remembered, usual] = [this.#memory.read(), matchMedia(ROOMY).matches ? "graph" : null];
    const first = remembered === undefined ? usual : remembered;
    if (first && !byId(`show-${first}`).hidden && !matchMedia(NARROW).matches) this.show(first);
  }

  /** @param {boolean} [onlyDeltas] Of text and components, which only the timeline shows. */
  update(onlyDeltas = false) {
    if (this.#open === "timeline" || (this.#open && !onlyDeltas)) this.#views[this.#open].update();
  }

  /** @param {Panel | null} open */
  show(open) {
    this.#open = open;
    for (const name of Object.keys(this.#views)) {
      byId(name).hidden = name !== open;
      byId(`show-${name}`).ariaExpanded = String(name === open);
    }
    this.update();
  }
}
