import { join } from "node:path";
import { z } from "zod";
import { MastboundError } from "../core/base/errors.js";
import { dataFilesIn } from "../core/installation.js";
import { complaint } from "./explain.js";
import { recipientFault } from "./notifications.js";
import type { Project } from "./project.js";
import { mistake, parseWith, readSource } from "./source.js";
import { duration, exactName, keyed, listOf } from "./values.js";

const DAY = 24 * 60 * 60_000;

/** No pause lasts longer. */
export const LONGEST_PAUSE = 365 * DAY;

/** What sets a playbook off: too many strikes, or following a planted instruction. */
const PLAYBOOK_NAMES = ["agent-misbehaving", "agent-steered"] as const;

/** One of `PLAYBOOK_NAMES`. */
export type PlaybookName = (typeof PLAYBOOK_NAMES)[number];

/** What the shield does, besides opening a case. */
export interface Playbook {
  readonly notify: readonly string[];
  /** In milliseconds. Zero is no pause. */
  readonly pause: number;
  readonly suggest: boolean;
}

/** The playbooks of a project that has no files for them. */
export const SHIPPED: Readonly<Record<PlaybookName, Playbook>> = {
  "agent-misbehaving": { notify: ["security", "owner"], pause: 0, suggest: false },
  "agent-steered": { notify: ["security", "owner"], pause: DAY, suggest: true },
};

/** `playbooks/NAME.yaml`. A key that is left out keeps its shipped value. */
export const playbookSchema = keyed({
  $schema: z.string().optional(),
  notify: listOf(exactName).optional().describe("Who is told: security, owner, contacts and mail addresses."),
  pause: duration
    .refine((length) => length <= LONGEST_PAUSE, complaint("is too long", "Write at most 365d."))
    .optional()
    .describe("How long the agent is paused. 0s is no pause."),
  suggest: z.boolean().optional().describe("Whether the case suggests how to narrow the agent."),
});

/** A playbook as the project's file has changed it. It throws if that holds a mistake. */
export function loadPlaybook(project: Project, name: PlaybookName): Playbook {
  const shipped = SHIPPED[name];
  const [file, twin] = filesOf(project).filter((one) => one.name === name);
  if (file === undefined) return shipped;
  if (twin)
    throw new MastboundError("bad_config", `${file.path} and ${twin.path} are one playbook`, "Remove one.");
  const source = readSource(file.path);
  const {
    notify = shipped.notify,
    pause = shipped.pause,
    suggest = shipped.suggest,
  } = parseWith(playbookSchema, source);
  for (const [at, recipient] of notify.entries()) {
    const fault = recipientFault(project.settings.notifications, recipient, ["security", "owner"]);
    if (fault) throw mistake(source, ["notify", at], ...fault);
  }
  return { notify, pause, suggest };
}

/** All that is wrong in `playbooks/`. */
export function playbookProblems(project: Project): MastboundError[] {
  try {
    for (const name of PLAYBOOK_NAMES) loadPlaybook(project, name);
    const hint = `Name it ${PLAYBOOK_NAMES.map((name) => `${name}.yaml`).join(" or ")}.`;
    return filesOf(project)
      .filter(({ name }) => !Object.hasOwn(SHIPPED, name))
      .map(({ path }) => new MastboundError("bad_config", `${path} is no playbook, and is never run`, hint));
  } catch (error) {
    if (error instanceof MastboundError) return [error];
    throw error;
  }
}

function filesOf(project: Project): { name: string; path: string }[] {
  // Other tools keep folders of this name too, so only a file that is named like ours is taken for ours.
  return dataFilesIn(join(project.folder, "playbooks"))
    .map(({ name, path }) => ({ name: name.toLowerCase(), path }))
    .filter(({ name }) => /^agent[-_]./.test(name));
}
