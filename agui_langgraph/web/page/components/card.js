import { el, setText } from "../dom.js";
import { asText } from "../format.js";

/** @type {import("./registry.js").Component} */
export default function card({ element, children, markdown }) {
  const title = el("h3");
  const body = markdown();
  element.append(el("div", "panel", title, body.element, children));
  return (props, { status }) => {
    setText(title, asText(props.title));
    body.update(asText(props.text), status === "streaming");
  };
}
