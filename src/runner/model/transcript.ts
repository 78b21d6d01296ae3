// What was said in a driven run, line by line. It is all that a process needs to go on where another stopped.

import { sha256 } from "../../core/base/digest.js";
import { jsonText, parseJson } from "../../core/base/json-text.js";
import type { StoredJson } from "../../core/chain/records.js";
import { redact, redactText, type Secrets } from "../../core/chain/redaction.js";
import { joinedAtSecrets, storedArguments } from "../../core/chain/stored.js";
import type { Operation } from "../../core/gate/grant.js";
import { isObject, type JsonObject } from "../../core/gate/json.js";
import type { DrivenRunState, DrivenRuns } from "../../store/runner/driven-runs.js";

/** A call that a model, or a script, chose. It has no `args` if they were not a JSON object. */
export type ChosenCall = {
  readonly kind: "call";
  readonly name: string;
  readonly args?: JsonObject;
  /** A script names the operation itself. */
  readonly op?: { readonly kind: Operation["kind"]; readonly name: string };
  /** What the provider wants back with the call, such as a signature. */
  readonly meta?: JsonObject;
};

/** How a call ended. It is `failed` if it ran and gave an error, and `unknown` if it may have run. */
export const CALL_ENDS = ["ran", "failed", "refused", "denied", "not_run", "unknown"] as const;

/** One of `CALL_ENDS`. */
export type CallEnd = (typeof CALL_ENDS)[number];

/** A model's reasoning, in the form in which its provider wants it back. */
export type Reasoning = {
  /** Anthropic's thinking blocks, each with its signature. */
  readonly blocks?: readonly { readonly text: string; readonly meta?: JsonObject }[];
  /** The fields of a Chat Completions message that held it, which differ from one provider to the next. */
  readonly fields?: JsonObject;
};

/** One line of a transcript. A delegate's lines are `under` the record that handed it the work. */
export type Line = { readonly under?: number } & (
  | { readonly kind: "goal"; readonly text: string }
  | { readonly kind: "attachment"; readonly name: string; readonly text: string }
  /** The model's turn. Its calls follow at once, and they are then made one at a time, in order. */
  | {
      readonly kind: "said";
      readonly text: string;
      /** It is sent back only to the route that it came from. */
      readonly reasoning?: Reasoning & { readonly route?: string };
      /** Set if the reply was stopped, cut or filtered, so that it is no answer. */
      readonly incomplete?: true;
    }
  | ChosenCall
  /** Written before the guard is called, so that a call which was cut off is known not to be made again. */
  | { readonly kind: "began" }
  | { readonly kind: "held"; readonly approval: string }
  | { readonly kind: "handed"; readonly seq: number }
  | {
      readonly kind: "result";
      readonly text: string;
      readonly error: boolean;
      /** Set if it is a page, a memory or a skill. */
      readonly stored?: boolean;
      /** Release 0.1.0 did not store it. */
      readonly end?: CallEnd;
    }
  /** The request was too large ever to be sent. What came since the model last spoke is left out of later ones. */
  | { readonly kind: "too_large" }
);

/** A stored transcript line: secrets are replaced by their names, and `parts` allows them to be restored. */
interface Stored extends Pick<StoredJson, "parts"> {
  readonly line: Line;
  readonly digest?: string;
}

/** A line in the form that the ledger keeps, which holds no configured secret. */
export function stored(line: Line, secrets: Secrets): string {
  const { parts } = storedArguments(line, secrets);
  const digest = parts && sha256(jsonText(line));
  return jsonText({ line: redacted(line, secrets), parts, digest } satisfies Stored);
}

/** A stored line for a person to read. */
export function shown(text: string): Line {
  const { line }: Stored = parseJson(text);
  return line;
}

/**
 * Restores a stored line as the model first saw it. If a secret has changed, it stays redacted and its call
 * is not made.
 */
export function restored(text: string, secrets: Secrets): Line {
  const { line, parts, digest }: Stored = parseJson(text);
  if (parts === undefined) return line;
  const whole = joinedAtSecrets(parts, secrets);
  if (sha256(whole) === digest) return parseJson(whole);
  return line.kind === "call" ? { ...line, args: undefined } : line;
}

/** Returns the stored lines of a chat's earlier runs, oldest first. It stops at a deleted run. */
export async function earlierRuns(
  drivenRuns: DrivenRuns,
  state: DrivenRunState,
): Promise<{ readonly run: string; readonly lines: readonly string[] }[]> {
  const runs = [];
  for (let { after } = state; after !== undefined; after = (await drivenRuns.find(after.run))?.state.after) {
    runs.push({ run: after.run, lines: (await drivenRuns.lines(after.run)).slice(0, after.lines) });
  }
  return runs.reverse().filter(({ lines }) => lines.length > 0);
}

function redacted(line: Line, secrets: Secrets): Line {
  const object = (given: JsonObject | undefined) => {
    const clean = given && redact(given, secrets);
    return isObject(clean) ? clean : undefined;
  };
  const named = "name" in line ? { ...line, name: redactText(line.name, secrets) } : line;
  if (named.kind === "call") return { ...named, args: object(named.args), meta: object(named.meta) };
  if (named.kind === "said" && named.reasoning)
    return { ...named, text: redactText(named.text, secrets), reasoning: object(named.reasoning) };
  return "text" in named ? { ...named, text: redactText(named.text, secrets) } : named;
}
