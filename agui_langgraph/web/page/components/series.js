/** The arithmetic of a chart: where its points go, and what its axis says. It draws nothing. */
import { asList, asText, isNumeric, isRecord } from "../format.js";

/**
 * @typedef {object} Point
 * @property {string} label
 * @property {number | undefined} value Undefined for a gap.
 * @property {string} text The value with all its digits.
 * @property {number} at From 0 at the left to 100 at the right.
 */

const ISO_DATE = /^\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?$/;
/** More than a chart has pixels across, so thinning moves nothing that can be seen. */
const STRETCHES = 1000;

/**
 * Bars stand in equal slots, in the order given.
 * @param {unknown} raw
 */
export function barPoints(raw) {
  const pairs = pairsOf(raw);
  return pairs.map((pair, index) => pointAt((100 * (index + 0.5)) / pairs.length, pair));
}

/**
 * Numbers and dates are placed by their size, and other labels evenly.
 * @param {unknown} raw
 */
export function linePoints(raw) {
  let pairs = pairsOf(raw);
  const labelled = pairs.filter(([x]) => x != null);
  const measure = [measureNumber, measureDate].find(
    (each) => labelled.length && labelled.every(([x]) => Number.isFinite(each(x))),
  );
  if (measure) pairs = labelled.sort(([a], [b]) => measure(a) - measure(b));
  const xs = pairs.map(([x], index) => (measure ? measure(x) : index));
  const span = xs[xs.length - 1] - xs[0];
  return pairs.map((pair, index) => pointAt(span ? (100 * (xs[index] - xs[0])) / span : 50, pair));
}

/** @param {unknown} x */
const measureNumber = (x) => (isNumeric(x) ? Number(x) : NaN);
/** @param {unknown} x */
const measureDate = (x) => (typeof x === "string" && ISO_DATE.test(x) ? Date.parse(x) : NaN);

/** @type {(raw: unknown) => unknown[][]} */
function pairsOf(raw) {
  return asList(raw).map((point, index) => {
    if (Array.isArray(point)) return point;
    if (!isRecord(point)) return [index + 1, point];
    const [first, second] = Object.values(point);
    const key = ["y", "value"].find((name) => name in point);
    return [point.x ?? point.label ?? point.name ?? first, key ? point[key] : second];
  });
}

/** @type {(at: number, pair: unknown[]) => Point} */
function pointAt(at, [x, y]) {
  const value = measureNumber(y);
  const known = Number.isFinite(value);
  return { at, label: asText(x), value: known ? value : undefined, text: known ? asText(y) : "" };
}

/**
 * Round values from the bottom of the axis to its top. Zero is always one of them.
 * @param {Point[]} points
 */
export function ticksFor(points) {
  let [low, high] = [0, 0];
  for (const { value = 0 } of points) [low, high] = [Math.min(low, value), Math.max(high, value)];
  const rough = high / 4 - low / 4;
  const magnitude = 10 ** Math.floor(Math.log10(rough));
  if (!magnitude) return [0, 1];
  const step = magnitude * ([1, 2, 5].find((factor) => factor * magnitude >= rough) ?? 10);
  // Rounded, because 3 × 0.1 is not 0.3 in binary.
  const tidy = (/** @type {number} */ value) => Number(value.toPrecision(12));
  const [first, last] = [Math.floor(tidy(low / step)), Math.ceil(tidy(high / step))];
  return Array.from({ length: last - first + 1 }, (_, index) => tidy((first + index) * step) || 0);
}

const COMPACT = new Intl.NumberFormat(undefined, { notation: "compact", maximumSignificantDigits: 3 });

/** @param {number} value */
export function formatTick(value) {
  const size = Math.abs(value);
  return size && (size < 1e-5 || size >= 1e15) ? value.toExponential() : COMPACT.format(value);
}

/**
 * Keeps the ends, the extremes and a gap of each stretch, so that no spike or step is lost.
 * @param {Point[]} points
 */
export function thinned(points) {
  if (points.length <= 4 * STRETCHES) return points;
  /** @type {Point[][]} */
  const stretches = [];
  for (const point of points) (stretches[Math.floor((point.at * STRETCHES) / 100)] ??= []).push(point);
  return stretches.flatMap((stretch) => {
    const byValue = stretch.filter(({ value }) => value !== undefined);
    byValue.sort((a, b) => Number(a.value) - Number(b.value));
    const gap = stretch.find(({ value }) => value === undefined);
    const kept = [stretch[0], stretch.at(-1), byValue[0], byValue.at(-1), gap];
    return stretch.filter((point) => kept.includes(point));
  });
}
