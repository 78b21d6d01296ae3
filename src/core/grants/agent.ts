import { resolve } from "node:path";
import { type Declaration, declarationSchema } from "../../config/declaration.js";
import { programShape, scriptsIn } from "../../config/program.js";
import { mistake, type Path, parseWith, type Source } from "../../config/source.js";
import type { MastboundError } from "../base/errors.js";
import { capabilityLabel, isCapability } from "../gate/capabilities.js";
import { withInherited } from "../gate/constraints.js";
import { COVERED_BY, type Grant, labelIn, type Operation } from "../gate/grant.js";
import { namesHost } from "../gate/hosts.js";
import { type Effect, type Label, UNLABELLED } from "../gate/label.js";
import { CONTEXT_SOURCE, integrationOf, STORES } from "../gate/marks.js";
import { carryFault } from "../gate/permits.js";
import { isWithin } from "../gate/protected.js";
import { linksOnTheWay, placesOf } from "../resolve/places.js";
import { autonomyFor } from "./autonomy.js";
import { resolveConstraint } from "./constraints.js";
import { type PermitSetting, resolvePermit } from "./permits.js";

/** What a declaration is read against: a project, or the little that a probe's question gives. */
export interface Setting {
  readonly folder: string;
  readonly workspace: readonly string[];
  readonly labels: ReadonlyMap<string, Label>;
}

/** A declaration that has been checked, and what it grants. */
export interface Agent {
  readonly declaration: Declaration;
  readonly grant: Grant;
  /** The real places of a program's own code. */
  readonly files: readonly string[];
  readonly source: Source;
}

type Fail = (path: Path, cause: string, fix: string) => MastboundError;

/** Checks a declaration and works out what it grants. */
export function agentFrom(source: Source, setting: Setting, places = placesOf): Agent {
  const declaration = parseWith(declarationSchema, source);
  const fail: Fail = (path, cause, fix) => mistake(source, path, cause, fix);
  const tools = toolsOf(declaration, setting, fail);
  const { ref, ...retrieval } = declaration.retrieval;
  const signedIn = declaration.hosts.flatMap(({ host, headers = {} }) =>
    Object.keys(headers).length > 0 ? [host] : [],
  );
  const ruleSetting = (...path: Path): PermitSetting => ({
    placesOf: (folder) => places(folder, setting.folder),
    tools: Object.keys(tools),
    fail: (name, cause, fix) => fail([...path, "args", name], cause, fix),
  });
  const constraints = (declaration.constraints ?? []).map((constraint, at) =>
    resolveConstraint(constraint, ruleSetting("constraints", at)),
  );
  const grant: Grant = {
    agent: declaration.name,
    capabilities: declaration.capabilities.filter(isCapability),
    tools,
    hosts: declaration.hosts.map(({ host }) => host),
    ...(signedIn.length > 0 && { signedIn }),
    delegates: declaration.delegates,
    effects: COVERED_BY[declaration.kind === "retrieval" ? "propose" : declaration.autonomy],
    retrieval: { refs: ref, ...retrieval },
    skills: declaration.skills.flatMap((folder) => places(folder, setting.folder).slice(-1)),
    workspace: setting.workspace,
    ...(declaration.kind === "program" && { program: declaration.workspace ?? "none" }),
    ask_first: declaration.ask_first,
    budget: declaration.budget,
    permits: declaration.permits.map((permit, at) => resolvePermit(permit, ruleSetting("permits", at))),
    ...(constraints.length > 0 && { constraints }),
    lost: [],
  };
  checkReach(declaration, grant, fail);
  checkPermits(grant, fail);
  return { declaration, grant, source, files: programFiles(declaration, setting, places, fail) };
}

/** The cause and the fix, if these effects are more than the declaration's kind and autonomy cover. */
export function aboveAutonomy(name: string, effects: readonly Effect[], declaration: Declaration) {
  const needed = autonomyFor(effects);
  if (declaration.kind === "retrieval" && needed !== "propose") {
    return {
      cause: `${name} does more than read, and a retrieval agent only reads`,
      fix: "Remove it, or write kind: task.",
    };
  }
  if (effects.every((effect) => COVERED_BY[declaration.autonomy].includes(effect))) return undefined;
  return {
    cause: `${name} is above the autonomy ${declaration.autonomy}`,
    fix: `Remove it, or write autonomy: ${needed}.`,
  };
}

function toolsOf(declaration: Declaration, { labels }: Setting, fail: Fail): Grant["tools"] {
  const tools = new Map<string, Grant["tools"][string]>();
  declaration.tools.forEach(({ name: names, host }, entry) => {
    names.forEach((name, at) => {
      const path = ["tools", entry, "name", at];
      if (isCapability(name) || STORES.includes(name)) {
        throw fail(path, `${name} is a name of Mastbound's own`, "Name a tool as INTEGRATION.TOOL.");
      }
      if ((tools.get(name)?.host ?? host) !== host)
        throw fail(path, `${name} has two hosts`, "Declare it once.");
      tools.set(name, { label: labels.get(name) ?? UNLABELLED, host });
    });
  });
  return Object.fromEntries(tools);
}

