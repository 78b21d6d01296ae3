import { join } from "node:path";
import { Piscina } from "piscina";
import type { AgentTask, Answered, CouldTask } from "../../../analysis/commands/questions.js";
import type { Could } from "../../../analysis/could.js";
import type { ProbeAnswers } from "../../../analysis/probe.js";
import { questionSchema, stepSchema } from "../../../analysis/question.js";
import { codeOf, MastboundError } from "../../../core/base/errors.js";
import { PACKAGE_FOLDER } from "../../../core/installation.js";
import type { Section } from "../../../platform/sections.js";
import { couldResult, probeResult } from "../results.js";
import { type Route, route } from "../route.js";
import type { Site } from "../site.js";

const SECONDS = 10;
const MOST_AT_ONCE = 8;
const HEAP_MIB = 256;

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
      handle: ({ id: agent, actor, body: step }) => {
        const { starter } = actor();
        const { config, machine } = service;
        const task: CouldTask = {
          config,
          machine: { ...machine, env: { ...machine.env } },
          agent,
          step,
          starter,
        };
        return put<Could>(starter.name, "answerCould", task);
      },
    }),
    route({
      method: "GET",
      path: "/api/console/agents/:id/worst-case",
      summary: "What an agent can do with nobody asked, before and once it is hijacked",
      access: { who: "person", subject: "agent" },
      handle: ({ id: agent, actor }) => {
        const { config, machine } = service;
        const task: AgentTask = { config, machine: { ...machine, env: { ...machine.env } }, agent };
        return put<Section[]>(actor().starter.name, "answerWorstCase", task);
      },
    }),
  ];
}
