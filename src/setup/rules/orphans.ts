// Behind the gate a tool has another name, so a rule that a person wrote for it in their client stops matching.
// This finds those rules. The old ones stay, since a teammate or another project may still use the server directly.
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { stringify } from "smol-toml";
import { GATEWAY } from "../../config/hooked-clients.js";
import { lineEnding } from "../../core/base/decoding.js";
import { MastboundError } from "../../core/base/errors.js";
import { readSettings, type SettingsFile } from "../../editing/settings-file.js";
import { isTable, valueAt } from "../../editing/syntax.js";
import type { Section, Shell } from "../clients/clients.js";
import { type ClientTool, escaped, GEMINI, type RuleFile, rulePlaces, type Spelling } from "./dialects.js";
import { listAt, type RuleEdit } from "./edits.js";

const LARGEST_SEARCHED = 2 ** 20;
const DEEPEST_SEARCHED = 3;

/** A tool of a client's server, and the name that the gateway lists it under. */
export interface Rename extends ClientTool {
  readonly integration: string;
  readonly exposed: string;
}

/** A rule that no longer covers what it did. */
export interface Orphan {
  readonly file: string;
  readonly rule: string;
  /** What would cover it now. */
  readonly names: readonly string[];
  /** How to carry it over. Without these, a person must. */
  readonly edits?: readonly RuleEdit[];
}

/** Every rule of a section's client that matches one of these tools only by its old name. */
export function orphansOf({ client, project }: Section, renames: readonly Rename[], shell: Shell): Orphan[] {
  const { files, policies = [], searched = [], start } = rulePlaces(client, project ?? shell.cwd, shell);
  const mentioned = (file: string, text: string) => (start ? mentions(file, text, renames, start) : []);
  const inFile = (file: string, find: (settings: SettingsFile) => Orphan[]): Orphan[] => {
    try {
      return existsSync(file) ? find(readSettings(file)) : [];
    } catch (error) {
      if (!(error instanceof MastboundError)) throw error;
      return [{ file, rule: `any rule, since it cannot be read (${error.message})`, names: [] }];
    }
  };
  return [
    ...files.flatMap((place) =>
      inFile(place.file, (settings) => [
        ...inLists(place, settings, renames),
        ...inMatchers(place, settings, renames),
        // A hook's own command or condition may test the name too.
        ...mentioned(place.file, JSON.stringify(valueAt(settings.data, ["hooks"]) ?? {}, withoutMatchers)),
      ]),
    ),
    ...policies
      .flatMap((folder) => filesUnder(folder, 1))
      .filter((file) => file.endsWith(".toml"))
      .flatMap((file) => inFile(file, (settings) => inPolicies(settings, renames))),
    ...searched
      .flatMap((path) => filesUnder(path, DEEPEST_SEARCHED))
      .flatMap((file) => mentioned(file, readFileSync(file, "utf8"))),
  ];
}

/** What is wrong with a rule, in plain words. */
export function orphanText({ file, rule }: Orphan): string {
  return `${rule} in ${file} does not apply to tools behind the gate`;
}

/** What a person can do about it. */
export function orphanFix({ names }: Orphan): string {
  return names.length === 0 ? "See whether you still need it." : `Make it cover ${names.join(", ")} too.`;
}

function gated({ exposed }: Rename): ClientTool {
  return { server: GATEWAY, tool: exposed };
}

function inLists(
  { file, lists = [] }: RuleFile,
  { data }: SettingsFile,
  renames: readonly Rename[],
): Orphan[] {
  return lists.flatMap(([path, spelling]) => {
    const written = listAt(data, path).filter((rule) => typeof rule === "string");
    const rules = [...written];
    return written.flatMap((rule) => {
      const isLost = (one: Rename) =>
        spelling.matches(rule, one) && !rules.some((other) => spelling.matches(other, gated(one)));
      const names = [...new Set(renames.filter(isLost).map((one) => ruleFor(one, rule, spelling)))];
      rules.push(...names);
      const edits = names.map((value): RuleEdit => ({ kind: "item", path, value }));
      return names.length === 0 ? [] : [{ file, rule: `${path.join(".")}: ${rule}`, names, edits }];
    });
  });
}

/** Builds the new rule for a renamed tool. A rule for a whole server also covers tools that it gains later. */
function ruleFor(rename: Rename, rule: string, { name, matches, starting }: Spelling): string {
  const start = `${rename.integration}__`;
  const isWhole = matches(rule, { server: rename.server, tool: "0" }) && rename.exposed.startsWith(start);
  return isWhole && starting ? starting(start) : name(gated(rename));
}

