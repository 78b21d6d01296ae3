import { fieldsOf, mayHide } from "./fields.js";
import type { Json, JsonObject } from "./json.js";

/** Everything that a tool can do, from the mildest. */
export const EFFECTS = [
  "read_public",
  "read_workspace",
  "read_private",
  "write_workspace",
  "write_private",
  "execute_code",
  "network_egress",
  "external_side_effect",
  "admin_change",
  "destructive",
] as const;

/** One thing that a tool can do. */
export type Effect = (typeof EFFECTS)[number];

/** How far a tool's result is trusted, according to who can have written it. */
export const RESULT_CLASSES = ["system", "workspace_untrusted", "external_untrusted"] as const;

/** One of `RESULT_CLASSES`. */
export type ResultClass = (typeof RESULT_CLASSES)[number];

/** What one tool can do, and what its result is. It comes from us or a person, never from the tool. */
export interface Label {
  readonly effects: readonly Effect[];
  /** Further effects, of a call that sends the argument. */
  readonly when_present: Readonly<Record<string, readonly Effect[]>>;
  readonly result: ResultClass;
  /** Whether the result is private material. */
  readonly private: boolean;
  /** The arguments that cannot change where a call goes, what it touches or what it runs. */
  readonly content: "all" | readonly string[];
  /** The arguments that name local files. */
  readonly paths: readonly string[];
  /** By argument in `paths`, what else it may write: `.EXT` in place of the extension, or `/NAME` or `/{ARG}` joined on. */
  readonly also_writes?: Readonly<Record<string, readonly string[]>>;
  /** Whether the code that it runs is kept from this machine, as a web page's is. */
  readonly sandboxed?: boolean;
  /** Arguments that carry no real content, such as a page size. Permits need not list them. */
  readonly inert: readonly string[];
  /** What this one tool reaches, if that is not what the rest of its integration does. */
  readonly host?: string;
  /** Whether it was guessed from what the tool says of itself, so that any argument may name a file. */
  readonly guessed?: boolean;
  /** Whether a person said that no stranger can see what this read is asked. Only `worst-case` reads it. */
  readonly vouched?: boolean;
  /** The arguments that are web addresses. They are destinations, and are checked and sent as parsed. */
  readonly urls?: readonly string[];
  /** The arguments that only choose among things that are in the person's account already. They are no destination. */
  readonly picks?: readonly string[];
  /** What a planner is told of a tool that has no pinned definition. No rule reads it. */
  readonly description?: string;
}

/** The label of a declared tool that nobody has labelled. */
export const UNLABELLED: Label = {
  effects: EFFECTS,
  when_present: {},
  result: "external_untrusted",
  private: true,
  content: [],
  paths: [],
  inert: [],
};

/** An argument that can change where a call goes, what it touches or what it runs. */
export interface Destination {
  readonly name: string;
  readonly value: Json;
}

/** Returns the argument that an entry of `also_writes` joins to a path, if it names one. */
export function joinedArgument(ending: string): string | undefined {
  return /^\/\{(.+)\}$/.exec(ending)?.[1];
}

/** Whether an effect only reads. */
export function isRead(effect: Effect): boolean {
  return effect === "read_public" || effect === "read_workspace" || effect === "read_private";
}

/** Whether this effect needs approval or a permit after the session has read untrusted content. */
export function isHighImpact(effect: Effect): boolean {
  return effect !== "read_public" && effect !== "read_workspace";
}

/** The effects of one call: the label's own, and those that its arguments bring. */
export function effectsOf(label: Label, args: JsonObject): readonly Effect[] {
  let effects = label.effects;
  for (const [name, added] of Object.entries(label.when_present)) {
    const present = fieldsOf(args, [name]).some((field) => field.kind === "named" || mayHide(field, name));
    if (present) effects = [...new Set([...effects, ...added])];
  }
  return effects;
}

/** Whether the argument with this dotted name is content, or lies inside content. */
export function isContent(label: Label, name: string): boolean {
  if (label.content === "all") return true;
  return isAmong([...label.content, ...label.inert], name);
}

/** Whether the argument with this dotted name is a pick, or lies inside one. */
export function isPick({ picks = [] }: Label, name: string): boolean {
  return isAmong(picks, name);
}

/** Whether the argument with this dotted name is neither content nor a pick. */
export function isDestination(label: Label, name: string): boolean {
  return !isContent(label, name) && !isPick(label, name);
}

/** Every argument that was sent, and is neither content nor a pick. */
export function destinationsOf(label: Label, args: JsonObject): Destination[] {
  return sentBesides(label, args, label.picks ?? []);
}

/** Every argument that was sent and is not content: the destinations, and the picks. */
export function targetsOf(label: Label, args: JsonObject): Destination[] {
  return sentBesides(label, args, []);
}

function sentBesides(label: Label, args: JsonObject, names: readonly string[]): Destination[] {
  if (label.content === "all") return [];
  return fieldsOf(args, [...label.content, ...label.inert, ...names])
    .filter((field) => field.kind === "other")
    .map(({ name, value }) => ({ name, value }));
}

function isAmong(names: readonly string[], name: string): boolean {
  return names.some((known) => name === known || name.startsWith(`${known}.`));
}
