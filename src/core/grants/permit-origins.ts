import { valuesAt } from "../gate/fields.js";
import type { Grants } from "../gate/grant.js";
import { elementsOf, isObject, type Json } from "../gate/json.js";
import { argumentRules } from "../gate/permits/constraints.js";
import type { State } from "../gate/state.js";

/** What a tool's structured result holds in the fields that permits and constraints name, by `TOOL.FIELD`. */
export function returnedBy(grants: Grants, tool: string, structured: Json | undefined): State["returned"] {
  if (structured === undefined) return {};
  const fields = argumentRules(grants)
    .flatMap(({ args }) => (args === "any" ? [] : Object.values(args).flat()))
    .flatMap((tests) => (typeof tests !== "string" && tests.from?.kind === "result" ? [tests.from] : []))
    .filter((from) => from.tool === tool);
  const valuesOf = (field: string) =>
    elementsOf(structured).flatMap((item) =>
      isObject(item) ? valuesAt(item, field).flatMap(elementsOf) : [],
    );
  return Object.fromEntries(fields.map(({ field }) => [`${tool}.${field}`, valuesOf(field)]));
}
