import { type JsonObject, own, sameJson } from "../gate/json.js";
import { DEFINITION_KINDS, type Pin } from "./lock.js";

/** One definition that is new, gone or different. */
export interface PinChange {
  readonly kind: (typeof DEFINITION_KINDS)[number];
  readonly name: string;
  readonly before?: JsonObject;
  readonly after?: JsonObject;
}

/** How what a server offers now differs from what was pinned. */
export function pinChanges(pinned: Pin | undefined, live: Pin): PinChange[] {
  return DEFINITION_KINDS.flatMap((kind) => {
    const [old, now] = [pinned?.[kind] ?? {}, live[kind] ?? {}];
    return [...new Set([...Object.keys(old), ...Object.keys(now)])]
      .map((name) => ({ kind, name, before: own(old, name), after: own(now, name) }))
      .filter(({ before, after }) => !sameJson(before, after));
  });
}
