// The routes as OpenAI- and Anthropic-compatible endpoints. Only a request's body and betas ever go upstream.

import { unescape as unescaped } from "node:querystring";
import type { Project } from "../../config/project.js";
import { jsonObject } from "../../config/values.js";
import { MastboundError, messageOf } from "../../core/base/errors.js";
import { MESSAGE_BYTES } from "../../core/base/limits.js";
import { actingIn, may } from "../../core/gate/access.js";
import type { JsonObject } from "../../core/gate/json.js";
import type { Principal } from "../../core/gate/state.js";
import type { ModelBudget } from "../../core/spending/model-budget.js";
import { callerBudget } from "../../core/spending/spending.js";
import type { Service } from "../../host/service.js";
import { MESSAGES } from "../../models/anthropic.js";
import { CHAT } from "../../models/openai.js";
import { RESPONSES } from "../../models/responses.js";
import { routeNameFor } from "../../models/route.js";
import { counting, type Wire } from "../../models/wire.js";
import { type Access, DOOR_URLS, type Route, type RouteRequest, route } from "../http/route.js";
import type { Site } from "../http/site.js";
import { streamed } from "./responding.js";
import { agentAsked, routeAsked, send } from "./upstream.js";

/** The operations in which a model writes, and those that only count tokens. */
const WRITING: readonly [Wire, string][] = [
  [CHAT, "Call a route's model, as OpenAI's Chat Completions"],
  [RESPONSES, "Call a route's model, as OpenAI's Responses"],
  [MESSAGES, "Call a route's model, as Anthropic's Messages"],
];
const COUNTING: readonly [Wire, string][] = [
  [counting(RESPONSES, "input_tokens"), "Count the tokens of a request to Responses"],
  [counting(MESSAGES, "count_tokens"), "Count the tokens of a request to Messages"],
];

/** Chooses the budget that pays for a request. */
type Payer = (asked: RouteRequest) => Promise<{ project: Project; modelBudget: ModelBudget }>;

/** Throws if a request must not be sent on. */
type Check = (asked: RouteRequest, body: JsonObject) => void;

/** The endpoints through which an outside agent calls a model without holding its key, and the model door's look-ups. */
export function modelRoutes({ service }: Site): Route[] {
  const access = { who: "app" } as const;
  const payer: Payer = ({ actor, request }) => payerOf(service, actor().starter, request.headers);
  const atDoor = lookUps(service, access, payer).map((each) => ({ ...each, path: `/guard${each.path}` }));
  return [...meteredRoutes(service, access, payer, refuseDoorsTools), ...atDoor];
}

/** A typed token is made for the model door. Without `/guard` in its base URL, its agent would run unguarded, unnoticed. */
function refuseDoorsTools({ actor }: RouteRequest, { tools }: JsonObject): void {
  if (!actor().starter.credential?.typed || !Array.isArray(tools) || tools.length === 0) return;
  throw new MastboundError(
    "bad_input",
    "this token is for the model door, and this endpoint does not guard tools",
    `${DOOR_URLS} Only to meter, use a token made without --typed.`,
  );
}

/** The model endpoints under `/v1`. */
export function meteredRoutes(service: Service, access: Access, payer: Payer, check?: Check): Route[] {
  return [...forwarding(service, access, payer, WRITING, check), ...lookUps(service, access, payer)];
}

/** The endpoints under `/v1` in which no model writes. */
function lookUps(service: Service, access: Access, payer: Payer): Route[] {
  const shared = { access, takesApiKey: true, method: "GET" } as const;
  const apiOf = ({ headers }: Request) => (headers.has("anthropic-version") ? "anthropic" : "openai");
  return [
    ...forwarding(service, access, payer, COUNTING),
    route({
      ...shared,
      path: "/v1/models",
      summary: "The routes that speak the caller's API",
      async handle({ request }) {
        const api = apiOf(request);
        const routes = Object.entries(service.project().settings.routes);
        const ids = routes.flatMap(([name, written]) => (written.api === api ? name : []));
        const data = ids.map(DESCRIBED[api]);
        if (api === "openai") return { object: "list", data };
        return { data, has_more: false, first_id: ids[0] ?? null, last_id: ids.at(-1) ?? null };
      },
    }),
    route({
      ...shared,
      path: "/v1/models/:model",
      summary: "One route, by its name or its model's",
      async handle({ request }) {
        const id = unescaped(new URL(request.url).pathname.split("/").at(-1) ?? "");
        routeNameFor(service.project(), apiOf(request), id);
        return DESCRIBED[apiOf(request)](id);
      },
    }),
  ];
}

const DESCRIBED: Readonly<Record<Wire["api"], (id: string) => object>> = {
  openai: (id) => ({ id, object: "model", created: 0, owned_by: "mastbound" }),
  anthropic: (id) => ({ id, type: "model", display_name: id, created_at: new Date(0).toISOString() }),
};

function forwarding(
  service: Service,
  access: Access,
  payer: Payer,
  operations: typeof WRITING,
  check?: Check,
): Route[] {
  return operations.map(([wire, summary]) =>
    route({
      access,
      takesApiKey: true,
      method: "POST",
      path: `/v1${wire.path}`,
      summary,
      body: jsonObject,
      bytes: MESSAGE_BYTES,
      async handle(given) {
        const { body, request } = given;
        check?.(given, body);
        const { project, modelBudget } = await payer(given);
        const upstream = {
          route: routeAsked(project, wire, body),
          wire,
          modelBudget,
          request,
          log: service.log,
        };
        const reply = await send(upstream, body);
        return reply.ok ? streamed(reply) : reply;
      },
    }),
  );
}

/** A request is paid for by the run that it names, or else by its credential as one agent. */
async function payerOf(service: Service, starter: Principal, headers: Headers): ReturnType<Payer> {
  const id = headers.get("mastbound-run");
  if (id !== null) {
    const run = await service.ledger.run(id);
    if (run?.project !== service.config || !may(starter, { kind: "use agent", agent: run.agent }))
      throw new MastboundError("not_found", "this caller has no such run", "Check Mastbound-Run.");
    return {
      project: service.policyOf(run.agent)().project,
      modelBudget: service.guardFor(run.agent, { starter: actingIn(starter, run), run }).modelBudget,
    };
  }
  const agent = agentAsked(starter, headers);
  const policy = service.policyOf(agent);
  const onFailure = (error: unknown) => service.log(messageOf(error));
  const modelBudget = callerBudget(starter, { ledger: service.ledger, policy, clock: Date.now, onFailure });
  return {
    project: policy().project,
    modelBudget: service.instrumentation?.modelBudget(modelBudget, { agent }) ?? modelBudget,
  };
}
