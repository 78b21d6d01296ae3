import { isList, isObject, type Json } from "../gate/json.js";

/** The configured secrets, by name. None of them is ever recorded. */
export type Secrets = ReadonlyMap<string, string>;

/** The text with each secret replaced by its name. */
export function redactText(text: string, secrets: Secrets): string {
  let redacted = text;
  for (const [name, value] of secrets) redacted = redacted.replaceAll(value, () => `[secret ${name}]`);
  return redacted;
}

/**
 * As `redactText`, for a text that is still growing. Its last words are held back whatever they are: if that
 * depended on their being the start of a secret, a reader could guess one letter by letter.
 */
export function redactStart(text: string, secrets: Secrets): string {
  const redacted = redactText(text, secrets);
  const values = [...secrets.values()];
  const longest = Math.max(0, ...values.map(({ length }) => length));
  const words = Math.max(0, ...values.map((value) => value.split(/\s/).length));
  const end = redacted.slice(Math.max(0, redacted.length - longest));
  return redacted.slice(0, redacted.length - end.split(/\s/).slice(-words).join(" ").length);
}

/** The value with each secret, in any text, key or number, replaced by its name. */
export function redact(value: Json, secrets: Secrets): Json {
  if (secrets.size === 0) return value;
  if (isList(value)) return value.map((item) => redact(item, secrets));
  if (isObject(value)) {
    const entries = Object.entries(value).map(([key, inner]) => [
      redactText(key, secrets),
      redact(inner, secrets),
    ]);
    return Object.fromEntries(entries);
  }
  const redacted = redactText(String(value), secrets);
  return redacted === String(value) ? value : redacted;
}
