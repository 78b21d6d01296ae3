import { dirname } from "node:path";
import type { Integration } from "../config/integration.js";
import { toolNamesIn } from "../config/lock.js";
import { exactName } from "../config/values.js";
import { type Autonomy, OPEN_WEB } from "../core/gate/grant.js";
import { own } from "../core/gate/json.js";
import { type Effect, isRead, type Label } from "../core/gate/label.js";
import { integrationOf } from "../core/gate/marks.js";
import { isWithin } from "../core/gate/protected.js";
import { aboveAutonomy } from "../core/grants/agent.js";
import { autonomyFor } from "../core/grants/autonomy.js";
import { type Hints, hintsOf } from "./hints.js";
import { foldersOf, pathFrom } from "./integration.js";
import type { PinnedPlan } from "./pinning.js";
import { integrationsIn } from "./plan.js";

/** One integration's tools, by their full names. */
interface ToolGroup {
  readonly integration: string;
  readonly host: string;
  readonly tools: readonly string[];
}

/** A permit that `init` writes. */
export interface NewPermit {
  readonly comment: string;
  readonly tools: readonly string[];
  readonly args: "any" | Readonly<Record<string, "any" | { readonly under: readonly string[] }>>;
  readonly may_carry?: "any";
}

/** All that `init` adds to the config and the declaration. It never removes anything. */
export interface Additions {
  readonly integrations: readonly Integration[];
  /** Folders for the workspace, as the config will have them. */
  readonly folders: readonly string[];
  /** Proposed from the servers' hints, by tool. */
  readonly labels: ReadonlyMap<string, Hints>;
  /** Those of them which, on the person's word, only read the person's own account. */
  readonly ownReads: readonly string[];
  readonly groups: readonly ToolGroup[];
  /** The tools that are not declared, each with why. */
  readonly leftOut: ReadonlyMap<string, string>;
  readonly autonomy: Autonomy;
  readonly readPermits: readonly NewPermit[];
  /** Written only if the person lets the agent write. */
  readonly writePermits: readonly NewPermit[];
  /** The folders that those permits open. */
  readonly writable: readonly string[];
}

/** Works out what the project lacks for the plan's servers, given the tools that the person vouched for. */
export function additionsFor(plan: PinnedPlan, ownReads: readonly string[] = []): Additions {
  const { project, declared } = plan;
  const folder = dirname(plan.request.configFile);
  const moved = integrationsIn(plan.moves);
  const integrations = moved.filter(({ name }) => !project?.integrations.has(name));
  const held = Object.keys(declared?.grant.tools ?? {});
  // Where some of an integration's tools are declared, the person has chosen which.
  const undeclared = moved.filter(({ name }) => !held.some((tool) => integrationOf(tool) === name));
  const { labels, groups, leftOut, autonomy } = toolsFor(undeclared, plan);
  const added = groups.flatMap(({ tools }) => tools);
  const permitted = declared?.grant.permits.flatMap(({ tools }) => tools) ?? [];
  const unpermitted = (tool: string) => !permitted.includes(tool) && !project?.settings.labels[tool];
  const candidates = [...held, ...added].filter(unpermitted);
  const writers = [...(project?.integrations.values() ?? []), ...integrations]
    .map((integration) => ({ integration, permits: writePermits(integration, candidates, folder) }))
    .filter(({ permits }) => permits.length > 0);
  const folders = [...new Set(integrations.flatMap(foldersOf))]
    .filter((path) => !project?.workspace.some((known) => isWithin(known, path)))
    .map((path) => pathFrom(folder, path));
  return {
    integrations,
    folders,
    labels,
    ownReads,
    groups,
    leftOut,
    autonomy,
    readPermits: undeclared.flatMap((integration) => [
      ...readPermit(integration, added.filter(unpermitted)),
      ...vouchedPermit(integration, ownReads),
    ]),
    writePermits: writers.flatMap(({ permits }) => permits),
    writable: [...new Set(writers.flatMap(({ integration }) => foldersOf(integration)))],
  };
}

