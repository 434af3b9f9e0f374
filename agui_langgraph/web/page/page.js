/** @import { MarkdownOptions } from "./markdown/view.js" */
import { Client, Journal } from "../client/index.js";
import { Announcer } from "./announcer.js";
import { Registry } from "./components/registry.js";
import { Composer } from "./composer.js";
import { Conversation } from "./conversation.js";
import { byId, setText } from "./dom.js";
import { messageOf } from "./format.js";
import { Inspector } from "./inspector/inspector.js";
import { Interrupts } from "./interrupts.js";
import { Outcome } from "./outcome.js";
import { EndFollower } from "./scroll.js";

/** Joins one client to the parts of the page. */
export class Page {
  components = new Registry();
  journal = new Journal();
  /** @type {MarkdownOptions} */
  markdown = { imageHosts: [] };
  #follower = new EndFollower(byId("scroller"));

  /** @param {string | undefined} threadId */
  constructor(threadId) {
    this.client = new Client("..", { threadId, journal: this.journal });
  }

  show() {
    const conversation = new Conversation(byId("conversation"), this);
    const announcer = new Announcer(this.client);
    const inspector = new Inspector(this);
    const controls = [new Composer(this), new Interrupts(this), new Outcome(this)];
    // What the reader is opening or typing in must not scroll away.
    byId("conversation").addEventListener("focusin", () => this.#follower.pause());

    this.client.subscribe((changes) => {
      const began = performance.now();
      conversation.update(changes);
      if (changes.all) for (const control of controls) control.update();
      if (changes.layout) byId("welcome").hidden = !this.#isBlank();
      announcer.update(changes);
      inspector.update(!changes.layout);
      // This lays the page out, so the batch's time includes that.
      this.#follower.follow();
      this.#noteBatch(changes.applyMs + performance.now() - began);
    });
  }

  /**
   * Follows a request to the server, and says why if it is refused.
   * @param {Promise<void>} request
   * @returns {Promise<boolean>} Whether it went through.
   */
  async attempt(request) {
    this.#follower.resume();
    setText(byId("notice"), "");
    try {
      await request;
      return true;
    } catch (error) {
      setText(byId("notice"), messageOf(error));
      return false;
    }
  }

  noteFallback() {
    const run = this.journal.runs.at(-1);
    if (run) run.fallbacks += 1;
  }

  /** @param {number} ms */
  #noteBatch(ms) {
    const run = this.journal.runs.at(-1);
    if (run) run.longestBatchMs = Math.max(run.longestBatchMs, ms);
    dispatchEvent(new CustomEvent("playground:batch", { detail: ms }));
  }

  #isBlank() {
    const { transcript, status } = this.client.thread;
    return status === "idle" && !transcript.messages.size;
  }
}
