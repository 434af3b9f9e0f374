/** @import { Entry } from "../../client/turns.js" */
/** @import { Page } from "../page.js" */
import { el, setText } from "../dom.js";
import { textOf } from "../format.js";
import { MarkdownView } from "../markdown/view.js";

/** @type {(entry: Entry, page: Page) => import("../conversation.js").EntryView} */
export function textView({ id }, page) {
  const { transcript } = page.client.thread;
  const body = new MarkdownView(page.markdown);
  const note = el("p", "trace");
  const children = el("div", "stack");
  const element = el("div", "message stack", body.element, children, note);
  element.dataset.id = id;
  return {
    element,
    children,
    update({ message }) {
      const text = textOf(message.content);
      const status = transcript.open.has(id) ? "streaming" : (message.metadata?.status ?? "done");
      element.hidden = !text && !message.toolCalls?.length;
      if (element.dataset.status !== status) element.dataset.status = status;
      body.update(text, status === "streaming");
      const reason = transcript.rollbacks.get(id) ?? message.metadata?.reason;
      setText(
        note,
        status === "superseded"
          ? explained("Superseded", reason)
          : status === "incomplete"
            ? "Cut short"
            : "",
      );
    },
  };
}

/** @type {(entry: Entry, page: Page) => import("../conversation.js").EntryView} */
export function reasoningView({ id }, page) {
  const body = new MarkdownView(page.markdown);
  const summary = el("summary");
  const element = el("details", "reasoning", summary, body.element);
  element.dataset.id = id;
  let chosenByUser = false;
  summary.onclick = () => void (chosenByUser = true);
  return {
    element,
    update({ message }) {
      const thinking = page.client.thread.transcript.open.has(id);
      setText(summary, thinking ? "Thinking…" : "Reasoning");
      if (!chosenByUser) element.open = thinking;
      body.update(textOf(message.content), thinking);
    },
  };
}

/** @type {(entry: Entry, page: Page) => import("../conversation.js").EntryView} */
export function rollbackView({ id }, page) {
  const element = el("p", "trace rollback");
  element.dataset.id = id;
  return {
    element,
    update: () => setText(element, explained("Rolled back", page.client.thread.transcript.rollbacks.get(id))),
  };
}

/** @type {(what: string, reason: string | undefined) => string} */
export const explained = (what, reason) => (reason ? `${what}: ${reason}` : what);
