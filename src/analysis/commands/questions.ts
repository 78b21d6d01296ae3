// Runs on a worker thread. These questions come over the network, so no path in one is looked up on the disk.
import { resolve } from "node:path";
import { agentFrom } from "../../config/agent.js";
import type { Machine } from "../../config/machine.js";
import { inlineSource } from "../../config/source.js";
import { type ErrorCode, MastboundError } from "../../core/base/errors.js";
import type { Principal } from "../../core/gate/state.js";
import type { Setting } from "../../core/grants/agent.js";
import { imaginedFiles } from "../../core/resolve/files.js";
import { imaginedPlaces } from "../../core/resolve/places.js";
import {
  declaredToolLocation,
  resolveCall,
  type ToolLocation,
  toolLocationIn,
} from "../../core/resolve/resolve.js";
import type { Section } from "../../platform/sections.js";
import { type Could, could } from "../could.js";
import { type ProbeAnswers, probe } from "../probe.js";
import type { Question, Step } from "../question.js";
import type { Attempt, Resolver, Subject } from "../subject.js";
import { madeNow } from "../watching.js";
import { worstCaseSections } from "../worst-case-wording.js";
import { findSubject, worstCaseOf } from "./subjects.js";

const IMAGINED_FOLDER = "/project";
const IMAGINED_HOME = "/mastbound-state";

/** An answer, or the parts of a `MastboundError`, which cannot cross between threads whole. */
export type Answered<Answer> =
  { readonly answer: Answer } | { readonly code: ErrorCode; readonly message: string; readonly hint: string };

/** A question about one of a project's agents. */
export interface AgentTask {
  readonly config: string;
  readonly machine: Machine;
  readonly agent: string;
}

/** A question about one call of that agent. */
export interface CouldTask extends AgentTask {
  readonly step: Step;
  readonly starter: Principal;
  readonly restraints?: Subject["restraints"];
  /** The tools whose servers no longer offer them as they are pinned. */
  readonly unpinned?: readonly string[];
}

/** Answers `agent probe` without reading the disk. */
export function answerProbe(question: Question): Answered<ProbeAnswers> {
  const answered = attempted(() => {
    const { folder = ".", workspace = ["."], labels = {} } = question;
    const base = resolve(IMAGINED_FOLDER, folder);
    const setting: Setting = {
      folder: base,
      workspace: workspace.flatMap((path) => imaginedPlaces(path, base)),
      labels: new Map(Object.entries(labels)),
    };
    const agent = agentFrom(inlineSource(question.manifest, "the manifest"), setting, imaginedPlaces);
    const where = (attempt: Attempt) => declaredToolLocation([agent.grant], attempt, setting, IMAGINED_HOME);
    return probe({ agent, grant: agent.grant, setting, resolve: imagining(where) }, question);
  });
  // The caller sent the declaration, so a mistake in it is bad input.
  return "code" in answered && answered.code === "bad_config" ? { ...answered, code: "bad_input" } : answered;
}

/** `agent could`, with the call's paths taken as they are spelled. */
export function answerCould(task: CouldTask): Answered<Could> {
  const { config, machine, agent, step, starter, restraints, unpinned } = task;
  return attempted(() => {
    const found = findSubject(agent, { config }, machine);
    const { project, file } = found;
    if (project === undefined) throw new Error(`${agent} was found outside the project`);
    const where = (attempt: Attempt) => ({
      ...toolLocationIn({ project, agent: { ...found.agent, file } }, attempt, machine.home),
      ...(unpinned?.includes(attempt.name) && { unpinned: true }),
    });
    return could({ ...found, restraints, resolve: imagining(where) }, step, starter);
  });
}

/** `agent worst-case`, in words. Its only paths are the declaration's own. */
export function answerWorstCase({ config, machine, agent }: AgentTask): Answered<Section[]> {
  return attempted(() => {
    const worst = worstCaseOf(findSubject(agent, { config }, machine), machine);
    return worstCaseSections(worst, worst.delegates);
  });
}

function imagining(where: (attempt: Attempt) => ToolLocation): Resolver {
  return (attempt, grant) =>
    madeNow(resolveCall(attempt, [grant], where(attempt), imaginedFiles, imaginedPlaces));
}

function attempted<Answer>(work: () => Answer): Answered<Answer> {
  try {
    return { answer: work() };
  } catch (error) {
    if (!(error instanceof MastboundError)) throw error;
    return { code: error.code, message: error.message, hint: error.hint };
  }
}
