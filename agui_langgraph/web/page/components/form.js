import { button, el, setText } from "../dom.js";
import { asList, asText, isRecord } from "../format.js";
import { Fields } from "../forms/fields.js";

/** @type {import("./registry.js").Component} Once submitted, it shows what was sent until the user reopens it. */
export default function form({ element, act, memory }) {
  const title = el("h3");
  const fields = new Fields(memory);
  const submit = el("button", "primary");
  const reopen = button("Change", () => {}, "quiet");
  const actions = el("div", "actions", submit, reopen);
  const panel = el("form", { className: "panel", noValidate: true }, title, fields.element, actions);
  element.append(panel);
  /** The id of the answer after which the user reopened the form. */
  let reopenedAfter = "";

  return function update(props, standing) {
    const { canAct, answer } = standing;
    const isSubmitted = !!answer && answer.id !== reopenedAfter;
    const ready = canAct && !!props.action && !isSubmitted;
    const declared = asList(props.fields).filter((field) => typeof field?.name === "string");
    const sent = isRecord(answer?.value) ? answer.value : {};
    if (isSubmitted) fields.reset();
    fields.update(
      answer
        ? declared.map((field) => ({ ...field, value: sent[field.name], readOnly: isSubmitted }))
        : declared,
    );
    setText(title, asText(props.title));
    setText(submit, isSubmitted ? "Submitted" : asText(props.submit) || "Submit");
    submit.ariaDisabled = String(!ready);
    reopen.hidden = !isSubmitted || !canAct;
    reopen.onclick = () => {
      reopenedAfter = answer?.id ?? "";
      update(props, standing);
      fields.element.querySelector("label")?.control?.focus();
    };
    panel.onsubmit = (event) => {
      event.preventDefault();
      const values = ready && fields.read();
      if (values) act(props.action, values);
    };
  };
}
