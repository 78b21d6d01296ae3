import { isList, isObject, type Json, type JsonObject } from "./json.js";

/** One part of a call's arguments, under its dotted name. */
export type Field =
  /** It has one of the names that were asked for. */
  | { readonly kind: "named"; readonly name: string; readonly value: Json }
  /** It was sent, and no name covers it. */
  | { readonly kind: "other"; readonly name: string; readonly value: Json }
  /** It was asked for, and was not sent. */
  | { readonly kind: "missing"; readonly name: string };

/**
 * Splits arguments by a list of dotted names, leaving nothing out. A name reaches through objects and
 * through lists of objects, and each element of such a list answers for itself.
 */
export function fieldsOf(args: JsonObject, names: readonly string[]): Field[] {
  const fields: Field[] = [];
  collect(args, "", names, fields);
  return fields;
}

/** Every value that was sent under a dotted name. */
export function valuesAt(args: JsonObject, name: string): Json[] {
  return fieldsOf(args, [name]).flatMap((field) => (field.kind === "named" ? [field.value] : []));
}

/**
 * Whether a field that no name covers may still hold `name`: in a shape that we cannot look into, or in another
 * letter case, which some JSON libraries accept.
 */
export function mayHide(field: Field, name: string): boolean {
  if (field.kind !== "other" || field.value === null) return false;
  return caseless(`${name}.`).startsWith(caseless(`${field.name}.`));
}

/** Whether two dotted names are the same, or one lies inside the other. */
export function overlaps(a: string, b: string): boolean {
  return a === b || a.startsWith(`${b}.`) || b.startsWith(`${a}.`);
}

/** A name without its letter case. Upper case comes first, since only that takes `ı` and `ſ` to ASCII. */
export function caseless(name: string): string {
  return name.toUpperCase().toLowerCase();
}

function collect(object: JsonObject, prefix: string, names: readonly string[], fields: Field[]): void {
  for (const key of Object.keys(object)) {
    const [name, value = null] = [prefix + key, object[key]];
    // A key with a dot in it is not the nested argument that it spells.
    if (key.includes(".")) fields.push({ kind: "other", name, value });
    else if (names.includes(name)) fields.push({ kind: "named", name, value });
    else descend(value, name, names, fields);
  }
  for (const name of names) {
    const dot = name.indexOf(".", prefix.length);
    const key = name.slice(prefix.length, dot === -1 ? undefined : dot);
    if (!Object.hasOwn(object, key)) fields.push({ kind: "missing", name });
  }
}

function descend(value: Json, name: string, names: readonly string[], fields: Field[]): void {
  const below = names.filter((other) => other.startsWith(`${name}.`));
  if (below.length > 0 && isObject(value)) {
    collect(value, `${name}.`, below, fields);
  } else if (below.length > 0 && isList(value) && value.length > 0) {
    for (const element of value) descend(element, name, below, fields);
  } else {
    fields.push({ kind: "other", name, value });
  }
}
