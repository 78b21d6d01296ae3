import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { jsonObject, untilFault } from "../../../config/values.js";
import { MESSAGE_BYTES } from "../../../core/base/limits.js";
import { cardUrl } from "../../../host/server-address.js";
import { statusOf } from "../../../runner/model/status.js";
import { CALL_ENDS } from "../../../runner/model/transcript.js";
import { transcriptOf } from "../../../runner/transcripts.js";
import { ENDINGS } from "../../../store/runner/driven-runs.js";
import { actingOnce } from "../once.js";
import { type Route, route } from "../route.js";
import type { Site } from "../site.js";
import { checkedFacts, checkedOwner } from "./facts.js";
import { openingSchema, ownerSchema } from "./runs.js";

const POLL = 150;

const id = z.string().regex(/^\w{1,40}$/);

const taskSchema = openingSchema.extend({
  goal: z.string().trim().min(1).max(100_000),
  route: z.string().max(64).optional().describe("The model. By default the chat's, or the only one."),
  attachments: untilFault(z.array(z.strictObject({ name: z.string().max(200), text: z.string() })).max(100))
    .optional()
    .describe("Texts that mark the session as untrusted and private."),
  owner: ownerSchema,
  session: id.optional().describe("The chat in which to go on. By default, a new one."),
  fork: z.boolean().optional().describe("Branch off `session`, with its marks and none of its answers."),
});

const amounts = z.object({
  steps: z.int(),
  tool_calls: z.int(),
  duration: z.int().describe("In milliseconds."),
  tokens: z.int(),
  money: z.int().describe("In millionths."),
});

const passage = z.object({
  kind: z.enum(["goal", "attachment", "said", "call"]),
  depth: z.int().describe("How many supervisors stand above whoever it belongs to."),
  text: z.string().optional(),
  name: z.string().optional(),
  args: jsonObject.optional(),
  result: z.string().optional(),
  error: z.boolean().optional(),
  incomplete: z.boolean().optional().describe("The reply was stopped, cut or filtered."),
  end: z
    .enum([...CALL_ENDS, "waiting", "running"])
    .optional()
    .describe("Of a call. `failed` ran and gave an error, and `unknown` may have run."),
  approval: z.string().optional().describe("The approval for which a call was held."),
  answered: z.object({ by: z.string(), answer: z.string() }).optional(),
  left_out: z
    .boolean()
    .optional()
    .describe("It made a request too large, and is not sent to the model again."),
});

const taskResult = z.object({
  run: z.string(),
  session: z.string(),
  agent: z.string(),
  route: z.string().optional(),
  status: z.enum(["working", "waiting", "ended"]),
  approval: z.string().optional(),
  url: z.string().optional().describe("The card of the approval for which it waits."),
  ending: z.enum(ENDINGS).optional(),
  reason: z.string().optional(),
  answer: z.string().optional(),
  rests_on_untrusted: z.array(z.string()).readonly().describe("Any of these may have steered the answer."),
  spent: amounts.extend({
    estimated: amounts
      .pick({ tokens: true, money: true })
      .optional()
      .describe("The part that no provider has confirmed."),
  }),
  budget: amounts,
  passages: z.array(passage).readonly(),
});

/** Running an agent on one of the server's own models. */
export function chatRoutes({ service, background, url, stopping }: Site): Route[] {
  const { ledger } = service;
  return [
    actingOnce(service, {
      method: "POST",
      path: "/api/v1/agents/:id/tasks",
      summary: "Run an agent on a model. The server drives it, and resumes it after each answer",
      access: { who: "bearer", subject: "agent" },
      body: taskSchema,
      bytes: MESSAGE_BYTES,
      result: z.object({ run: z.string(), session: z.string() }),
      act: async ({ id: agent, actor, body: { goal, typed, owner, ...task } }) => {
        const { startDrivenRun } = await import("../../../runner/runner.js");
        const held = await startDrivenRun(service, agent, {
          ...task,
          facts: checkedFacts(service, agent, actor().starter, task.facts),
          starter: checkedOwner(actor().starter, owner),
          goal: { text: goal, typed },
        });
        background.drive(held);
        const reply = { run: held.run, session: held.session };
        return { reply, kept: reply };
      },
      replay: (kept) => kept,
    }),
    route({
      method: "GET",
      path: "/api/v1/runs/:id/task",
      summary: "See where a run that the server drives stands, its answer, and all that was said",
      access: { who: "bearer", subject: "see run" },
      query: z.strictObject({
        wait: z.coerce
          .number()
          .min(0)
          .max(60)
          .default(0)
          .describe("Hold it this many seconds while it is working."),
      }),
      result: taskResult,
      handle: async ({ id: run, query, request }) => {
        const deadline = Date.now() + query.wait * 1000;
        const goesOn = () => Date.now() < deadline && !stopping.aborted && !request.signal.aborted;
        while (goesOn() && (await statusOf(ledger, run, Date.now())) === "working") await sleep(POLL);
        const transcript = await transcriptOf(ledger, run);
        return { ...transcript, url: transcript.approval && cardUrl(url, transcript.approval) };
      },
    }),
  ];
}
