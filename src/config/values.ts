// The schemas of the small values that both YAML files are made of.

import parseDuration from "parse-duration";
import { z } from "zod";
import { normalHost } from "../core/base/host-names.js";
import { LOCAL, OPEN_WEB } from "../core/gate/grant.js";
import type { Json, JsonObject } from "../core/gate/json.js";
import { isNumber } from "../core/gate/json.js";
import { masked, unmasked } from "../platform/number-mask.js";
import { complaint } from "./explain.js";

/** Lists up to this length are checked in full, since reporting every error is cheap. */
const SHORT = 8;

/** An object with known keys, in any letter case. An unknown key is an error. */
export function keyed<Shape extends z.ZodRawShape>(shape: Shape) {
  const unknownKey = complaint("is not a known key", `The keys here are ${Object.keys(shape).join(", ")}.`);
  const error = (issue: { code?: string }) => (issue.code === "unrecognized_keys" ? unknownKey : undefined);
  return z.preprocess(withLowerCaseKeys, z.strictObject(shape, { error }));
}

/** A schema for an object whose keys are all optional. The object itself may be missing or null. */
export function section<Shape extends z.ZodRawShape>(shape: Shape) {
  return z.preprocess((given) => given ?? {}, keyed(shape)).prefault({});
}

/** One of a few fixed words, in any letter case. */
export function word<const Words extends readonly [string, ...string[]]>(words: Words, otherwise = "") {
  const error = complaint("is not a known word", `Write one of: ${words.join(", ")}${otherwise}.`);
  const tidy = (value: unknown) => (typeof value === "string" ? value.trim().toLowerCase() : value);
  return z.preprocess(tidy, z.enum(words, { error }));
}

/** Wraps a list schema so that a long list is checked only up to its first bad item, which saves memory. */
export function untilFault<List extends z.ZodArray>(list: List) {
  const cut = (given: unknown) => {
    if (!Array.isArray(given) || given.length <= SHORT) return given;
    const fault = given.findIndex((item) => !z.validate(list.element, item));
    return fault === -1 ? given : given.slice(0, fault + 1);
  };
  return z.preprocess(cut, list).nonoptional();
}

/** A list. One item may stand alone, and a key with nothing after it is an empty list. */
export function listOf<Item extends z.ZodType>(item: Item) {
  return z.union([
    untilFault(z.array(item)),
    item.transform((one) => [one]),
    z.null().transform((): z.output<Item>[] => []),
  ]);
}

/** Values by name. A key with nothing after it is an empty set. */
export function mapOf<Value extends z.ZodType>(key: z.ZodType<string, string>, value: Value) {
  const cut = (given: unknown) => {
    const entries = jsonObject.safeParse(given).success ? Object.entries(Object(given)) : [];
    const isFault = ([name, inner]: [string, unknown]) => !z.validate(key, name) || !z.validate(value, inner);
    const fault = entries.length > SHORT ? entries.findIndex(isFault) : -1;
    return fault === -1 ? (given ?? {}) : Object.fromEntries(entries.slice(0, fault + 1));
  };
  return z.preprocess(cut, z.record(key, value));
}

/** Text, or a number or truth value that YAML did not take for text. */
export const scalarText = z.preprocess(
  (given) => (isNumber(given) ? String(given) : given),
  z.union([z.string(), z.number(), z.boolean()]).transform(String),
);

/** Any JSON value. */
export const json: z.ZodType<Json> = z.preprocess(masked, z.json()).transform((value) => unmasked(value));

/** A bound on numbers. A long one is rounded, which `isBetween` allows for. */
export const bound = z.preprocess((given) => (isNumber(given) ? Number(given) : given), z.number());

/** An object that was parsed from JSON, passed on as it is: nothing in it is copied, checked or dropped. */
export const jsonObject = z.custom<JsonObject>(
  (value) => typeof value === "object" && value !== null && !Array.isArray(value) && !isNumber(value),
  complaint("must be an object", "Write it as { … }."),
);

