// The values that `from: TOOL.FIELD` may match. The ledger keeps their digests, and never the values.

import { sha256 } from "../base/digest.js";
import { jsonText } from "../base/json-text.js";
import { valuesAt } from "../gate/fields.js";
import type { Grants } from "../gate/grant.js";
import { elementsOf, type Json } from "../gate/json.js";
import { argumentRules } from "../gate/permits/constraints.js";
import type { State } from "../gate/state.js";
import { returnedBy } from "../grants/permit-origins.js";
import type { SessionTransaction } from "../ledger.js";
import { testsFor } from "../resolve/readings.js";
import type { CallRequest } from "./request.js";

/** Values past this many, in one result or one argument, are not matched. */
const MOST_VALUES = 2000;

/** The digests to keep of a tool's structured result: those of the fields that some permit names. */
export function digestsToKeep(grants: Grants, tool: string, structured: Json | undefined): Set<string> {
  const fields = Object.entries(returnedBy(grants, tool, structured));
  return new Set(
    fields.flatMap(([field, values]) => values.slice(0, MOST_VALUES).map((value) => digestFor(field, value))),
  );
}

/** Which of this call's values the session has seen in the fields that its permits name. */
export async function returnedFor(
  transaction: Pick<SessionTransaction, "hasReturned">,
  grants: Grants,
  request: CallRequest,
): Promise<State["returned"]> {
  const returned: Record<string, Json[]> = {};
  for (const { name, tests } of testsFor(request, argumentRules(grants))) {
    if (tests.from?.kind !== "result") continue;
    const field = `${tests.from.tool}.${tests.from.field}`;
    const seen = returned[field] ?? [];
    for (const value of valuesAt(request.args, name).flatMap(elementsOf).slice(0, MOST_VALUES)) {
      if (await transaction.hasReturned(digestFor(field, value))) seen.push(value);
    }
    returned[field] = seen;
  }
  return returned;
}

function digestFor(field: string, value: Json): string {
  return sha256(jsonText([field, value]));
}