function inMatchers(
  { file, hookNames, exact }: RuleFile,
  { data }: SettingsFile,
  renames: readonly Rename[],
): Orphan[] {
  const events = valueAt(data, ["hooks"]);
  if (hookNames === undefined || !isTable(events)) return [];
  // Other events match a source or a trigger.
  const onTools = Object.keys(events).filter((event) => /tool|permission|mcp/i.test(event));
  return onTools.flatMap((event) =>
    listAt(events, [event]).flatMap((hook): Orphan[] => {
      const before = valueAt(hook, ["matcher"]);
      if (typeof before !== "string" || before === "" || before === "*") return [];
      const isList = exact === true && /^[\w|, -]+$/.test(before);
      const matches = (name: string) =>
        isList ? before.split(/\s*[|,]\s*/).includes(name) : patternOf(before).test(name);
      const names = renames
        .filter((one) => hookNames(one).some(matches))
        .flatMap((one) => hookNames(gated(one)))
        .filter((name) => !matches(name));
      const after = [before, ...names.map((name) => (isList ? name : `^${escaped(name)}$`))].join("|");
      const edits: RuleEdit[] = [{ kind: "matcher", path: ["hooks", event], before, after }];
      const rule = `hooks.${event}: ${before}`;
      return names.length === 0 ? [] : [{ file, rule, names, ...(!file.endsWith(".toml") && { edits }) }];
    }),
  );
}

function patternOf(matcher: string): RegExp {
  try {
    return new RegExp(matcher);
  } catch {
    return new RegExp(`^${escaped(matcher)}$`);
  }
}

function withoutMatchers(key: string, value: unknown): unknown {
  return key === "matcher" ? undefined : value;
}

/** Finds the policies that need a copy for the new names, with the same decision, priority and conditions. */
function inPolicies({ file, data, text }: SettingsFile, renames: readonly Rename[]): Orphan[] {
  const policies = listAt(data, ["rule"]).filter(isTable);
  const termsOf = ({ mcpName: _, toolName: __, ...terms }: Record<string, unknown>) => terms;
  const covers = ({ mcpName, toolName = "*" }: Record<string, unknown>, tool: ClientTool) =>
    [undefined, "*", tool.server].some((name) => name === mcpName) &&
    [toolName]
      .flat()
      .some((rule) => (mcpName !== undefined || rule !== tool.tool) && GEMINI.matches(String(rule), tool));
  return policies.flatMap((policy) => {
    const terms = termsOf(policy);
    const twins = policies.filter((other) => isDeepStrictEqual(termsOf(other), terms));
    const lost = renames.filter(
      (one) => covers(policy, one) && !twins.some((twin) => covers(twin, gated(one))),
    );
    if (lost.length === 0) return [];
    const names = lost.map((one) => GEMINI.name(gated(one)));
    const twin = stringify({ rule: [{ toolName: names, ...terms }] }).trimEnd();
    const added = `\n${twin}\n`.replaceAll("\n", lineEnding(text));
    const rule = `${policy.decision}: ${[policy.mcpName ?? [], policy.toolName ?? []].flat().join(" ")}`;
    return [{ file, rule, names, edits: [{ kind: "text" as const, text: added }] }];
  });
}

/** The old names in a text that does not have the new ones too. */
function mentions(
  file: string,
  text: string,
  renames: readonly Rename[],
  start: (server: string) => string,
): Orphan[] {
  const servers = new Map(renames.map(({ server, integration }) => [server, integration]));
  return [...servers].flatMap(([server, integration]) => {
    const [old, gateway] = [start(server), start(GATEWAY)];
    const joint = /^mcp(_+)/.exec(old)?.[1] ?? "";
    const now = `${gateway}${joint}${integration}__`;
    const rest = joint === "" ? "[\\w*-]+(?=[\"',\\]])" : `(?:${joint}[\\w*-]*)?(?![\\w-])`;
    const found = new Set(text.match(new RegExp(`(?<![\\w./-])${escaped(old)}${rest}`, "g")));
    return [...found].flatMap((rule) => {
      const name = now + (rule.slice(old.length + joint.length) || "*");
      return text.includes(name) ? [] : [{ file, rule, names: [name] }];
    });
  });
}

/** What cannot be read, such as an administrator's folder, is left out. */
function filesUnder(path: string, depth: number): string[] {
  try {
    const stats = statSync(path);
    if (stats.isFile()) return stats.size <= LARGEST_SEARCHED && readFileSync(path).length > 0 ? [path] : [];
    return depth === 0 ? [] : readdirSync(path).flatMap((name) => filesUnder(join(path, name), depth - 1));
  } catch {
    return [];
  }
}