function toolsFor(integrations: readonly Integration[], plan: PinnedPlan) {
  const { project, declared, moves, pins } = plan;
  const labels = new Map<string, Hints>();
  const leftOut = new Map<string, string>();
  const groups: ToolGroup[] = [];
  const effects = heldEffects(plan);
  // An autonomy that is not simply what the tools need was a person's choice.
  const chosen =
    declared &&
    (declared.declaration.kind === "retrieval" || declared.declaration.autonomy !== autonomyFor(effects))
      ? declared.declaration
      : undefined;
  for (const { name, host = OPEN_WEB, catalog } of integrations) {
    const pin = pins.get(name);
    const origins = moves.filter(({ integration }) => integration.name === name);
    const tools: string[] = [];
    for (const short of pin ? toolNamesIn(pin) : []) {
      const tool = `${name}.${short}`;
      const label = project?.labels.get(tool) ?? own(catalog?.labels ?? {}, short);
      const hints = pin && !label ? hintsOf(pin, short) : undefined;
      const needs = label ? everyEffect(label) : (hints?.effects ?? []);
      const above = chosen && aboveAutonomy(tool, needs, chosen);
      if (exactName.safeParse(tool).data !== tool) leftOut.set(tool, "a declaration cannot hold its name");
      else if (!origins.every(({ offers }) => offers(short)))
        leftOut.set(tool, "the client has it switched off");
      else if (above) leftOut.set(tool, `it is above the autonomy that you chose for ${chosen.name}`);
      else {
        tools.push(tool);
        effects.push(...needs);
        if (hints) labels.set(tool, hints);
      }
    }
    if (tools.length > 0) groups.push({ integration: name, host, tools });
  }
  return { labels, groups, leftOut, autonomy: chosen?.autonomy ?? autonomyFor(effects) };
}

function heldEffects({ declared }: PinnedPlan): Effect[] {
  return Object.values(declared?.grant.tools ?? {}).flatMap(({ label }) => everyEffect(label));
}

function everyEffect({ effects, when_present }: Label): Effect[] {
  return [...effects, ...Object.values(when_present).flat()];
}

function readPermit({ name, host, catalog }: Integration, declared: readonly string[]): NewPermit[] {
  const tools = (catalog?.own_reads ?? [])
    .map((tool) => `${name}.${tool}`)
    .filter((tool) => declared.includes(tool));
  const comment =
    host === OPEN_WEB
      ? `${name} answers these itself, so they never ask. Since its host is open_web, worst-case counts them as leaks.`
      : `Reading on in ${name} never asks: no stranger can see what is asked for.`;
  return tools.length === 0 ? [] : [{ comment, tools, args: "any", may_carry: "any" }];
}

function vouchedPermit({ name }: Integration, ownReads: readonly string[]): NewPermit[] {
  const tools = ownReads.filter((tool) => integrationOf(tool) === name);
  const comment = `You said that these only read your own account in ${name}, so they never ask.`;
  return tools.length === 0 ? [] : [{ comment, tools, args: "any", may_carry: "any" }];
}

/** Builds the permits for writing files. A write to a tool's own `paths` is not outbound, so they carry nothing. */
function writePermits(integration: Integration, declared: readonly string[], folder: string): NewPermit[] {
  const under = foldersOf(integration).map((path) => pathFrom(folder, path));
  if (under.length === 0) return [];
  return Object.entries(integration.catalog?.labels ?? {}).flatMap(([short, { effects, paths, content }]) => {
    const tool = `${integration.name}.${short}`;
    const onlyWrites = effects.filter((effect) => !isRead(effect)).join() === "write_workspace";
    if (!onlyWrites || content === "all" || !declared.includes(tool)) return [];
    const args = Object.fromEntries([
      ...paths.map((arg) => [arg, { under }]),
      ...content.map((arg) => [arg, "any"]),
    ]);
    return [
      {
        comment: `You allowed ${short} in these folders, even after the agent has read a stranger's words.`,
        tools: [tool],
        args,
      },
    ];
  });
}
