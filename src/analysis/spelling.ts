import { isCapability } from "../core/gate/capabilities.js";
import { type Grant, labelIn } from "../core/gate/grant.js";
import { operationOf } from "./question.js";

/**
 * How to write an op that nearly names a declared tool: without `tool:`, in another letter case, or as an MCP
 * client lists it. The gate refuses those spellings, which would read as a promise about the tool itself.
 */
export function intendedOp(grant: Grant, op: string): string | undefined {
  const operation = operationOf(op);
  const { kind, name } = operation;
  if (kind === "host" || labelIn(grant, operation)) return undefined;
  if (kind === "capability" && isCapability(name)) return undefined;
  const loosely = (text: string) => text.toLowerCase().replaceAll("__", ".");
  const tool = Object.keys(grant.tools).find((declared) => loosely(declared) === loosely(name));
  return tool && `tool:${tool}`;
}
