import type { Call } from "./call.js";
import { builtInRow } from "./capabilities.js";
import { LOCAL } from "./grant.js";
import { destinationsOf, type Effect, isRead, type Label } from "./label.js";
import { integrationOf } from "./marks.js";

/** Whether a call sends data somewhere that marks cannot track. `held` is the session's private sources. */
export function isOutbound(
  call: Call,
  label: Label,
  effects: readonly Effect[],
  held: readonly string[],
): boolean {
  switch (call.kind) {
    case "capability":
      return builtInRow(call)?.outbound !== false || effects.includes("network_egress");
    case "delegate":
      return false;
    case "host":
      return true;
    case "tool":
      if (call.host === LOCAL) return !effects.every(isRead) && !writesOnlyItsFiles(call, label, effects);
      return !(effects.every(isRead) && returnsToItsSource(call, label, held));
  }
}

/** Whether a call with these effects may change the files that it names. */
export function changesFiles(effects: readonly Effect[]): boolean {
  return !effects.every(isRead);
}

function writesOnlyItsFiles(call: Call, label: Label, effects: readonly Effect[]): boolean {
  const onFiles = (effect: Effect) =>
    isRead(effect) || effect === "write_workspace" || effect === "write_private" || effect === "destructive";
  // With no path given, the tool chooses a place of its own.
  return effects.every(onFiles) && call.files.some((file) => label.paths.includes(file.arg));
}

function returnsToItsSource(call: Call, label: Label, held: readonly string[]): boolean {
  const home = integrationOf(call.name);
  const fromHome = (source: string) =>
    source === call.name || (home !== undefined && integrationOf(source) === home);
  return held.every(fromHome) && call.files.length === 0 && destinationsOf(label, call.args).length === 0;
}
