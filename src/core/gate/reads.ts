import type { Call } from "./call.js";
import { isList, isObject, type Json } from "./json.js";
import { destinationsOf, type Effect, isRead, type Label } from "./label.js";

const URL_TEXT = /^[a-z][a-z\d+.-]*:\/\/\S+$/i;

/** The pages, files and URLs that a call asks to read. What a call sends, it does not read, whatever that looks like. */
export function namesRead(call: Call, label: Label, effects: readonly Effect[]): string[] {
  if (!effects.some(isRead)) return [];
  const values =
    label.content === "all" ? [call.args] : destinationsOf(label, call.args).map(({ value }) => value);
  return [
    ...(call.pages ?? []).map(({ path }) => path),
    ...call.files.flatMap(({ places }) => places.slice(-1)),
    ...values.flatMap(urlsIn),
  ];
}

function urlsIn(value: Json): string[] {
  if (typeof value === "string") return URL_TEXT.test(value) ? [value] : [];
  if (isList(value)) return value.flatMap(urlsIn);
  return isObject(value) ? Object.values(value).flatMap(urlsIn) : [];
}
