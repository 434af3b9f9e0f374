/** @import { Changes } from "../client/types.js" */
/** @import { Page } from "./page.js" */
import { offerCodeCopy } from "./copy.js";
import { ViewCache, byId, setChildren } from "./dom.js";
import { ANSWER } from "./entries/answer.js";
import { TurnView } from "./turn.js";

/** Draws the thread's turns. A batch of deltas touches only the entries that they name. */
export class Conversation {
  #page;
  /** @type {ViewCache<TurnView>} */
  #cache = new ViewCache();
  /** @type {TurnView[]} */
  #turns = [];

  /** @param {Page} page */
  constructor(page) {
    this.#page = page;
    byId("earlier").onclick = () => this.#showEarlier();
    offerCodeCopy(byId("conversation"));
  }

  /** @param {Changes} changes */
  update({ ids, layout, all }) {
    const { client } = this.#page;
    if (!layout) {
      for (const id of ids) this.#turns.findLast((turn) => turn.redrawEntry(id));
      return;
    }
    const { turns, hasEarlier, messages } = client.thread;
    const answers = messages.filter(({ activityType }) => activityType === ANSWER);
    const answered = new Map(
      answers.map(({ id, content }) => [content.componentId, { id, value: content.value }]),
    );
    const hasNewAnswers = answered.size !== this.#page.actionsTaken.size;
    this.#page.actionsTaken = answered;
    this.#turns = turns.map((turn, index) => {
      const view = this.#cache.get(turn.id, () => new TurnView(this.#page));
      view.update(turn, index === turns.length - 1, all || hasNewAnswers);
      return view;
    });
    this.#cache.sweep();
    setChildren(
      byId("conversation"),
      this.#turns.map(({ element }) => element),
    );
    byId("earlier").hidden = !hasEarlier;
  }

  async #showEarlier() {
    const readersPlace = byId("conversation").firstElementChild;
    await this.#page.attempt(this.#page.client.loadEarlier());
    requestAnimationFrame(() => readersPlace?.scrollIntoView({ block: "center" }));
  }
}
