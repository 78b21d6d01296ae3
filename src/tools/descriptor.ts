// What a built-in tool's folder states about it. Its row in core/gate/capabilities.ts says what the rules know.
import { z } from "zod";
import { explain } from "../config/explain.js";
import { MastboundError } from "../core/base/errors.js";
import type { JsonObject } from "../core/gate/json.js";
import type { Prepared } from "../core/ports.js";
import type { Resolver } from "../sandbox/network/addresses.js";
import type { Ledger } from "../store/ledger.js";
import type { Desktop } from "./desktop/desktop.js";
import type { BuiltInContext } from "./ports.js";

/** What the process hands to every built-in tool. */
export interface ToolParts {
  readonly ledger: Ledger;
  readonly desktop: () => Promise<Desktop>;
  /** Left out, the system's resolver is used. */
  readonly resolve?: Resolver;
}

/** One built-in tool. */
export interface Descriptor<Schema extends z.ZodObject = z.ZodObject> {
  /** Its arguments. The schema's description is what a model is told of the tool. */
  readonly schema: Schema;
  /** Checks the arguments and finds the facts for the gate. It changes nothing: only the result's `act` may. */
  readonly prepare: (args: JsonObject, context: BuiltInContext, parts: ToolParts) => Promise<Prepared>;
}

/** Describes a tool. `prepare` should `import()` the tool's code, since listing the tools loads every descriptor. */
export function builtIn<Schema extends z.ZodObject>(
  schema: Schema,
  prepare: (args: z.output<Schema>, context: BuiltInContext, parts: ToolParts) => Promise<Prepared>,
): Descriptor<Schema> {
  return {
    schema,
    prepare: async (args, context, parts) => prepare(checkedArguments(schema, args), context, parts),
  };
}

/** The argument for words to search for. */
export const query = z.string().max(1000).describe("Words to look for.");

/** The argument for how many results to give. */
export const limit = (usual: number, most: number) => z.int().min(1).max(most).default(usual);

/** Checks an operation's arguments. The error goes to the model, and so names only arguments of our own. */
export function checkedArguments<Schema extends z.ZodObject>(
  schema: Schema,
  args: JsonObject,
): z.output<Schema> {
  const parsed = schema.safeParse(args, { reportInput: true });
  if (parsed.success) return parsed.data;
  const names = Object.keys(schema.shape);
  const { path, cause } = explain(parsed.error.issues);
  const name = names.find((known) => known === path[0]);
  const message = name === undefined ? "the call has an unknown argument" : `the argument ${name}: ${cause}`;
  throw new MastboundError("bad_input", message, `Its arguments are ${names.join(", ") || "none"}.`);
}
