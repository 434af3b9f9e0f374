import { el, setText } from "../dom.js";
import { asText } from "../format.js";

/** @type {import("./registry.js").Component} */
export default function button({ element, act }) {
  const control = el("button", { type: "button" });
  element.append(control);
  return ({ label, action, value }, { busy }) => {
    setText(control, asText(label));
    // Not `disabled`, which would drop the focus.
    control.ariaDisabled = String(busy || !action);
    control.onclick = () => busy || !action || act(action, value);
  };
}
