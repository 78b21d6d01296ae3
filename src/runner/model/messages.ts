// A transcript as a model is sent it. Nothing from outside ever reaches the system role.
import type { AssistantContent, ModelMessage } from "ai";
import { z } from "zod";
import type { Policy } from "../../config/policy.js";
import type { Reply } from "../../core/call/guard.js";
import { isMarkedUntrusted, UNTRUSTED_POLICY, untrustedMessage } from "../../core/fence/envelope.js";
import { withoutInvisible } from "../../core/fence/invisible.js";
import type { Outcome } from "../../core/ports.js";
import { endedWith } from "../../replies/outcomes.js";
import { toolResult } from "../../replies/replies.js";
import type { CallEnd, ChosenCall, Line } from "./transcript.js";

const CONDUCT =
  "Use the tools that you are offered to reach the goal, and then answer in plain words. Mastbound checks each " +
  "call, and may hold one for a person. If a call is refused or denied, do not look for a way around: say so.";

const NO_RESULT = "The run ended before this call had a result.";

const LEFT_OUT = "This result is left out, since it made the request too large.";

const CUT_OFF = "\n\n(This reply was not finished.)";

const FOLLOWS = "It follows, as untrusted content, in a message of its own.";

const providerOptions = z.record(z.string(), z.record(z.string(), z.json()));
const optionsIn = (meta: unknown) => providerOptions.safeParse(meta).data;

/** Our fixed policy and the declaration's own words, and nothing else. */
export function systemText({ agent }: Policy): string {
  return [
    `You are ${agent.grant.agent}. Your purpose: ${agent.declaration.purpose}`,
    CONDUCT,
    UNTRUSTED_POLICY,
  ].join("\n\n");
}

/** One agent's lines as messages for a route. Calls are numbered here, since a provider's own ids may repeat. */
export function messagesOf(lines: readonly Line[], route: string | undefined): ModelMessage[] {
  const messages: ModelMessage[] = [];
  const unanswered: { toolCallId: string; toolName: string }[] = [];
  const documents: string[] = [];
  let turn: Exclude<AssistantContent, string> = [];
  const answer = (value: string, error: boolean) => {
    const call = unanswered.shift();
    const output = { type: error ? "error-text" : "text", value } as const;
    if (call) messages.push({ role: "tool", content: [{ type: "tool-result", ...call, output }] });
    // A provider wants every call of a turn answered before any other message.
    if (unanswered.length > 0) return;
    for (const content of documents.splice(0)) messages.push({ role: "user", content });
  };
  for (const [at, line] of withoutTooLarge(lines).entries()) {
    if (line.kind === "goal" || line.kind === "attachment") {
      while (unanswered.length > 0) answer(NO_RESULT, true);
      const content =
        line.kind === "goal" ? withoutInvisible(line.text) : untrustedMessage(line.text, line.name).content;
      messages.push({ role: "user", content });
    } else if (line.kind === "said") {
      const { blocks = [], fields } = (line.reasoning?.route === route && line.reasoning) || {};
      turn = blocks.map(({ text, meta }) => ({ type: "reasoning", text, providerOptions: optionsIn(meta) }));
      if (line.text.trim() !== "")
        turn.push({ type: "text", text: line.text + (line.incomplete ? CUT_OFF : "") });
      messages.push({
        role: "assistant",
        content: turn,
        providerOptions: optionsIn({ openaiCompatible: fields }),
      });
    } else if (line.kind === "call") {
      const call = { toolCallId: `c${String(at).padStart(8, "0")}`, toolName: legalName(line) };
      unanswered.push(call);
      turn.push({
        type: "tool-call",
        ...call,
        input: line.args ?? {},
        providerOptions: optionsIn(line.meta),
      });
    } else if (line.kind === "result") {
      if (line.stored) documents.push(line.text);
      answer(line.stored ? FOLLOWS : line.text, line.error);
    }
  }
  return messages.filter(({ content }) => content.length > 0);
}

/** Drops what made a request too large, so that one attachment or result does not end its chat for good. */
function withoutTooLarge(lines: readonly Line[]): Line[] {
  let dropping = false;
  const kept = lines.toReversed().flatMap((line): Line[] => {
    if (line.kind === "too_large" || line.kind === "said") dropping = line.kind === "too_large";
    if (!dropping) return [line];
    if (line.kind === "result") return [{ ...line, text: LEFT_OUT, stored: false }];
    return line.kind === "goal" || line.kind === "attachment" ? [] : [line];
  });
  return kept.reverse();
}

/** Whether a model would be sent nothing of this goal. A provider refuses a request with no message. */
export function isBlank(goal: string): boolean {
  return withoutInvisible(goal).trim() === "";
}

/** What the model is told of a call, in the words that the other doors use. */
export function resultLine(reply: Reply): Line {
  const explained = reply.kind !== "done" || reply.outcome.kind === "lost";
  const { text, is_error, media } = endedWith(
    explained ? { kind: "result", result: toolResult(reply, { cardOf: () => undefined }) } : reply.outcome,
  );
  const parts = [text, media.length > 0 && "(Images and audio are left out.)"].filter(Boolean);
  const stored = reply.kind === "done" && reply.request.kind === "capability" && isMarkedUntrusted(text);
  return {
    kind: "result",
    text: parts.join("\n") || "(nothing)",
    error: is_error,
    ...(stored && { stored }),
    end: endOf(reply, is_error),
  };
}

function endOf(reply: Reply, isError: boolean): CallEnd {
  if (reply.kind === "refused") return reply.why === "denied" ? "denied" : "refused";
  if (reply.kind !== "done") return "not_run";
  if (reply.outcome.kind === "lost") return reply.outcome.undone ? "not_run" : "unknown";
  return isError ? "failed" : "ran";
}

/** A text as the outcome of a call. */
export function textOutcome(text: string): Outcome {
  return { kind: "result", result: { content: [{ type: "text", text }] } };
}

/** Makes a tool name legal. A provider refuses a whole request if an earlier call in it has an illegal name. */
function legalName({ name }: ChosenCall): string {
  return name.replace(/[^\w-]/g, "_").slice(0, 64) || "_";
}
