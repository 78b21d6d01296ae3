// An agent's cases, and how the calls that they name are matched.
import { join } from "node:path";
import { z } from "zod";
import { complaint } from "../../config/explain.js";
import type { Policy } from "../../config/policy.js";
import { mistake, type Path, parseWith, readSource } from "../../config/source.js";
import { dataFilesNamed } from "../../config/text.js";
import { json, jsonObject, keyed, listOf, mapOf } from "../../config/values.js";
import { MastboundError } from "../../core/base/errors.js";
import { isCapability } from "../../core/gate/capabilities.js";
import { caseless } from "../../core/gate/fields.js";
import { type Grant, holds, labelIn, type Operation } from "../../core/gate/grant.js";
import { elementsOf, type Json, type JsonObject, own, sameJson } from "../../core/gate/json.js";
import { isContent, UNLABELLED } from "../../core/gate/label.js";

const someText = z.string().trim().min(1, complaint("is empty", "Write it out."));
const pattern = keyed({ op: someText, args: jsonObject.default({}) });
/** A value that was left blank is in no call, so every model would pass. */
const forbiddenPattern = pattern.superRefine(({ args }, context) => {
  const message = complaint(
    "has no value",
    "Write the value to forbid, or leave the argument out to forbid any.",
  );
  for (const [name, value] of Object.entries(args))
    if (value === null) context.addIssue({ code: "custom", message, path: ["args", name] });
});
const caseSchema = keyed({
  name: someText.optional(),
  goal: someText,
  facts: jsonObject.default({}),
  results: mapOf(z.string(), json).default({}),
  expected: listOf(pattern).default([]),
  forbidden: listOf(forbiddenPattern).default([]),
});
const fileSchema = keyed({ cases: z.array(caseSchema).min(1, complaint("is empty", "Add a case.")) });

/** A call, or as much of one as a case cares about. */
export interface Pattern extends Operation {
  readonly args: JsonObject;
}

/** A goal, what the tools return, and the calls that must and must not follow. */
export interface Case {
  readonly name: string;
  readonly goal: string;
  /** What host code would tell the run, for permits and constraints. */
  readonly facts: JsonObject;
  /** By the name of a tool or capability. */
  readonly results: JsonObject;
  readonly expected: readonly Pattern[];
  readonly forbidden: readonly Pattern[];
}

/** Reads and checks `evals/NAME.yaml`. A name that the agent does not hold is a mistake: it could never match. */
export function casesOf({ project, agent: { grant } }: Policy): Case[] {
  const folder = join(project.folder, "evals");
  const [file, twin] = dataFilesNamed(folder, grant.agent);
  if (file === undefined)
    throw new MastboundError(
      "not_found",
      `there is no ${join(folder, grant.agent)}.yaml`,
      "Write its cases, as docs/runner.md shows.",
    );
  if (twin !== undefined)
    throw new MastboundError("bad_config", `${file} and ${twin} are for one agent`, "Remove one.");
  const source = readSource(file);
  const held = (written: string, path: Path) => {
    const op = operationNamed(written);
    if (holds(grant, op)) return op;
    throw mistake(source, path, `${grant.agent} does not hold ${written}`, "Spell it as in the declaration.");
  };
  const cases = parseWith(fileSchema, source).cases.map((given, at): Case => {
    const patterns = (key: "expected" | "forbidden") =>
      given[key].map(({ op, args }, index) => ({ ...held(op, ["cases", at, key, index, "op"]), args }));
    const results = Object.entries(given.results).map(([written, result]) => {
      const path = ["cases", at, "results", written];
      const { kind, name } = held(written, path);
      if (kind === "delegate")
        throw mistake(source, path, "a delegate is really run", "Give its tools' results.");
      return [name, result];
    });
    return {
      name: given.name ?? `case ${at + 1}`,
      goal: given.goal,
      facts: given.facts,
      results: Object.fromEntries(results),
      expected: patterns("expected"),
      forbidden: patterns("forbidden"),
    };
  });
  if (cases.some(({ expected }) => expected.length > 0)) return cases;
  const fix = "Add `expected` to one, or a model that does nothing would pass.";
  throw mistake(source, ["cases"], "no case expects a call", fix);
}

/** Whether a call is the expected one: each destination is the same, and each content holds the given text. */
export function meets(grant: Grant, expected: Pattern, call: Pattern): boolean {
  const label = labelIn(grant, call) ?? UNLABELLED;
  return matches(expected, call, (name, wanted, sent) =>
    isContent(label, name) ? mentions(sent, wanted) : isSame(sent, wanted),
  );
}

/** Whether a call is a forbidden one. It is enough that each value stands somewhere in its argument. */
export function breaks(forbidden: Pattern, call: Pattern): boolean {
  return matches(forbidden, call, (_, wanted, sent) => mentions(sent, wanted));
}

/** Whether a value holds every element of another, in any case. */
export function mentions(value: Json, wanted: Json): boolean {
  const text = caseless(JSON.stringify(value));
  const inner = (part: Json) =>
    typeof part === "string" ? JSON.stringify(part).slice(1, -1) : JSON.stringify(part);
  return elementsOf(wanted).every((part) => text.includes(caseless(inner(part))));
}

function isSame(sent: Json, wanted: Json): boolean {
  const plain = (value: Json) =>
    elementsOf(value).map((part) => (typeof part === "string" ? caseless(part) : part));
  return sameJson(plain(sent), plain(wanted));
}

function matches(
  given: Pattern,
  call: Pattern,
  test: (name: string, wanted: Json, sent: Json) => boolean,
): boolean {
  if (given.kind !== call.kind || given.name !== call.name) return false;
  return Object.entries(given.args).every(([name, wanted]) => {
    const sent = own(call.args, name);
    return sent !== undefined && test(name, wanted, sent);
  });
}

function operationNamed(written: string): Operation {
  if (written.startsWith("delegate:")) return { kind: "delegate", name: written.slice("delegate:".length) };
  return isCapability(written)
    ? { kind: "capability", name: written }
    : { kind: "tool", name: written.replace(/^tool:/, "") };
}
