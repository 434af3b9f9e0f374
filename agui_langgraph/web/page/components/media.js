import { drawMedia } from "../media.js";

/** @type {import("./registry.js").Component} */
export default function media({ element, imageHosts }) {
  element.classList.add("media");
  let drawn = 0;
  return ({ parts }) => {
    element.append(...drawMedia(parts.slice(drawn), imageHosts));
    drawn = parts.length;
  };
}
