/** Anything that JSON can hold. */
export type Json = null | boolean | number | ExactNumber | string | readonly Json[] | JsonObject;

/** A JSON object, such as a call's arguments. */
export interface JsonObject {
  readonly [key: string]: Json;
}

/** Whether a value is a list. */
export function isList(value: Json | undefined): value is readonly Json[] {
  return Array.isArray(value);
}

/** Whether a value is an object, and not a list, a number or null. */
export function isObject(value: Json | undefined): value is JsonObject {
  return typeof value === "object" && value !== null && !isList(value) && !isNumber(value);
}

/** Reads a record's own property. Names come from the model, so `constructor` must find nothing. */
export function own<T>(record: Readonly<Record<string, T>>, key: string): T | undefined {
  return Object.hasOwn(record, key) ? record[key] : undefined;
}

/** Whether two values are the same, whatever the order of their keys. */
export function sameJson(a: Json | undefined, b: Json | undefined): boolean {
  if (isList(a) && isList(b)) return a.length === b.length && a.every((item, at) => sameJson(item, b[at]));
  if (isNumber(a) && isNumber(b)) return String(a) === String(b);
  if (!isObject(a) || !isObject(b)) return a === b;
  const keys = Object.keys(a);
  return keys.length === Object.keys(b).length && keys.every((key) => sameJson(a[key], own(b, key)));
}

/** A list's elements at any depth, or the value itself. An empty list counts as one value. */
export function elementsOf(value: Json): readonly Json[] {
  return isList(value) && value.length > 0 ? value.flatMap(elementsOf) : [value];
}

/**
 * A JSON number that a double may change, such as a 64-bit id, kept as it was written. Read and write whatever may
 * hold one with `parseJson` and `jsonText`.
 */
export class ExactNumber {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }

  toString(): string {
    return this.text;
  }

  /** `JSON.stringify` cannot write it as a number. As a string it keeps its digits, which suits a log or a key. */
  toJSON(): string {
    return this.text;
  }
}

/** Whether a value is a number, of either kind. `String` gives its JSON. */
export function isNumber(value: unknown): value is number | ExactNumber {
  return typeof value === "number" || value instanceof ExactNumber;
}

/** Whether a number lies between two bounds. An `ExactNumber` that rounds to a bound counts as outside. */
export function isBetween(value: number | ExactNumber, min: number, max: number): boolean {
  if (typeof value === "number") return value >= min && value <= max;
  return Number(value.text) > min && Number(value.text) < max;
}
