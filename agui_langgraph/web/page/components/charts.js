/** @import { Component, Host } from "./registry.js" */
/** @import { Point } from "./series.js" */
import { el, setText, svg } from "../dom.js";
import { asText, counted } from "../format.js";
import { LongTable, setCells } from "../long-table.js";
import { barPoints, formatTick, linePoints, thinned, ticksFor } from "./series.js";

/** @typedef {(value: number) => number} Scale From a value to 0 at the top, 100 at the bottom. */
/** @typedef {{ line?: string, area: string, dots?: string }} Paths */

/** Of a label, in pixels, near enough to tell what fits. */
const [LETTER_WIDTH, LINE_HEIGHT, LABEL_GAP] = [7, 13, 32];
const MAX_DOTS = 40;
const MAX_SPOKEN = 12;

/** @type {Component} */
export const lineChart = (host) => chart(host, "line", linePoints, linePaths);
/** @type {Component} */
export const barChart = (host) => chart(host, "bar", barPoints, barPaths);

/**
 * The plot is stretched to fit, so its labels are HTML and keep their size.
 * @param {Host} host
 * @param {"line" | "bar"} kind
 * @param {(raw: unknown) => Point[]} read
 * @param {(points: Point[], y: Scale) => Paths} outline
 * @returns {ReturnType<Component>}
 */
function chart({ element, signal }, kind, read, outline) {
  /** @type {Point[]} */
  let points = [];
  /** @type {Scale} */
  let y = () => 0;
  let [unit, width, pointedAt] = ["", 0, -1];

  const [title, readout] = [el("h3"), el("span", "muted readout")];
  const [yAxis, xAxis, barValues] = ["y-axis", "x-axis", "bar-values"].map((name) => el("div", name));
  const paths = Object.fromEntries(
    ["grid", "area", "zero", "line", "dots", "cursor"].map((name) => [name, svg("path", { class: name })]),
  );
  const plot = svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" }, ...Object.values(paths));
  const field = el("div", "plot", plot, barValues);
  const figure = el("div", { className: `chart ${kind}`, role: "img", tabIndex: 0 }, yAxis, field, xAxis);
  const table = new LongTable((row, index) => setCells(row, [points[index].label, points[index].text]));
  const values = el("details", "values", el("summary", {}, "Values"), table.element);
  element.append(el("div", "panel", el("header", {}, title, readout), figure, values));

  /** @param {Point} point */
  const reading = ({ label, text }) => `${label}: ${text ? `${text} ${unit}`.trim() : "no value"}`;

  /** @param {number} index Of the point to read out, or -1. */
  function pointAt(index) {
    pointedAt = index;
    const [point, latest] = [points[index], points.findLast(({ text }) => text)];
    paths.cursor.setAttribute("d", point ? `M${point.at},0V100` : "");
    setText(readout, point ? reading(point) : kind === "line" && latest ? `${latest.text} ${unit}` : unit);
  }

  function drawLabels() {
    if (kind === "line") return xAxis.replaceChildren(...lineLabels(points, width));
    const slot = width / points.length;
    const fits = (/** @type {string} */ text) => text.length * LETTER_WIDTH <= slot - 2;
    const every = Math.ceil(LINE_HEIGHT / slot) || 1;
    const named = points.filter((_, index) => index % every === 0);
    xAxis.classList.toggle("upright", !points.every(({ label }) => fits(label)));
    xAxis.replaceChildren(...named.map(({ label, at }) => placed(label, { marginLeft: `${at}%` })));
    const numbered = points.every(({ text }) => fits(text)) ? points.filter(({ text }) => text) : [];
    barValues.replaceChildren(
      ...numbered.map(({ text, at, value = 0 }) =>
        placed(text, { left: `${at}%`, top: `${y(Math.max(0, value))}%` }),
      ),
    );
  }

  function drawValues() {
    if (values.open) table.update(["Point", unit || "Value"], points.length);
  }

  values.ontoggle = drawValues;
  table.element.ariaLabel = "Values";
  field.onpointermove = ({ clientX }) => {
    const at = (100 * (clientX - field.getBoundingClientRect().left)) / width;
    const distance = (/** @type {number} */ index) => Math.abs(points[index].at - at);
    pointAt(points.reduce((best, _, index) => (distance(index) < distance(best) ? index : best), 0));
  };
  field.onpointerleave = figure.onblur = () => pointAt(-1);
  figure.onkeydown = ({ key }) => {
    const step = { ArrowRight: 1, ArrowLeft: -1 }[key];
    if (step) pointAt(Math.max(0, Math.min(pointedAt + step, points.length - 1)));
  };
  const resizes = new ResizeObserver(([{ contentRect }]) => {
    width = contentRect.width;
    // Upright labels change the page's height, which may not happen while sizes are being reported.
    requestAnimationFrame(drawLabels);
  });
  resizes.observe(field);
  signal.addEventListener("abort", () => resizes.disconnect());

  return (props) => {
    points = read(props.points);
    unit = asText(props.unit);
    const ticks = ticksFor(points);
    const [bottom, top] = [ticks[0], ticks[ticks.length - 1]];
    y = (value) => 100 * ((top - value) / (top - bottom));
    const grid = ticks.map((tick) => `M0,${y(tick)}H100`).join("");
    const drawn = { grid, zero: `M0,${y(0)}H100`, ...outline(thinned(points), y) };
    for (const [name, path] of Object.entries(drawn)) paths[name].setAttribute("d", path);
    yAxis.replaceChildren(...ticks.toReversed().map((tick) => el("span", {}, formatTick(tick))));
    drawLabels();
    drawValues();
    pointAt(pointedAt);
    setText(title, asText(props.title));
    const spoken = points.slice(-MAX_SPOKEN).map(reading).join(", ");
    figure.ariaLabel = `${asText(props.title)}, ${kind} chart of ${counted(points.length, "point")}. ${spoken}`;
  };
}

