import { el, setText } from "../dom.js";
import { Fields } from "../fields.js";
import { asList, asText } from "../format.js";

/** @type {import("./registry.js").Component} */
export default function form({ element, act }) {
  const title = el("h3");
  const fields = new Fields();
  const submit = el("button", "primary");
  const panel = el("form", "panel", title, fields.element, el("div", "actions", submit));
  element.append(panel);
  return (props, { canAct }) => {
    const ready = canAct && !!props.action;
    setText(title, asText(props.title));
    setText(submit, asText(props.submit) || "Submit");
    fields.update(asList(props.fields).filter((field) => typeof field?.name === "string"));
    submit.ariaDisabled = String(!ready);
    panel.onsubmit = (event) => {
      event.preventDefault();
      if (ready) act(props.action, fields.values);
    };
  };
}
