/** The fields of a form for a JSON Schema. What no plain input can hold is asked for as JSON. */
/** @import { Field } from "./fields.js" */
import { asList, asText, isRecord } from "../format.js";

/** @typedef {Record<string, any>} Schema */

/** @type {Record<string, string>} The type of field for each format of string. */
const FORMATS = {
  date: "date",
  time: "time",
  "date-time": "date-time",
  email: "email",
  uri: "url",
  password: "password",
};
const BOUNDS = ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minLength", "maxLength"];
/** A default longer than this, such as a prompt, gets a box of several lines. */
const ONE_LINE = 60;
const MAX_REFERENCES = 16;

/**
 * A field for each property of an object. None if the schema lists no properties.
 * @param {Schema} schema
 */
export function fieldsFor(schema) {
  const { properties, required } = resolve(schema, schema);
  return Object.entries(isRecord(properties) ? properties : {}).map(([name, property]) =>
    fieldFor(name, property, schema, asList(required).includes(name)),
  );
}

/** @type {(name: string, property: Schema, root: Schema, required: boolean) => Field} */
export function fieldFor(name, property, root, required) {
  const schema = resolve(property, root);
  /** @type {Field} */
  const field = {
    name,
    label: asText(property?.title ?? name),
    hint: asText(schema.description),
    value: schema.default ?? schema.const,
    ...Object.fromEntries(BOUNDS.map((bound) => [bound, schema[bound]])),
    ...inputFor(schema, root),
  };
  if (field.type === "checkbox") return field;
  if (!required && field.value == null) return field;
  // It may not be left out: the graph would then use a default that the user has cleared.
  if (schema.nullable) return { ...field, emptyValue: null };
  if (field.type === "lines") return { ...field, emptyValue: [] };
  const mayBeBlank = ["text", "textarea"].includes(field.type ?? "") && !required && !schema.minLength;
  return mayBeBlank ? { ...field, emptyValue: "" } : { ...field, required: true };
}

/** @type {(schema: Schema, root: Schema) => Partial<Field>} */
function inputFor(schema, root) {
  const { type, format, choices } = schema;
  if (schema.enum || "const" in schema) {
    return { type: "select", options: asList(schema.enum ?? [schema.const]).filter((each) => each !== null) };
  }
  if (choices?.every((/** @type {Schema} */ choice) => "const" in choice)) {
    const pick = (/** @type {string} */ key) => choices.map((/** @type {Schema} */ choice) => choice[key]);
    return { type: "select", options: pick("const"), optionLabels: pick("title") };
  }
  if (type === "boolean") {
    // An unticked box could not tell "no" from "not answered".
    const undecided = { type: "select", options: [true, false], optionLabels: ["Yes", "No"] };
    return typeof schema.default === "boolean" ? { type: "checkbox" } : undecided;
  }
  if (type === "number" || type === "integer") return { type };
  if (isDecimal(choices)) return { type: "decimal" };
  if (type === "string") {
    const isLong = asText(schema.default).length > ONE_LINE || asText(schema.default).includes("\n");
    return { type: FORMATS[format] ?? (isLong ? "textarea" : "text") };
  }
  const items = type === "array" ? resolve(schema.items, root) : {};
  const hints = (/** @type {string[]} */ ...parts) =>
    [asText(schema.description), ...parts].filter(Boolean).join(" · ");
  if (items.type === "string" && !asList(schema.default).some((item) => /^\s*$|\n/.test(item))) {
    return { type: "lines", hint: hints("One on each line", asList(items.enum).join(", ")) };
  }
  const keys = Object.keys(schema.properties ?? items.properties ?? {});
  return {
    type: "json",
    hint: hints(`JSON${type ? ` ${type}` : ""}${keys.length ? ` with ${keys.join(", ")}` : ""}`),
  };
}

/** @param {Schema[] | undefined} choices pydantic describes a `Decimal` as a number or a string. */
const isDecimal = (choices) => choices?.map(({ type }) => type).join() === "number,string";

/**
 * Follows references, and takes null out of a union. Adds `nullable`, and `choices` if several remain.
 * @type {(schema: unknown, root: Schema, depth?: number) => Schema}
 */
function resolve(schema, root, depth = 0) {
  if (!isRecord(schema) || depth > MAX_REFERENCES) return {};
  const { $ref, allOf, anyOf, oneOf, ...own } = schema;
  const types = Array.isArray(own.type) ? own.type.map((type) => ({ type })) : undefined;
  if (types) delete own.type;
  const target = asText($ref)
    .split("/")
    .slice(1)
    .reduce((/** @type {any} */ part, key) => part?.[key], root);
  const members = $ref ? [target] : asList(anyOf ?? oneOf ?? allOf ?? types);
  const choices = members.map((each) => resolve(each, root, depth + 1)).filter(({ type }) => type !== "null");
  const nullable = choices.length < members.length;
  if (!choices.length) return own;
  if (choices.length === 1) return { nullable, ...choices[0], ...own };
  return { nullable, choices, ...(isDecimal(choices) && { ...choices[0], type: undefined }), ...own };
}
