import { resolve } from "node:path";
import { type JsonObject, own, sameJson } from "../core/gate/json.js";
import { isExposedPlace } from "./exposed.js";
import { DEFINITION_KINDS, type Pin, type PinnedCode } from "./lock.js";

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

/** One file or folder, of those that a server starts with, that is not as it was pinned. */
export interface CodeChange {
  readonly path: string;
  readonly change: "new" | "changed" | "removed";
}

/** How a server's code differs from what was pinned. What no longer lies in the workspace needs no pin. */
export function codeChanges(
  pinned: PinnedCode | undefined,
  live: PinnedCode,
  { folder, workspace }: { readonly folder: string; readonly workspace: readonly string[] },
): CodeChange[] {
  const isExposed = (path: string) =>
    isExposedPlace(workspace, resolve(folder, path.replace(/ \([^()]*\)$/, "")));
  const paths = new Set([...Object.keys(live), ...Object.keys(pinned ?? {}).filter(isExposed)]);
  return [...paths].flatMap((path): CodeChange[] => {
    const [before, after] = [own(pinned ?? {}, path), own(live, path)];
    if (before === after) return [];
    return [{ path, change: before === undefined ? "new" : after === undefined ? "removed" : "changed" }];
  });
}
