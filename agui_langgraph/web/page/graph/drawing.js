/** A graph's outline as SVG. An open subgraph is drawn inside its node. */
/** @import { Box, Route, Size } from "./layout.js" */
import { svg } from "../dom.js";
import { END, START, layOut } from "./layout.js";

/**
 * @typedef {object} Outline What the server gives at graph.json.
 * @property {string} name
 * @property {OutlineNode[]} nodes
 * @property {{ source: string, target: string, conditional: boolean, label?: string }[]} edges
 */
/** @typedef {{ id: string, subgraph?: Outline }} OutlineNode */
/** @typedef {Size & { element: SVGElement }} Picture */

/** As `.drawing text` in the style sheet. */
const FONT = "500 12px Inter, system-ui, sans-serif";
const [LINE_HEIGHT, PADDING, LOOP_WIDTH, ARROW_LENGTH] = [15, 12, 22, 6];
const ruler = Object.assign(document.createElement("canvas").getContext("2d") ?? {}, { font: FONT });
/** @param {string} text */
const widthOf = (text) => /** @type {CanvasRenderingContext2D} */ (ruler).measureText(text).width;

/**
 * @param {Outline} outline
 * @param {(node: OutlineNode) => boolean} isOpen
 * @param {Map<OutlineNode, SVGElement>} drawn Gets the element of every node.
 * @returns {Picture}
 */
export function drawGraph(outline, isOpen, drawn) {
  const loops = outline.edges.filter(({ source, target }) => source === target);
  const edges = outline.edges.filter(({ source, target }) => source !== target);
  const pictures = new Map(outline.nodes.map((node) => [node.id, drawNode(node, isOpen, drawn)]));
  const sizes = [...pictures].map(([id, { width, height }]) => {
    const room = loops.some(({ source }) => source === id) ? 2 * LOOP_WIDTH : 0;
    return /** @type {const} */ ([id, { width: width + room, height }]);
  });
  const links = edges.map((edge) => ({ ...edge, labelWidth: widthOf(edge.label ?? "") }));
  const { width, height, nodes, routes } = layOut(new Map(sizes), links);

  const element = svg("g");
  edges.forEach(({ conditional, label }, index) => {
    const { boxes, upward } = routes[index];
    const [head, place] = upward ? [boxes[0], boxes[boxes.length - 2]] : [boxes[boxes.length - 1], boxes[1]];
    const tip = port(head, upward ? boxes[1] : boxes[boxes.length - 2]);
    element.append(drawEdge(pathOf(routes[index]), conditional, tip, upward ? -90 : 90));
    if (label) element.append(svg("text", { class: "label", x: place.x, y: place.y }, label));
  });
  for (const { source, conditional } of loops) {
    const { x, y, width } = nodes[source];
    const side = x + width / 2 - LOOP_WIDTH;
    element.append(
      drawEdge(`M${side},${y - 8}c26,-8 26,16 ${ARROW_LENGTH},16`, conditional, { x: side, y: y + 8 }, 180),
    );
  }
  for (const [id, picture] of pictures) {
    const { x, y } = nodes[id];
    picture.element.setAttribute(
      "transform",
      `translate(${x - picture.width / 2},${y - picture.height / 2})`,
    );
    element.append(picture.element);
  }
  return { element, width, height };
}

/** @type {(node: OutlineNode, isOpen: (node: OutlineNode) => boolean, drawn: Map<OutlineNode, SVGElement>) => Picture} */
function drawNode(node, isOpen, drawn) {
  const isEnd = node.id === START || node.id === END;
  const inside = node.subgraph && isOpen(node) ? drawGraph(node.subgraph, isOpen, drawn) : undefined;
  // Middleware has long names, such as "SummarizationMiddleware.before_model".
  const lines = isEnd ? [node.id.replaceAll("_", "")] : node.id.split(/(?<=^.{12,})(?=\.)/);
  if (node.subgraph) lines[0] = `${inside ? "▾" : "▸"} ${lines[0]}`;
  const headHeight = lines.length * LINE_HEIGHT + (isEnd ? 6 : 16);
  const width = Math.max(...lines.map(widthOf), inside?.width ?? 0) + 2 * PADDING;
  const height = headHeight + (inside ? inside.height + PADDING : 0);

  const name = lines.map((line, index) =>
    svg("text", { x: width / 2, y: headHeight / 2 + (index - (lines.length - 1) / 2) * LINE_HEIGHT }, line),
  );
  const box = svg("rect", { width, height, rx: isEnd ? height / 2 : 8 });
  const visits = svg("text", { class: "visits", x: width, y: 0 });
  const head = svg("g", { class: "node", role: node.subgraph ? "button" : "img" }, box, ...name, visits);
  head.classList.toggle("end", isEnd);
  if (node.subgraph) Object.assign(head, { tabIndex: 0, ariaExpanded: String(!!inside) });
  drawn.set(node, head);
  inside?.element.setAttribute("transform", `translate(${(width - inside.width) / 2},${headHeight})`);
  return { element: svg("g", {}, head, inside?.element ?? ""), width, height };
}

/** @type {(path: string, conditional: boolean, tip: { x: number, y: number }, degrees: number) => SVGElement} */
function drawEdge(path, conditional, { x, y }, degrees) {
  const arrow = { d: `M0,0l-${ARROW_LENGTH},-3.5v7z`, transform: `translate(${x},${y}) rotate(${degrees})` };
  const line = svg("path", { class: conditional ? "line conditional" : "line", d: path });
  return svg("g", { class: "edge" }, line, svg("path", arrow));
}

/** @param {Route} route */
function pathOf({ boxes, upward }) {
  // A waypoint between two rows of nodes matters only if it holds a label.
  const stops = boxes.flatMap((box, index) => (box.row % 2 && !box.width ? [] : index));
  const curves = stops.slice(1).map((end, number) => {
    const start = stops[number];
    const [from, to] = [port(boxes[start], boxes[start + 1]), port(boxes[end], boxes[end - 1])];
    if (upward && start === 0) from.y += ARROW_LENGTH;
    if (!upward && end === boxes.length - 1) to.y -= ARROW_LENGTH;
    const middle = (from.y + to.y) / 2;
    return `${start ? "L" : "M"}${from.x},${from.y}C${from.x},${middle} ${to.x},${middle} ${to.x},${to.y}`;
  });
  return curves.join("");
}

/** @type {(box: Box, toward: Box) => { x: number, y: number }} Where an edge meets a box, apart from its other edges. */
function port(box, toward) {
  const down = toward.row > box.row;
  const neighbours = (down ? box.below : box.above).toSorted((a, b) => a.x - b.x);
  const spacing = Math.min(16, (0.6 * box.width) / neighbours.length);
  const offset = (neighbours.indexOf(toward) - (neighbours.length - 1) / 2) * spacing;
  return { x: box.x + offset, y: box.y + (down ? box.height : -box.height) / 2 };
}
