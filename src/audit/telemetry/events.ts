// The events given to logs, metrics and spans. They hold no text from an agent: only from the code or a
// person's files.

import type { Reply } from "../../core/call/guard.js";
import type { Attempted } from "../../core/call/instrumentation.js";
import type { Code, Verdict } from "../../core/gate/decision.js";
import { labelIn } from "../../core/gate/grant.js";

/** One attempt at a gated call. */
export interface CallFacts {
  readonly agent: string;
  readonly tool: string;
  readonly verdict: Verdict;
  readonly status: "done" | "error" | "lost" | "go_ahead" | "waiting" | "refused" | "failed";
  readonly codes: readonly Code[];
  readonly run?: string;
  readonly approval?: string;
}

/** One request to a model. It is `unreported` if its cost is unknown, so that an estimate was charged. */
export interface ModelFacts {
  readonly agent: string;
  readonly route: string;
  readonly status: "charged" | "unreported" | "refused" | "failed";
  readonly tokens: number;
  /** In millionths. */
  readonly money: number;
  readonly run?: string;
}

/** One HTTP request, until its reply began. `route` is the pattern that it matched, and never its own path. */
interface RequestFacts {
  readonly method: string;
  readonly route: string;
  readonly status: number;
}

/** A finished call, model request or HTTP request. */
export type Facts =
  | ({ readonly event: "call" } & CallFacts)
  | ({ readonly event: "model" } & ModelFacts)
  | ({ readonly event: "request" } & RequestFacts);

/** Receives each finished event, with its duration and its trace id. */
export type Sink = (event: Facts & { readonly ms: number; readonly trace_id?: string }) => void;

/** Extracts the facts about an attempt and its reply that are safe to log. */
export function callFacts(attempted: Attempted, reply: Reply): CallFacts {
  return { agent: attempted.grant.agent, tool: toolOf(attempted), run: attempted.run, ...endOf(reply) };
}

/** The tool name to log. An undeclared name is replaced, since the agent invented it and it could be anything. */
function toolOf({ grant, request }: Attempted): string {
  if (request.kind !== "tool" && request.kind !== "capability") return `(${request.kind})`;
  return labelIn(grant, request) ? request.name : "(undeclared)";
}

function endOf(reply: Reply): Pick<CallFacts, "verdict" | "status" | "codes" | "approval"> {
  switch (reply.kind) {
    case "done": {
      const { outcome } = reply;
      if (outcome.kind !== "result") return { verdict: "allow", status: outcome.kind, codes: [] };
      return { verdict: "allow", status: outcome.result.isError ? "error" : "done", codes: [] };
    }
    case "go_ahead":
      return { verdict: "allow", status: "go_ahead", codes: [] };
    case "waiting":
      return { verdict: "ask", status: "waiting", codes: reply.codes, approval: reply.approval };
    case "refused":
      return { verdict: "refuse", status: "refused", codes: reply.codes };
    case "failed":
      return { verdict: "refuse", status: "failed", codes: [] };
  }
}
