import type { Pin } from "../config/lock.js";
import { isList, isObject, type Json, type JsonObject, own } from "../core/gate/json.js";
import { EFFECTS, type Effect, isHighImpact } from "../core/gate/label.js";
import { GET_PROMPT, READ_RESOURCE } from "../core/resolve/tools.js";

const TAKES_A_URL = /ur[il]|link|href|endpoint|webhook/i;
const NAMES_A_FILE = /(?:^|[_.-])(?:(?:file_?)?paths?|files?|file_?names?|attachments?|dir|directory)$/;
const NAMES_A_PLACE =
  /(?:^|[^a-z])(?:(?:file|host)(?:name|path)?|path|attachment|dir|director(?:y|ie)|domain|cwd)s?(?![a-z]|[_-]ids?$)/;
const IS_WORDING = /^(?:subject|title|body|text|content|message)$/;
/** A name that can stand in a comment, and in a label, as it is. */
const PLAIN_NAME = /^[A-Za-z][\w-]{0,63}$/;

/** What an unlabelled tool says about itself. Only `effects` is used without a person's confirmation. */
export interface Hints {
  readonly effects: readonly Effect[];
  /** Whether it says that it only reads, and nothing in it points to a place outside its own account. */
  readonly seemsOwnRead: boolean;
  /** The arguments that seem to name files. */
  readonly paths: readonly string[];
  /** The arguments that seem to be the words of a message. */
  readonly content: readonly string[];
}

/** Reads a tool's pinned definition. */
export function hintsOf(pin: Pin, tool: string): Hints {
  if (tool === READ_RESOURCE || tool === GET_PROMPT)
    return { effects: ["read_private", "network_egress"], seemsOwnRead: false, paths: [], content: [] };
  const { annotations, inputSchema = {} } = own(pin.tools ?? {}, tool) ?? {};
  const said = isObject(annotations) ? annotations : {};
  const takesUrl = TAKES_A_URL.test(JSON.stringify(inputSchema));
  const texts = textArguments(inputSchema, []);
  const paths = texts.filter((name) => NAMES_A_FILE.test(snakeCase(name)));
  const reads = said.readOnlyHint === true;
  return {
    effects: effectsFrom(said, takesUrl),
    seemsOwnRead: reads && said.openWorldHint !== true && !takesUrl && !namesAPlace(inputSchema),
    paths,
    content: reads ? [] : texts.filter((name) => IS_WORDING.test(name)),
  };
}

/** What a person could add to a proposed label, a sentence each. */
export function adviceOn({ paths, content }: Hints): string[] {
  const advice = [
    ["paths", paths, "If these name files on this machine", "keeps them in the workspace"],
    ["content", content, "If these cannot change where it goes", "lets one answer cover other wordings"],
  ] as const;
  return advice
    .filter(([, names]) => names.length > 0)
    .map(([key, names, when, gain]) => `${when}, add \`${key}: [${names.join(", ")}]\`. That ${gain}.`);
}

/**
 * Derives effects from a server's own hints. They are untrusted, so the result is always high-impact, and
 * asks in a marked session.
 */
function effectsFrom(said: JsonObject, takesUrl: boolean): readonly Effect[] {
  if (typeof said.readOnlyHint !== "boolean") return EFFECTS.filter(isHighImpact);
  const effects: Effect[] = ["read_private"];
  if (!said.readOnlyHint) effects.push("write_private");
  if (said.openWorldHint !== false || takesUrl) effects.push("network_egress");
  if (!said.readOnlyHint) effects.push("external_side_effect");
  if (!said.readOnlyHint && said.destructiveHint !== false) effects.push("destructive");
  return effects;
}

/** Whether an argument seems to name a file or a host, however the schema nests or refers to it. */
function namesAPlace(schema: Json): boolean {
  if (!isObject(schema)) return isList(schema) && schema.some(namesAPlace);
  const isPlace = ([name, inner]: [string, Json]) =>
    NAMES_A_PLACE.test(snakeCase(name)) && !(isObject(inner) && inner.type === "boolean");
  const named = isObject(schema.properties) ? Object.entries(schema.properties) : [];
  return named.some(isPlace) || Object.values(schema).some(namesAPlace);
}

/** The dotted names of the arguments that may hold text, through lists too. */
function textArguments(schema: Json | undefined, above: readonly string[]): string[] {
  if (!isObject(schema)) return [];
  if (isObject(schema.items)) return textArguments(schema.items, above);
  if (isObject(schema.properties)) {
    return Object.entries(schema.properties)
      .filter(([name]) => PLAIN_NAME.test(name))
      .flatMap(([name, inner]) => textArguments(inner, [...above, name]));
  }
  const holdsText = schema.type === undefined || [schema.type].flat().includes("string");
  return holdsText && above.length > 0 ? [above.join(".")] : [];
}

function snakeCase(name: string): string {
  return name.replace(/(?<=[a-z])(?=[A-Z])/g, "_").toLowerCase();
}
