// The shapes in which the public API answers. A reply may have more fields than these, and never fewer.
import { z } from "zod";
import { jsonObject } from "../../config/values.js";
import { CODES, VERDICTS } from "../../core/gate/decision.js";
import { EFFECTS } from "../../core/gate/label.js";
import { ROLES } from "../../core/gate/state.js";
import { endedSchema } from "../../replies/outcomes.js";
import { CALL_OUTCOMES } from "../../store/search/terms.js";

const list = <Item extends z.ZodType>(item: Item) => z.array(item).readonly();
const texts = list(z.string());
const time = z.iso.datetime();
const verdict = z.enum(VERDICTS);
const codes = list(z.enum(CODES));
const marks = z.object({ untrusted: texts, private: texts });
const starter = z.object({ name: z.string(), role: z.enum(ROLES), via: z.string() });
const lost = list(z.object({ name: z.string(), cause: z.string() })).describe(
  "What the role or scope took away.",
);
const spent = z.object({
  steps: z.int(),
  tool_calls: z.int(),
  duration: z.number().describe("Milliseconds."),
});
const destinations = list(z.object({ name: z.string(), value: z.string() }));
const replayed = z
  .literal(true)
  .optional()
  .describe("An earlier request with this key acted, and this one did not.");
const reason = z.string().describe("Fit for the model: it quotes no private or untrusted text.");

/** The answers of `probe`. */
export const probeResult = z.object({
  agent: z.string(),
  answers: list(
    z.object({
      op: z.string(),
      allowed: z.boolean(),
      verdict,
      codes: codes.optional(),
      reason: reason.optional(),
      misses: texts.optional(),
      would_ask: codes.optional(),
      approved: z.literal(true).optional(),
      answer: z.string().optional(),
      dropped: texts.optional(),
      expected: verdict.optional(),
    }),
  ),
  allowed: z.int(),
  asked: z.int(),
  refused: z.int(),
  tainted: z.boolean(),
});

/** The answer of `could`. */
export const couldResult = z.object({
  agent: z.string(),
  op: z.string(),
  could: z.boolean(),
  verdict,
  codes,
  decided_by: z.enum(["gate", "person"]),
  started_by: starter,
  why: z.string(),
  through: texts,
  conditions: texts,
});

/** A new session. */
export const sessionResult = z.object({ session: z.string(), agent: z.string(), marks, replayed });

/** A new run. */
export const runResult = z.object({
  run: z.string(),
  session: z.string(),
  agent: z.string(),
  lost,
  replayed,
});

/** Some runs. */
export const runListResult = z.object({
  runs: list(
    z.object({
      id: z.string(),
      agent: z.string(),
      session: z.string(),
      starter,
      status: z.string().describe("`open` or `ended`."),
      started_at: time,
      ended_at: time.nullable(),
      spent,
      goal: z.string().describe("Empty unless a person typed it."),
      read: texts.describe("The first 20 tools with which it read."),
      did: list(
        z.object({
          tool: z.string(),
          to: z.string(),
          outcome: z.enum(CALL_OUTCOMES),
          because: z.enum(["approved", "watched"]).optional(),
        }),
      ).describe("Its first 20 calls that did more than read, or were stopped."),
      calls: z.object({ allowed: z.int(), asked: z.int(), refused: z.int() }),
    }),
  ),
  older: z.string().optional().describe("Send it as `before` for the next page."),
  complete: z.boolean().describe("False while runs are still being indexed, so that some may be missing."),
});

/** The result of a call. */
export const callResult = z.discriminatedUnion("status", [
  z.object({
    verdict: z.literal("allow"),
    status: z.literal("go_ahead"),
    call: z.int().describe("Report the result under this number."),
    args: jsonObject.describe("Run the function with these: each path is the one that was checked."),
    replayed,
  }),
  endedSchema.extend({ verdict: z.literal("allow"), replayed }),
  z.object({
    verdict: z.literal("allow"),
    status: z.literal("not_kept").describe("A replay of a call that ran. No result's content is kept."),
    text: z.string(),
    is_error: z.boolean(),
    replayed,
  }),
  z.object({
    verdict: z.literal("ask"),
    status: z.literal("waiting"),
    codes,
    reason,
    approval: z.string(),
    url: z.string().describe("Where a person answers. It signs nobody in."),
    expires_at: time,
    replayed,
  }),
  z.object({ verdict: z.literal("refuse"), status: z.enum(["refused", "failed"]), codes, reason, replayed }),
]);

/** A function's result, as its model may see it. */
export const reportResult = endedSchema.extend({ replayed });

/** Where an approval stands. */
export const approvalResult = z.object({
  approval: z.string(),
  run: z.string(),
  status: z.enum(["pending", "approved", "denied", "used", "void", "expired"]),
  url: z.string(),
  expires_at: time,
});

/** A signed receipt. */
export const receiptResult = z.object({
  receipt: z.object({
    type: z.literal("mastbound receipt"),
    version: z.literal(1),
    run: z.string(),
    session: z.string().optional(),
    agent: z.string().optional(),
    starter: starter.optional(),
    started_at: time.optional(),
    ended: z.object({ at: time, reason: z.string() }).optional(),
    read: list(z.object({ source: z.string(), calls: z.int(), bytes: z.int() })),
    inherited: marks,
    marks,
    rests_on_untrusted: texts,
    did: list(
      z.object({
        seq: z.int(),
        tool: z.string(),
        effects: list(z.enum(EFFECTS)),
        destinations,
        approval: z.string().optional(),
        outcome: z.enum(["ok", "error", "unknown"]),
      }),
    ),
    stopped: list(
      z.object({
        seq: z.int(),
        tool: z.string().optional(),
        verdict: z.enum(["ask", "refuse", "failure"]),
        codes,
        reason,
        destinations,
        approval: z.string().optional(),
      }),
    ),
    answers: list(
      z.object({ approval: z.string(), tool: z.string(), answer: z.string(), by: z.string(), at: time }),
    ),
    plan: list(
      z.object({
        tools: texts,
        args: z.looseObject({}),
        times: z.int(),
        by: z.enum(["agent", "planner"]),
        used: z.int(),
      }),
    ).optional(),
    budget: spent.optional(),
    spent,
    lost,
    chain: z.object({ records: z.int(), head: z.string() }),
  }),
  key: z.string(),
  signature: z.string().describe("Ed25519, over the whole of `receipt` as RFC 8785 JSON."),
});