/** A name with no wildcards. */
export const exactName = z
  .string()
  .trim()
  .min(1, complaint("is empty", "Write a name."))
  .regex(/^[^*?]*$/, complaint("is a wildcard", "Wildcards are not allowed: name each one."))
  .refine(
    (name) => !/[\p{C}\u2028\u2029]/u.test(name),
    complaint("holds an invisible character", "Retype it."),
  );

/** The name of an agent, which is also its file's. */
export const agentName = exactName.regex(
  /^[A-Za-z0-9][\w-]{0,63}$/,
  complaint("is not a usable name", "Use at most 64 ASCII letters, digits, - and _."),
);

/** The name of a person. */
export const personName = exactName.max(100, complaint("is too long", "Use at most 100 characters."));

/** The name of an integration. It is the first part of each of its tools' names. */
export const integrationName = exactName.regex(
  /^(?=.{1,32}$)[A-Za-z0-9]+(?:(?:-+|_)[A-Za-z0-9]+)*$/,
  complaint("is not a usable name", "Use at most 32 ASCII letters and digits, joined by - or a single _."),
);

/** One exact host name, or one of the keywords `local` and `open_web`. */
export const host = exactName.transform((text, context) => {
  const normal = normalHost(text);
  if (normal !== undefined) return normal;
  const fix = `Write one exact name such as mail.example, with no scheme, port or path; or ${LOCAL} or ${OPEN_WEB}.`;
  context.addIssue({ code: "custom", message: complaint("is not a host name", fix) });
  return z.NEVER;
});

/** A value that may only be written as the name of a variable. */
export const secretReference = z
  .string()
  .trim()
  .regex(/^\$\{[A-Za-z_]\w*\}$/, complaint("would be committed with this file", "Write it as ${NAME}."));

/** A whole number that is not negative. */
export const count = z.int().min(0, complaint("is negative", "Write 0 or more."));

const NOT_A_DURATION = complaint("is not a duration", "Write it with a unit, such as 90s, 2m or 1h30m.");
/** Ten thousand years. Much more, added to the time, is no date. */
const LONGEST = 3_650_000 * 86_400_000;
const UNIT = "ms|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?";
const DURATION = new RegExp(String.raw`^(?:\d+(?:\.\d+)? ?(?:${UNIT}) ?)+$`, "i");

/** A length of time, in milliseconds. */
export const duration = z
  .string({ error: NOT_A_DURATION })
  .trim()
  // The library skips what it does not understand, and a budget must not be guessed at.
  .refine((text) => text.length <= 64 && DURATION.test(text), NOT_A_DURATION)
  .transform((text) => Math.round(parseDuration(text.toLowerCase()) ?? 0))
  .refine((length) => length <= LONGEST, complaint("is too long", "Write at most 3650000d."));

const NO_AMOUNT = complaint(
  "is not an amount of money",
  'Write a plain amount with a point and at most six decimals, such as "0.50".',
);

/** An amount of money, in millionths. */
export const money = z.union([z.string(), z.number()], NO_AMOUNT).transform((amount, context) => {
  const [, whole, fraction = ""] = /^(\d{1,9})(?:\.(\d{1,6}))?$/.exec(String(amount).trim()) ?? [];
  if (whole !== undefined) return Number(whole + fraction.padEnd(6, "0"));
  context.addIssue({ code: "custom", message: NO_AMOUNT });
  return z.NEVER;
});

function withLowerCaseKeys(value: unknown): unknown {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
  const lowered = new Map<string, unknown>();
  for (const [key, inner] of Object.entries(value)) {
    const lower = key.toLowerCase();
    // A key that stands in two spellings keeps the odd one, which is then reported as unknown.
    lowered.set(Object.hasOwn(value, lower) || lowered.has(lower) ? key : lower, inner);
  }
  return Object.fromEntries(lowered);
}
