// The routes as OpenAI- and Anthropic-compatible endpoints. Only a request's body ever goes upstream.

import type { Project } from "../../config/project.js";
import { jsonObject } from "../../config/values.js";
import { MastboundError, messageOf } from "../../core/base/errors.js";
import { MESSAGE_BYTES } from "../../core/base/limits.js";
import { markUntrusted } from "../../core/fence/index.js";
import { may } from "../../core/gate/access.js";
import type { RefusedRequest } from "../../core/gate/spending.js";
import type { Principal } from "../../core/gate/state.js";
import type { ModelBudget } from "../../core/spending/model-budget.js";
import { callerBudget } from "../../core/spending/spending.js";
import type { Service } from "../../host/service.js";
import { ProviderFailure } from "../../models/failure.js";
import { WIRES } from "../../models/post.js";
import { routeOf } from "../../models/route.js";
import { meteredFetch } from "../../models/spending/metered.js";
import { type Access, type Route, type RouteRequest, route } from "../http/route.js";
import type { Site } from "../http/site.js";

const MINUTE = 60_000;

/** What a provider says of the caller's own request, or of its own load. Anything else is our 502. */
const PASSED_ON = [400, 413, 422, 429, 503, 529];

/** The endpoints through which an outside agent calls a model without holding its key. */
export function modelRoutes({ service }: Site): Route[] {
  return meteredRoutes(service, { who: "app" }, ({ actor, request }) =>
    payerOf(service, actor().starter, request.headers),
  );
}

/** The model endpoints, with `payer` choosing the budget that pays for each request. */
export function meteredRoutes(
  service: Service,
  access: Access,
  payer: (asked: RouteRequest) => Promise<{ project: Project; modelBudget: ModelBudget }>,
): Route[] {
  const shared = { access, takesApiKey: true };
  const endpoint = (api: keyof typeof WIRES, summary: string) =>
    route({
      ...shared,
      method: "POST",
      path: `/v1${WIRES[api].path}`,
      summary,
      body: jsonObject,
      bytes: MESSAGE_BYTES,
      async handle(given) {
        const { body, request } = given;
        const { project, modelBudget } = await payer(given);
        const asked = routeOf(project, typeof body.model === "string" ? body.model.slice(0, 100) : "");
        if (asked.api !== api) {
          const hint = `Send it to /v1${WIRES[asked.api].path}: requests are not translated.`;
          throw new MastboundError("bad_input", `the route ${asked.name} speaks the ${asked.api} API`, hint);
        }
        // The caller's own client honours Retry-After, and knows how long it can wait.
        const metered = meteredFetch({ route: asked, modelBudget, clock: Date.now, retries: 0, lastEvent });
        return metered(body, request.signal).then(answered, failed);
      },
    });
  return [
    endpoint("openai", "Call a route's model, as OpenAI's Chat Completions"),
    endpoint("anthropic", "Call a route's model, as Anthropic's Messages"),
    route({
      ...shared,
      method: "GET",
      path: "/v1/models",
      summary: "The routes that speak the caller's API",
      handle: async ({ request }) => listed(service.project(), request.headers.has("anthropic-version")),
    }),
  ];
}

/** A request is paid for by the run that it names, or else by its credential as one agent. */
async function payerOf(
  service: Service,
  starter: Principal,
  headers: Headers,
): Promise<{ project: Project; modelBudget: ModelBudget }> {
  const id = headers.get("mastbound-run");
  if (id !== null) {
    const run = await service.ledger.run(id);
    if (run?.project !== service.config || !may(starter, { kind: "use agent", agent: run.agent }))
      throw new MastboundError("not_found", "this caller has no such run", "Check Mastbound-Run.");
    return {
      project: service.policyOf(run.agent)().project,
      modelBudget: service.guardFor(run.agent, { starter, run }).modelBudget,
    };
  }
  const agents = starter.credential?.agents ?? [];
  const agent = headers.get("mastbound-agent") ?? (agents.length === 1 ? agents[0] : undefined);
  if (agent === undefined || !may(starter, { kind: "use agent", agent })) {
    const hint = `Send the header Mastbound-Agent, with one of: ${agents.join(", ")}.`;
    throw new MastboundError("bad_input", "the request names none of its token's agents", hint);
  }
  const policy = service.policyOf(agent);
  const onFailure = (error: unknown) => service.log(messageOf(error));
  const modelBudget = callerBudget(starter, { ledger: service.ledger, policy, clock: Date.now, onFailure });
  return {
    project: policy().project,
    modelBudget: service.instrumentation?.modelBudget(modelBudget, { agent }) ?? modelBudget,
  };
}

function answered(reply: Response | RefusedRequest): Response {
  if (!(reply instanceof Response)) return refused(reply);
  // Otherwise the server holds the first bytes back to learn the length.
  reply.headers.set("transfer-encoding", "chunked");
  reply.headers.set("cache-control", "no-store");
  return reply;
}

/**
 * The response for a refused request. Clients retry a 429 and give up on a 402, so only a cap that resets
 * soon is a 429.
 */
function refused({ limit, reason }: RefusedRequest): Response {
  if (limit === undefined) return errorResponse(403, { code: "paused", message: reason });
  const wait = (limit.resets_at ?? Number.POSITIVE_INFINITY) - Date.now();
  const error = { code: "over_budget", message: reason, limit: limit.name, caller: limit.caller };
  return wait <= MINUTE ? errorResponse(429, error, wait) : errorResponse(402, error);
}

function failed(failure: unknown): Response {
  if (!(failure instanceof ProviderFailure)) throw failure;
  const { status = 0, said, retryAfter } = failure.trouble;
  const message = said
    ? `${failure.message}\n${markUntrusted(said, "the model's provider")}`
    : failure.message;
  return errorResponse(
    PASSED_ON.includes(status) ? status : 502,
    { code: "provider_failed", message },
    retryAfter,
  );
}

function lastEvent({ message }: ProviderFailure): string {
  return `event: error\ndata: ${errorText({ code: "provider_failed", message })}\n\n`;
}

/** Formats an error in a shape that both OpenAI and Anthropic clients can read. */
function errorText(error: { code: string; message: string }): string {
  return JSON.stringify({ type: "error", error: { type: error.code, ...error } });
}

function errorResponse(status: number, error: { code: string; message: string }, wait?: number): Response {
  const headers = new Headers({ "content-type": "application/json" });
  if (wait !== undefined) headers.set("retry-after", String(Math.max(0, Math.ceil(wait / 1000))));
  return new Response(errorText(error), {
    status,
    headers,
  });
}

function listed({ settings }: Project, forAnthropic: boolean): object {
  const ids = Object.entries(settings.routes).flatMap(([name, { api }]) =>
    (api === "anthropic") === forAnthropic ? name : [],
  );
  if (!forAnthropic)
    return {
      object: "list",
      data: ids.map((id) => ({ id, object: "model", created: 0, owned_by: "mastbound" })),
    };
  const data = ids.map((id) => ({
    id,
    type: "model",
    display_name: id,
    created_at: new Date(0).toISOString(),
  }));
  return { data, has_more: false, first_id: ids[0] ?? null, last_id: ids.at(-1) ?? null };
}
