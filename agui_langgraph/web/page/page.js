/** @import { MarkdownOptions } from "./markdown/view.js" */
/** @import { Config, Features } from "./setup.js" */
import { Client, Recorder } from "../client/index.js";
import { Announcer } from "./announcer.js";
import { Registry } from "./components/registry.js";
import { Composer } from "./composer.js";
import { Conversation } from "./conversation.js";
import { byId, setText } from "./dom.js";
import { messageOf } from "./format.js";
import { GraphInput } from "./graph-input.js";
import { Inspector } from "./inspector/inspector.js";
import { Interrupts } from "./interrupts/interrupts.js";
import { tabStorage } from "./memory.js";
import { Outcome } from "./outcome.js";
import { Replay } from "./replay.js";
import { EndFollower } from "./scroll.js";
import { Sidebar } from "./sidebar.js";
import { Welcome } from "./welcome.js";

/** @typedef {{ state?: object, forwardedProps?: object }} RunOptions */
/** @typedef {Error & { code?: string, field?: string }} Refusal */

/** Turns read at a time. */
const PAGE_SIZE = 50;

/** Joins one client to the parts of the page. */
export class Page {
  components = new Registry();
  recorder = new Recorder();
  /** @type {Map<string, { id: string, value?: unknown }>} What the user sent from each component, by its id. */
  actionsTaken = new Map();
  #follower = new EndFollower(byId("scroller"));
  #inspector;
  #welcome;

  /**
   * @param {string | undefined} threadId
   * @param {Config} config
   * @param {Record<string, any>} capabilities
   */
  constructor(threadId, config, capabilities) {
    const { recorder } = this;
    this.config = config;
    /** @type {Features} */
    this.features = capabilities.custom ?? {};
    /** Whether the server keeps threads. */
    this.remembers = !!(capabilities.state?.persistentState || config.isReplay);
    /** @type {MarkdownOptions} */
    this.markdown = { imageHosts: config.imageHosts };
    this.client = new Client("..", { threadId, recorder, storage: tabStorage(), pageSize: PAGE_SIZE });
    this.graphInput = new GraphInput(this.features);
    this.#inspector = new Inspector(this);
    this.#welcome = new Welcome(this, !threadId);
  }

  show() {
    const conversation = new Conversation(this);
    const announcer = new Announcer(this.client);
    const outcome = new Outcome(this);
    const controls = [new Composer(this), new Interrupts(this), outcome, new Sidebar(this), new Replay(this)];
    // What the reader is opening or typing in must not scroll away.
    byId("conversation").addEventListener("focusin", () => this.#follower.pause());
    document.addEventListener("click", ignoreSecondClick, { capture: true });

    this.client.subscribe((changes) => {
      const began = performance.now();
      conversation.update(changes);
      if (changes.all) for (const control of controls) control.update();
      if (changes.layout) {
        this.#welcome.update();
        outcome.showSteps();
      }
      announcer.update(changes);
      this.#inspector.update(!changes.layout);
      // This lays the page out, so the batch's time includes that.
      this.#follower.follow();
      this.#noteBatch(changes.applyMs + performance.now() - began);
    });
    void this.client.follow();
    // A page that the browser kept for Back has lost its connections.
    addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
  }

  /**
   * Starts a run, with the changes in the state and settings panels, and says why if it is refused.
   * @param {(options: RunOptions) => Promise<void>} start
   * @param {(refusal: Refusal) => boolean} [explain] May show a refusal at its field, and return true.
   * @returns {Promise<boolean>} Whether the run began. It resolves when the run is over.
   */
  async run(start, explain) {
    const { state, settings } = this.#inspector;
    const [edits, context] = [state.read(), settings.read()];
    if (!edits || !context) return this.#refuse(edits ? "settings" : "state");
    const hasEdits = Object.keys(edits).length > 0;
    this.client.context = Object.keys(context).length ? context : undefined;
    this.#follower.resume();
    this.notify("");
    const restoreEdits = state.fields.reset();
    try {
      await start(hasEdits ? { state: edits } : {});
      return true;
    } catch (error) {
      restoreEdits();
      const refusal = /** @type {Refusal} */ (error);
      if (state.fields.explain(refusal, "state")) return this.#refuse("state");
      if (settings.fields.explain(refusal, "forwardedProps.context")) return this.#refuse("settings");
      if (!explain?.(refusal)) this.notify(messageOf(error));
      return false;
    }
  }

  /** @param {Promise<unknown>} request Any other request. Says why if it fails. */
  async attempt(request) {
    this.notify("");
    await request.catch((error) => this.notify(messageOf(error)));
  }

  /** @param {string} problem Shown above the message box. */
  notify(problem) {
    setText(byId("notice"), problem);
  }

  /**
   * Sends text as if it had been typed.
   * @param {string} text
   */
  suggest(text) {
    byId("message").focus();
    return this.run((options) => this.client.send(text, this.graphInput.optionsFor(text, options)));
  }

  noteFallback() {
    const run = this.recorder.runs.at(-1);
    if (run) run.fallbacks += 1;
  }

  /** @param {"state" | "settings"} panel */
  #refuse(panel) {
    this.#inspector.show(panel);
    byId(panel).querySelector("[aria-invalid]")?.focus();
    this.notify(`Nothing was sent, because of the marked field under ${byId(panel).ariaLabel}.`);
    return false;
  }

  /** @param {number} ms */
  #noteBatch(ms) {
    const run = this.recorder.runs.at(-1);
    if (run) run.longestBatchMs = Math.max(run.longestBatchMs, ms);
    dispatchEvent(new CustomEvent("playground:batch", { detail: ms }));
  }
}

/**
 * After the first click of a double click, another button may be under the pointer: Stop in place of
 * Send, or the next approval. Buttons inside `[data-repeats]` are meant for quick clicking.
 * @param {MouseEvent} event
 */
function ignoreSecondClick(event) {
  const control = /** @type {Element} */ (event.target).closest("button");
  if (event.detail < 2 || !control || control.closest("[data-repeats]")) return;
  event.preventDefault();
  event.stopPropagation();
}
