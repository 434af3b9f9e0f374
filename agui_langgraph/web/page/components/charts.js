/** @import { Component } from "./registry.js" */
import { el, setText } from "../dom.js";
import { asList, asText, formatNumber } from "../format.js";

/** @typedef {[label: unknown, value: number]} Point */
/** @typedef {(value: number) => number} Scale From a value to 0 at the top, 100 at the bottom. */

const MAX_MARKS = 400;
const MAX_LABELLED_BARS = 12;
const TICK = new Intl.NumberFormat(undefined, { notation: "compact", maximumSignificantDigits: 3 });

export const lineChart = chart("line", (points, y) => {
  const numeric = points.every(([x]) => typeof x === "number");
  const xs = points.map(([x], index) => (numeric ? Number(x) : index));
  const [left, right] = [Math.min(...xs), Math.max(...xs)];
  const at = xs.map((x) => (right > left ? (100 * (x - left)) / (right - left) : 50));
  // The closing "h0" makes a lone point a dot.
  const line = `M${points.map(([, value], index) => `${at[index]},${y(value)}`).join("L")}h0`;
  return { line, area: `${line}V${y(0)}H${at[0]}Z` };
});

export const barChart = chart("bar", (points, y) => {
  const slot = 100 / points.length;
  const width = Math.min(slot * 0.64, 14);
  const bars = points.map(
    ([, value], i) => `M${(i + 0.5) * slot - width / 2},${y(0)}V${y(value)}h${width}V${y(0)}Z`,
  );
  return { line: "", area: bars.join("") };
});

/**
 * The plot is stretched to fit, so its labels are HTML and keep their size.
 * @param {"line" | "bar"} kind
 * @param {(points: Point[], y: Scale) => { line: string, area: string }} outline
 * @returns {Component}
 */
function chart(kind, outline) {
  return ({ element }) => {
    const [title, latest, yAxis, xAxis] = [
      el("h3"),
      el("span", "muted"),
      el("div", "y-axis"),
      el("div", "x-axis"),
    ];
    const [area, line] = [svg("path", { class: "area" }), svg("path", { class: "line" })];
    const plot = svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" });
    plot.append(svg("path", { class: "grid", d: "M0,0H100M0,50H100M0,100H100" }), area, line);
    const figure = el("div", { className: `chart ${kind}`, role: "img" }, yAxis, plot, xAxis);
    element.append(el("div", "panel", el("header", {}, title, latest), figure));

    return (props) => {
      const all = asList(props.points).filter((point) => Number.isFinite(point?.[1]));
      const points = thinned(all);
      const values = points.map(([, value]) => value);
      const [low, high] = [-roundUp(-Math.min(0, ...values)), roundUp(Math.max(0, ...values))];
      const top = high > low ? high : 1;
      const paths = points.length
        ? outline(points, (value) => (100 * (top - value)) / (top - low))
        : undefined;
      area.setAttribute("d", paths?.area ?? "");
      line.setAttribute("d", paths?.line ?? "");

      const labelled = kind === "bar" && all.length <= MAX_LABELLED_BARS;
      setLabels(yAxis, [top, (top + low) / 2, low || 0].map(TICK.format));
      setLabels(
        xAxis,
        (labelled || all.length < 2 ? all : [all[0], all.at(-1)]).map(([label]) => asText(label)),
      );
      xAxis.classList.toggle("each", labelled || all.length < 2);

      const unit = asText(props.unit);
      const readings = all
        .slice(-MAX_LABELLED_BARS)
        .map(([x, value]) => `${asText(x)}: ${formatNumber(value)} ${unit}`);
      setText(title, asText(props.title));
      setText(latest, kind === "line" && all.length ? `${formatNumber(all.at(-1)[1])} ${unit}` : unit);
      figure.title = readings.join("\n");
      figure.ariaLabel = `${asText(props.title)}, ${kind} chart of ${all.length} points. ${readings.join(", ")}`;
    };
  };
}

/**
 * Keeps the lowest and highest point of each stretch, so that no spike is lost.
 * @param {Point[]} points
 */
function thinned(points) {
  if (points.length <= MAX_MARKS) return points;
  const size = Math.ceil((2 * points.length) / MAX_MARKS);
  const kept = new Set([0, points.length - 1]);
  for (let start = 0; start < points.length; start += size) {
    let [low, high] = [start, start];
    for (let index = start; index < Math.min(start + size, points.length); index++) {
      if (points[index][1] < points[low][1]) low = index;
      if (points[index][1] > points[high][1]) high = index;
    }
    kept.add(low).add(high);
  }
  return [...kept].sort((a, b) => a - b).map((index) => points[index]);
}

/** @param {number} value */
function roundUp(value) {
  const magnitude = 10 ** Math.floor(Math.log10(value));
  return magnitude * ([1, 2, 3, 4, 5, 6, 8].find((step) => step * magnitude >= value) ?? 10);
}

/** @type {(axis: HTMLElement, labels: string[]) => void} */
function setLabels(axis, labels) {
  axis.replaceChildren(...labels.map((label) => el("span", {}, label)));
}

/** @type {(tag: string, attributes: Record<string, string>) => SVGElement} */
function svg(tag, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}
