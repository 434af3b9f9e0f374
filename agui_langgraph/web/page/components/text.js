import { asText } from "../format.js";

/** @type {import("./registry.js").Component} */
export default function text({ element, markdown }) {
  const body = markdown();
  element.append(body.element);
  return (props, { status }) => body.update(asText(props.text), status === "streaming");
}
