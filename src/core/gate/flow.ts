// How marks spread: from a result to the session that reads it, and from stored items to whoever reads them later.
import type { Call } from "./call.js";
import { builtInRow, isShell, storeOf } from "./capabilities.js";
import { LOCAL } from "./grant.js";
import { isList, isObject, type Json } from "./json.js";
import { destinationsOf, type Effect, isRead, type Label } from "./label.js";
import { addMarks, integrationOf, type Marks, NO_MARKS, WORKSPACE_MARKS, WORKSPACE_SOURCE } from "./marks.js";

const STORING: readonly Effect[] = ["write_workspace", "write_private", "execute_code", "destructive"];

/** The marks of what an outbound call sends besides its arguments. An existing file counts as read, and private. */
export function marksSentWith(call: Call): Marks {
  const inherited = call.inherited ?? NO_MARKS;
  // A command can read the workspace, and obey what it finds there, while it can still send.
  if (isShell(call)) return addMarks(WORKSPACE_MARKS, inherited);
  // Publishing a draft does not expose the session to the draft's untrusted text. Rule 9 covers that case.
  if (call.kind === "capability") return { untrusted: [], private: inherited.private };
  const attached = call.files.some((file) => file.exists);
  return attached ? addMarks({ untrusted: [], private: [WORKSPACE_SOURCE] }, inherited) : inherited;
}

/** Rule 9: whether this would publish what a marked session wrote, and no person has reviewed. */
export function isUnreviewed(call: Call): boolean {
  return builtInRow(call)?.rule === "publish" && (call.inherited?.untrusted.length ?? 0) > 0;
}

/** The marks that a call brings if it goes ahead. */
export function predictedMarks(call: Call, label: Label, effects: readonly Effect[], sent: Marks): Marks {
  const source = sourceOf(call);
  // A result that repeats a path is untrusted if a symlink renamed it: someone else chose the target's name.
  const trusted = label.result === "system" && !call.files.some((file) => file.renamed);
  const own = {
    untrusted: trusted ? [] : [source],
    private: label.private || (call.kind === "capability" && call.ref === "draft") ? [source] : [],
  };
  const read = call.inherited && showsWhatItNames(label, effects) ? addMarks(own, call.inherited) : own;
  return call.kind === "capability" ? read : addMarks(read, sent);
}

/** Whether a call's result can include content from the files or other stored items that it names. */
export function showsWhatItNames(label: Label, effects: readonly Effect[]): boolean {
  return label.result !== "system" || label.private || effects.some(isRead);
}

/** Whether a call with these effects leaves its session's marks on the files that it names. */
export function leavesMarks(effects: readonly Effect[]): boolean {
  return effects.some((effect) => STORING.includes(effect));
}

/** The mark that an error's text from outside leaves, whatever the tool's label says. */
export function marksOfError(source: string): Marks {
  return { untrusted: [source], private: [] };
}

/** The name under which a session is marked for a call's result. */
export function sourceOf({ kind, name, ref }: Pick<Call, "kind" | "name" | "ref">): string {
  switch (kind) {
    case "tool":
      return name;
    case "capability":
      return storeOf(name, ref);
    case "host":
    case "delegate":
      return `${kind}:${name}`;
  }
}

const URL_TEXT = /^[a-z][a-z\d+.-]*:\/\/\S+$/i;

/** The pages, files and URLs that a call asks to read. What a call sends, it does not read, whatever that looks like. */
export function namesRead(call: Call, label: Label, effects: readonly Effect[]): string[] {
  if (!effects.some(isRead)) return [];
  const values =
    label.content === "all" ? [call.args] : destinationsOf(label, call.args).map(({ value }) => value);
  return [
    ...(call.pages ?? []).map(({ path }) => path),
    ...call.files.flatMap(({ places }) => places.slice(-1)),
    ...values.flatMap(urlsIn),
  ];
}

function urlsIn(value: Json): string[] {
  if (typeof value === "string") return URL_TEXT.test(value) ? [value] : [];
  if (isList(value)) return value.flatMap(urlsIn);
  return isObject(value) ? Object.values(value).flatMap(urlsIn) : [];
}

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
