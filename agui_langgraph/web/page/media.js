import { button, download, el } from "./dom.js";
import { asList, asText } from "./format.js";
import { draw } from "./markdown/draw.js";
import { image, link } from "./markdown/links.js";

/**
 * The images, audio, video and files among AG-UI content parts.
 * @param {unknown} content
 * @param {string[]} imageHosts
 */
export function drawMedia(content, imageHosts) {
  return asList(content)
    .filter((part) => part?.source)
    .map(({ type, source, metadata }) => {
      const name = asText(metadata?.filename ?? type);
      const inline = source.type === "data";
      const address = inline ? `data:${source.mimeType};base64,${source.value}` : asText(source.value);
      if (type === "image") return draw(image(address, name, { imageHosts }));
      if (!inline) return draw(link(address, [name]));
      if (type === "audio" || type === "video") return el(type, { src: address, controls: true });
      return button(`Save ${name}`, () =>
        download(
          name,
          Uint8Array.from(atob(source.value), (c) => c.charCodeAt(0)),
        ),
      );
    });
}
