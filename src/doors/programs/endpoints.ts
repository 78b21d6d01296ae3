// The endpoints at a program's socket, besides the proxy. Only its run can reach the socket, so no token is needed.

import { z } from "zod";
import { messageOf } from "../../core/base/errors.js";
import { MESSAGE_BYTES } from "../../core/base/limits.js";
import type { Run } from "../../core/chain/rows.js";
import type { Guard } from "../../host/guard.js";
import type { Service } from "../../host/service.js";
import { UnderWay } from "../../platform/under-way.js";
import { LAST_CALLS } from "../../runner/programs/calls.js";
import type { Endpoints } from "../../runner/programs/endpoints.js";
import { SOCKET_ORIGIN } from "../../sandbox/confinement/launch.js";
import { listenerOf } from "../http/listener.js";
import { type Route, route } from "../http/route.js";
import { narrowed } from "../http/routes/mcp.js";
import { httpApp } from "../http/server.js";
import { Endpoint } from "../mcp/endpoint.js";
import { Gateway } from "../mcp/gateway.js";
import { meteredRoutes } from "../models/routes.js";

/** The endpoints of one run. Every call goes to `guard`, and every request to a model is paid from its model budget. */
export function programRoutes(
  service: Service,
  run: Run,
  guard: Pick<Guard, "call" | "modelBudget">,
): Endpoints & { readonly routes: readonly Route[] } {
  const access = { who: "anyone" } as const;
  const policy = service.policyOf(run.agent);
  const onFailure = (error: unknown) => service.log(messageOf(error));
  const endpoint = new Endpoint(
    new Gateway({
      policy: narrowed(policy, run.terms.starter),
      guard: async () => guard,
      directions: { cardOf: () => undefined },
      onFailure,
    }),
    service.ledger.transports,
    `run:${run.id}`,
  );
  const mcp = (["POST", "GET", "DELETE"] as const).map((method) =>
    route({
      method,
      path: "/mcp",
      summary: "MCP, for this run",
      access,
      body: method === "POST" ? z.unknown() : undefined,
      bytes: MESSAGE_BYTES,
      handle: ({ request, body }) => endpoint.answer(request, body, Date.now()),
    }),
  );
  const models = meteredRoutes(service, access, async () => ({
    project: policy().project,
    modelBudget: guard.modelBudget,
  }));
  const routes: Route[] = [...mcp, ...models];
  const stopping = new AbortController();
  const underWay = new UnderWay();
  const app = httpApp({
    routes,
    origins: [SOCKET_ORIGIN],
    ledger: service.ledger,
    project: service.config,
    actorOf: async () => undefined,
    stopping: stopping.signal,
    underWay,
    instrumentation: (_, next) => next(),
    onFailure,
  });
  return {
    routes,
    listener: listenerOf(app),
    async close() {
      stopping.abort();
      await endpoint.close();
      await underWay.endsWithin(LAST_CALLS);
    },
  };
}
