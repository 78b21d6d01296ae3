import { jsonText, parseJson } from "../base/json-text.js";
import { isObject, type JsonObject } from "../gate/json.js";
import type { Observation, StoredJson } from "./records.js";
import { redact, type Secrets } from "./redaction.js";

/** Splits the secrets out of arguments, so that they can be stored safely and rebuilt later. */
export function storedArguments(args: JsonObject, secrets: Secrets): StoredJson {
  let parts: NonNullable<StoredJson["parts"]> = [jsonText(args)];
  for (const [secret, value] of secrets) {
    parts = parts.flatMap((part) =>
      typeof part === "string"
        ? part.split(escaped(value)).flatMap((text, at) => (at === 0 ? [text] : [{ secret }, text]))
        : [part],
    );
  }
  const redacted = redact(args, secrets);
  return { args: isObject(redacted) ? redacted : {}, parts: parts.length > 1 ? parts : undefined };
}

/** Rebuilds stored arguments with the current secrets. If a secret has changed since, the seal will not match. */
export function restoredArguments({ args, parts }: StoredJson, secrets: Secrets): JsonObject {
  return parts === undefined ? args : parseJson(joinedAtSecrets(parts, secrets));
}

/** JSON that was cut at each secret, with the value that each has now. */
export function joinedAtSecrets(parts: NonNullable<StoredJson["parts"]>, secrets: Secrets): string {
  const texts = parts.map((part) =>
    typeof part === "string" ? part : escaped(secrets.get(part.secret) ?? ""),
  );
  return texts.join("");
}

/** An observation as it is stored. A file's name may hold a secret. */
export function storedObservation(observation: Observation, secrets: Secrets): StoredJson {
  return storedArguments(parseJson(jsonText(observation)), secrets);
}

/** The observation that was stored. */
export function restoredObservation(stored: StoredJson, secrets: Secrets): Observation {
  return parseJson(jsonText(restoredArguments(stored, secrets)));
}

function escaped(text: string): string {
  return JSON.stringify(text).slice(1, -1);
}