/** Checks the keys that only a program has, and finds its code. */
function programFiles(
  declaration: Declaration,
  setting: Setting,
  places: typeof placesOf,
  fail: Fail,
): string[] {
  const { kind, command = [], files = [], workspace } = declaration;
  const forShell = declaration.capabilities.includes("shell") ? ["files", "env", "limits"] : [];
  const isProgramsOwn = (name: string) => name in programShape && !forShell.includes(name);
  const [key] =
    Object.entries(declaration).find(([name, given]) => isProgramsOwn(name) && given !== undefined) ?? [];
  if (key !== undefined && kind !== "program")
    throw fail([key], "is only for a program", "Remove it, or write kind: program.");
  const above = workspace === "write" && aboveAutonomy("writing", ["write_workspace"], declaration);
  if (above) throw fail(["workspace"], above.cause, above.fix);
  const placeOf = (path: string) => places(path, setting.folder).slice(-1);
  const holdsWorkspace = (place: string) => setting.workspace.some((folder) => isWithin(place, folder));
  const wide = files.findIndex((path) => placeOf(path).some(holdsWorkspace));
  if (wide !== -1)
    throw fail(["files", wide], "holds the workspace", "Write workspace: read, which counts as reading it.");
  // An agent can make links there. The program itself may be one, as a Python environment's is: it is only run.
  const isInside = (place: string) => setting.workspace.some((folder) => isWithin(folder, place));
  const leadsOut = (path: string) =>
    places === placesOf &&
    !placeOf(path).every(isInside) &&
    linksOnTheWay(resolve(setting.folder, path)).some(isInside);
  const out = [...files, ...scriptsIn(["", ...command.slice(1)])].find(leadsOut);
  if (out !== undefined) {
    const key = files.includes(out) ? "files" : "command";
    throw fail(
      [key],
      `${out} leads out of the workspace, by a link`,
      "If you made that link, name where it leads.",
    );
  }
  return [...files, ...scriptsIn(command)].flatMap(placeOf).filter((place) => !holdsWorkspace(place));
}

function checkReach(declaration: Declaration, grant: Grant, fail: Fail): void {
  grant.capabilities.forEach((name, at) => {
    const above = aboveAutonomy(name, capabilityLabel(name)?.effects ?? [], declaration);
    if (above) throw fail(["capabilities", at], above.cause, above.fix);
  });
  if (declaration.delegates.length > 0 && declaration.kind !== "supervisor") {
    throw fail(["delegates"], "only a supervisor has delegates", "Remove them, or write kind: supervisor.");
  }
  grant.ask_first.forEach((name, at) => {
    // A misspelt name here would let the tool run unasked.
    if (!heldLabel(grant, name)) throw fail(["ask_first", at], ...undeclared(name));
  });
  grant.constraints?.forEach(({ tools }, at) => {
    const index = tools.findIndex((name) => !heldLabel(grant, name));
    if (index !== -1) throw fail(["constraints", at, "tools", index], ...undeclared(tools[index] ?? ""));
  });
}

function checkPermits(grant: Grant, fail: Fail): void {
  grant.permits.forEach((permit, at) => {
    const carries = permit.may_carry === "any" || permit.may_carry.length > 0;
    permit.tools.forEach((name, index) => {
      const label = name.startsWith("host:")
        ? hostLabel(grant, name.slice("host:".length))
        : heldLabel(grant, name);
      if (!label) throw fail(["permits", at, "tools", index], ...undeclared(name));
      const fault = carries
        ? carryFault(withInherited(permit, grant, operationNamed(name)), label, grant)
        : undefined;
      if (fault === undefined) return;
      const fix = "Give each destination a condition that a stranger cannot choose, or remove may_carry.";
      throw fail(
        ["permits", at, "may_carry"],
        `private material may not go with ${name}, since ${fault}`,
        fix,
      );
    });
  });
}

/** Whether `may_carry` could mean something by this name. */
export function isSourceIn(grant: Grant, name: string): boolean {
  const tools = Object.keys(grant.tools);
  return (
    [...STORES, CONTEXT_SOURCE].includes(name) ||
    grant.signedIn?.some((host) => name === `host:${host}`) ||
    (name === "desktop_read" && grant.capabilities.includes(name)) ||
    tools.some((tool) => tool === name || integrationOf(tool) === name)
  );
}

function heldLabel(grant: Grant, name: string): Label | undefined {
  return labelIn(grant, operationNamed(name));
}

function operationNamed(name: string): Operation {
  return { kind: isCapability(name) ? "capability" : "tool", name };
}

function hostLabel(grant: Grant, name: string): Label | undefined {
  return grant.program && namesHost(grant, name) ? labelIn(grant, { kind: "host", name }) : undefined;
}

function undeclared(name: string): [string, string] {
  if (name.startsWith("host:"))
    return [
      `${name} cannot stand here`,
      "Only a program's permit may name a host, and only an exact one of its hosts.",
    ];
  return [`${name} is not declared`, "Spell it as in tools or capabilities, or remove it here."];
}
