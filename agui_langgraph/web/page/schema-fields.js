/** @import { Field } from "./fields.js" */

/** @typedef {Record<string, any>} Schema */

/** @type {Record<string, string>} */
const FIELD_TYPES = { string: "text", number: "number", integer: "number", boolean: "checkbox" };

/**
 * The form for a JSON Schema, and how to make an answer of its values. What no plain input can
 * hold is asked for as JSON.
 * @param {Schema} schema
 * @returns {{ fields: Field[], answer: (values: Record<string, unknown>) => unknown }}
 */
export function formFor(schema) {
  if (!schema.properties) {
    return {
      fields: [{ ...fieldFor("answer", schema, schema, true), label: "Answer" }],
      answer: (v) => v.answer,
    };
  }
  const fields = Object.entries(schema.properties).map(([name, property]) =>
    fieldFor(name, property, schema, schema.required?.includes(name) ?? false),
  );
  return { fields, answer: (values) => values };
}

/** @type {(name: string, property: Schema, root: Schema, required: boolean) => Field} */
function fieldFor(name, property, root, required) {
  const { type, enum: options } = resolve(property, root);
  const kind = options ? "select" : (FIELD_TYPES[type] ?? "json");
  const label = [property.title ?? name, property.description].filter(Boolean).join(": ");
  // A required boolean may be false, where a required checkbox must be ticked.
  return {
    name,
    label,
    type: kind,
    options,
    value: property.default,
    required: required && kind !== "checkbox",
  };
}

/** @type {(schema: Schema, root: Schema) => Schema} Sees through pydantic's optionals and enums. */
function resolve(schema, root) {
  const choices = schema.anyOf?.filter((/** @type {Schema} */ choice) => choice.type !== "null");
  const only = choices?.length === 1 ? choices[0] : schema;
  return root.$defs?.[only.$ref?.replace("#/$defs/", "")] ?? only;
}
