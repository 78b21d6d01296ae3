import {
  context,
  isSpanContextValid,
  propagation,
  type Span,
  SpanKind,
  SpanStatusCode,
  trace,
} from "@opentelemetry/api";
import type { MiddlewareHandler } from "hono";
import { routePath } from "hono/route";
import type { Reply } from "../../core/call/guard.js";
import type { Attempted } from "../../core/call/instrumentation.js";
import type { Amount } from "../../core/gate/spending.js";
import { NOTHING } from "../../core/spending/caps.js";
import type { ModelBudget } from "../../core/spending/model-budget.js";
import { packageVersion } from "../../platform/version.js";
import { type CallFacts, callFacts, type Facts, type ModelFacts, type Sink } from "./events.js";

/** Tells the sinks of each call, model request and HTTP request. Its spans go nowhere unless the process has an SDK. */
export class Telemetry {
  readonly #sinks: readonly Sink[];
  readonly #tracer = trace.getTracer("mastbound", packageVersion());

  constructor(sinks: readonly Sink[]) {
    this.#sinks = sinks;
  }

  /** Puts a request's work in the trace that its `traceparent` names, unless the SDK has already done so. */
  readonly requests: MiddlewareHandler = async (exchange, next) => {
    const began = performance.now();
    const { req } = exchange;
    const parent = { traceparent: req.header("traceparent"), tracestate: req.header("tracestate") };
    const within = trace.getActiveSpan() ? context.active() : propagation.extract(context.active(), parent);
    await context.with(within, next);
    const facts = { method: req.method, route: routePath(exchange, -1), status: exchange.res.status };
    this.#tell({ event: "request", ...facts }, began, trace.getSpan(within));
  };

  /** Carries out an attempt, inside its span. */
  call(attempt: () => Promise<Reply>, attempted: () => Attempted): Promise<Reply> {
    const began = performance.now();
    return this.#tracer.startActiveSpan("mastbound.call", async (span) => {
      const reply = await attempt();
      const facts = callFacts(attempted(), reply);
      endSpan(span, facts);
      this.#tell({ event: "call", ...facts }, began, span);
      return reply;
    });
  }

  /** Wraps a budget so that each request gets a span, from its reservation until it is settled. */
  modelBudget(modelBudget: ModelBudget, payer: Pick<ModelFacts, "agent" | "run">): ModelBudget {
    return {
      reserve: async (route, demand) => {
        const began = performance.now();
        const attributes = { "gen_ai.request.model": route.model };
        const span = this.#tracer.startSpan("mastbound.model", { kind: SpanKind.CLIENT, attributes });
        let ended = false;
        const end = (status: ModelFacts["status"], { tokens, money }: Amount) => {
          if (ended) return;
          ended = true;
          const facts = { ...payer, route: route.name, status, tokens, money };
          endSpan(span, facts);
          this.#tell({ event: "model", ...facts }, began, span);
        };
        const reservation = await modelBudget.reserve(route, demand).catch((error) => {
          end("failed", NOTHING);
          throw error;
        });
        if (reservation.verdict === "refuse") {
          end("refused", NOTHING);
          return reservation;
        }
        const settle: typeof reservation.settle = async (cost, estimated) => {
          await reservation.settle(cost, estimated);
          if (estimated) end("unreported", cost);
          else end(cost.tokens > 0 ? "charged" : "failed", cost);
        };
        return { ...reservation, settle };
      },
    };
  }

  #tell(facts: Facts, began: number, span: Span | undefined): void {
    const ms = Math.round((performance.now() - began) * 10) / 10;
    const traced = span?.spanContext();
    const trace_id = traced && isSpanContextValid(traced) ? traced.traceId : undefined;
    for (const sink of this.#sinks) sink({ ...facts, ms, trace_id });
  }
}

/** Ends a span. A refusal is not marked as an error, since the gate worked as intended. */
function endSpan(span: Span, facts: CallFacts | ModelFacts): void {
  for (const [name, value] of Object.entries(facts)) span.setAttribute(`mastbound.${name}`, value);
  if (["error", "lost", "failed"].includes(facts.status)) span.setStatus({ code: SpanStatusCode.ERROR });
  span.end();
}
