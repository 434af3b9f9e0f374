import { el, setText } from "../dom.js";
import { asList, asText, isRecord } from "../format.js";
import { Fields } from "../forms/fields.js";

/** @type {import("./registry.js").Component} */
export default function form({ element, act, memory }) {
  const title = el("h3");
  const fields = new Fields(memory);
  const submit = el("button", "primary");
  const actions = el("div", "actions", submit);
  const panel = el("form", { className: "panel", noValidate: true }, title, fields.element, actions);
  element.append(panel);
  return (props, { canAct, answer }) => {
    const ready = canAct && !!props.action && !answer;
    const declared = asList(props.fields).filter((field) => typeof field?.name === "string");
    const sent = isRecord(answer?.value) ? answer.value : {};
    setText(title, asText(props.title));
    setText(submit, answer ? "Submitted" : asText(props.submit) || "Submit");
    if (answer) fields.reset();
    fields.update(
      answer ? declared.map((field) => ({ ...field, value: sent[field.name], readOnly: true })) : declared,
    );
    submit.ariaDisabled = String(!ready);
    panel.onsubmit = (event) => {
      event.preventDefault();
      const values = ready && fields.read();
      if (values) act(props.action, values);
    };
  };
}