/** @type {(points: Point[], y: Scale) => Paths} A gap ends one line, and the next value begins another. */
function linePaths(points, y) {
  /** @type {{ at: number, place: string }[][]} */
  const runs = [[]];
  for (const { at, value } of points) {
    if (value === undefined) runs.push([]);
    else runs[runs.length - 1].push({ at, place: `${at},${y(value)}` });
  }
  const lines = runs
    .filter((run) => run.length > 1)
    .map((run) => ({ from: run[0].at, path: `M${run.map(({ place }) => place).join("L")}` }));
  const dotted = runs.filter((run) => run.length === 1 || points.length <= MAX_DOTS).flat();
  return {
    line: lines.map(({ path }) => path).join(""),
    area: lines.map(({ from, path }) => `${path}V${y(0)}H${from}Z`).join(""),
    dots: dotted.map(({ place }) => `M${place}h0`).join(""),
  };
}

/** @type {(points: Point[], y: Scale) => Paths} */
function barPaths(points, y) {
  const width = Math.min(64 / points.length, 14);
  const bars = points.map(({ at, value }) =>
    value === undefined ? "" : `M${at - width / 2},${y(0)}V${y(value)}h${width}V${y(0)}Z`,
  );
  return { area: bars.join("") };
}

/**
 * The labels of both ends, and of as many points between as fit. Each stands under its own point.
 * @type {(points: Point[], width: number) => HTMLElement[]}
 */
function lineLabels(points, width) {
  /** @param {Point} point */
  const reach = ({ label }) => (100 * Math.max(label.length * LETTER_WIDTH, 24)) / width;
  const last = points[points.length - 1];
  let freeFrom = 0;
  return points.flatMap((point, index) => {
    const edge = points.length === 1 ? "" : index === 0 ? "first" : point === last ? "last" : "";
    const room = Math.min(point.at - freeFrom, 100 - reach(last) - point.at);
    if (!edge && points.length > 1 && !(room > reach(point) * 0.5 + (100 * LABEL_GAP) / width)) return [];
    freeFrom = point.at + reach(point) * (edge ? 1 : 0.5);
    return Object.assign(placed(point.label, { marginLeft: `${point.at}%` }), { className: edge });
  });
}

/** @type {(text: string, place: Partial<CSSStyleDeclaration>) => HTMLElement} */
function placed(text, place) {
  const label = el("span", { title: text }, text);
  Object.assign(label.style, place);
  return label;
}
