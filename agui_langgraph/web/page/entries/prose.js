/** @import { Entry } from "../../client/types.js" */
/** @import { Page } from "../page.js" */
/** @import { EntryView } from "../turn.js" */
import { el, setText } from "../dom.js";
import { textOf } from "../format.js";
import { MarkdownView } from "../markdown/view.js";
import { drawSources } from "./sources.js";

/** @type {Record<string, string>} */
const FINISH_REASONS = {
  length: "Cut off: the model reached its limit on length.",
  "content-filter": "Stopped by the provider's content filter.",
  error: "The provider says that this reply is malformed.",
};

/** @type {(entry: Entry, page: Page) => EntryView} */
export function textView({ id }, page) {
  const body = new MarkdownView(page.markdown);
  const sources = el("ol", { className: "sources", ariaLabel: "Sources" });
  const [warning, note] = [el("p", "warning"), el("p", "trace")];
  const children = el("div", "stack");
  const element = el("div", "message stack", body.element, sources, warning, children, note);
  element.dataset.id = id;
  /** @type {unknown} */
  let citations;
  let { markers } = drawSources(citations);
  return {
    element,
    children,
    update({ message, streaming, reason }) {
      const { metadata = {}, toolCalls } = message;
      const text = textOf(message.content);
      const status = streaming ? "streaming" : (metadata.status ?? "done");
      if (citations !== metadata.citations) {
        const drawn = drawSources((citations = metadata.citations));
        markers = drawn.markers;
        sources.replaceChildren(...drawn.items);
      }
      body.update(text, streaming, markers);
      // A provider searches before it answers. The graph's own tools run after the text.
      const callsCameFirst =
        !!toolCalls?.length && toolCalls.every((call) => call.metadata?.providerExecuted);
      if (callsCameFirst !== (element.firstChild === children))
        (callsCameFirst ? body.element : note).before(children);
      const problem = metadata.refusal ? "The model refused." : (FINISH_REASONS[metadata.finishReason] ?? "");
      const superseded = status === "superseded" && explained("Superseded", reason ?? metadata.reason);
      setText(warning, problem);
      setText(note, superseded || (status === "incomplete" ? "Cut short" : ""));
      element.hidden = !text.trim() && !toolCalls?.length && !problem;
      if (element.dataset.status !== status) element.dataset.status = status;
    },
  };
}

/** @type {(entry: Entry, page: Page) => EntryView} */
export function reasoningView({ id }, page) {
  const body = new MarkdownView(page.markdown);
  const summary = el("summary");
  const element = el("details", "reasoning", summary, body.element);
  element.dataset.id = id;
  let chosenByUser = false;
  summary.onclick = () => void (chosenByUser = true);
  return {
    element,
    update({ message, streaming }) {
      const text = textOf(message.content);
      setText(summary, streaming ? "Thinking…" : "Reasoning");
      if (!chosenByUser) element.open = streaming;
      element.hidden = !text && !streaming;
      body.update(text, streaming);
    },
  };
}

/** @type {(entry: Entry, page: Page) => EntryView} */
export function rollbackView({ id }) {
  const element = el("p", "trace rollback");
  element.dataset.id = id;
  return { element, update: ({ reason }) => setText(element, explained("Rolled back", reason)) };
}

/** @type {(what: string, reason: string | undefined) => string} */
export const explained = (what, reason) => (reason ? `${what}: ${reason}` : what);
