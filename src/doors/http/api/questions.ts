import { join } from "node:path";
import { Piscina } from "piscina";
import type { AgentTask, Answered, CouldTask } from "../../../analysis/commands/questions.js";
import type { Could } from "../../../analysis/could.js";
import type { ProbeAnswers } from "../../../analysis/probe.js";
import { questionSchema, stepSchema } from "../../../analysis/question.js";
import { codeOf, MastboundError } from "../../../core/base/errors.js";
import { PACKAGE_FOLDER } from "../../../core/installation.js";
import { type PresentState, presentState } from "../../../host/present-state.js";
import type { Section } from "../../../platform/sections.js";
import { couldResult, probeResult } from "../results.js";
import { type Route, route } from "../route.js";
import type { Site } from "../site.js";

const SECONDS = 10;
const MOST_AT_ONCE = 8;
const HEAP_MIB = 256;

/** Whether a call could be made now, and the verdict that the declaration alone gives. */
export interface CouldNow extends Pick<PresentState, "unusable"> {
  readonly answer: Could;
  readonly declared: Could["verdict"];
}

/** `probe`, `could` and `worst-case`. They take turns on a thread of their own, so that no question can hold up a real call. */
export function questionRoutes({ service, stopped }: Site): Route[] {
  const thread = new Piscina({
    filename: join(PACKAGE_FOLDER, "dist/analysis/commands/questions.js"),
    minThreads: 0,
    maxThreads: 1,
    idleTimeout: 60_000,
    resourceLimits: { maxOldGenerationSizeMb: HEAP_MIB },
  });
  thread.on("error", (error) => service.log(error.message));
  stopped.addEventListener("abort", () => thread.destroy());
  const asking = new Map<string, number>();

  const put = async <Answer>(person: string, name: string, task: unknown): Promise<Answer> => {
    const open = asking.get(person) ?? 0;
    if (open >= MOST_AT_ONCE) {
      throw new MastboundError(
        "too_many_tries",
        `${MOST_AT_ONCE} of your questions are already open, which is the limit`,
        "Wait for their answers.",
      );
    }
    asking.set(person, open + 1);
    const signal = AbortSignal.timeout(SECONDS * 1000);
    const answered: Answered<Answer> = await thread
      .run(task, { name, signal })
      .catch((error) => {
        if (!signal.aborted && codeOf(error) !== "ERR_WORKER_OUT_OF_MEMORY") throw error;
        const message = `the question was not answered within the limit of ${SECONDS} seconds and ${HEAP_MIB} MiB`;
        throw new MastboundError("over_limit", message, "Split it, or put it to the `mastbound` command.");
      })
      .finally(() => asking.set(person, (asking.get(person) ?? 1) - 1));
    if ("answer" in answered) return answered.answer;
    throw new MastboundError(answered.code, answered.message, answered.hint);
  };
  const taskFor = (agent: string): AgentTask => {
    const { config, machine } = service;
    return { config, machine: { ...machine, env: { ...machine.env } }, agent };
  };
  const askCould = (agent: string, asked: Omit<CouldTask, keyof AgentTask>) =>
    put<Could>(asked.starter.name, "answerCould", { ...taskFor(agent), ...asked });

  return [
    route({
      method: "POST",
      path: "/api/v1/probe",
      summary: "Put imagined calls to a declaration that comes with them",
      access: { who: "bearer" },
      body: questionSchema,
      result: probeResult,
      handle: ({ actor, body }) => put<ProbeAnswers>(actor().starter.name, "answerProbe", body),
    }),
    route({
      method: "POST",
      path: "/api/v1/agents/:id/could",
      summary: "Ask whether a declared agent could make one call, in a run that you start",
      access: { who: "bearer", subject: "agent" },
      body: stepSchema,
      result: couldResult,
      handle: ({ id: agent, actor, body: step }) => askCould(agent, { step, starter: actor().starter }),
    }),
    route({
      method: "POST",
      path: "/api/console/agents/:id/could",
      summary: "Ask whether an agent could make one call now, with its pauses, flags and changed tools",
      access: { who: "person", subject: "agent" },
      body: stepSchema,
      handle: async ({ id: agent, actor, body: step }): Promise<CouldNow> => {
        const { starter } = actor();
        const declared = await askCould(agent, { step, starter });
        const { restraints, unusable } = await presentState(service, agent, starter, step);
        const unpinned = unusable.map(({ tool }) => tool);
        const isHindered = restraints.paused || restraints.flag || unpinned.length > 0;
        const answer = isHindered ? await askCould(agent, { step, starter, restraints, unpinned }) : declared;
        return { answer, declared: declared.verdict, unusable };
      },
    }),
    route({
      method: "GET",
      path: "/api/console/agents/:id/worst-case",
      summary: "What an agent can do with nobody asked, before and once it is hijacked",
      access: { who: "person", subject: "agent" },
      handle: ({ id, actor }) => put<Section[]>(actor().starter.name, "answerWorstCase", taskFor(id)),
    }),
  ];
}
