import { digestOf } from "../base/digest.js";
import { redact, type Secrets } from "../chain/redaction.js";
import type { Sealed, StoredAsk } from "../chain/rows.js";
import type { JsonObject } from "../gate/json.js";

/** The part of a seal that comes from the current call. The rest is what the person was shown. */
export type SealFacts = Omit<Sealed, "codes" | "private">;

const CHANGES: readonly (readonly [keyof SealFacts, string])[] = [
  ["definition", "the tool's definition has changed"],
  ["effects", "the tool's label has changed"],
  ["result", "the tool's label has changed"],
  ["workspace", "the workspace has changed"],
  ["documents", "the page or file that it names has changed since the person was asked"],
];

/** SHA-256 over the RFC 8785 JSON of everything that an approval is bound to. */
export function sealOf(sealed: Sealed, args: JsonObject): string {
  return digestOf({ ...sealed, args });
}

/** Recomputes the seal for the current call. Returns why the stored approval does not match, if it does not. */
export function sealFault(
  ask: StoredAsk,
  binding: SealFacts,
  args: JsonObject,
  secrets: Secrets,
): string | undefined {
  const { codes, private: shown } = ask.sealed;
  if (sealOf({ ...binding, codes, private: shown }, args) !== ask.seal) {
    const change = CHANGES.find(([part]) => digestOf(binding[part]) !== digestOf(ask.sealed[part]));
    return change?.[1] ?? "it was given for another call";
  }
  return digestOf(ask.args) === digestOf(redact(args, secrets)) ? undefined : "its card showed another call";
}
