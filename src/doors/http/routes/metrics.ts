import { timingSafeEqual } from "node:crypto";
import type { Sink } from "../../../audit/telemetry/events.js";
import { processMetrics } from "../../../audit/telemetry/metrics.js";
import { sha256 } from "../../../core/base/digest.js";
import { MastboundError } from "../../../core/base/errors.js";
import { bearerIn, type Route, route } from "../route.js";

const SHORTEST_TOKEN = 16;

/** This process's Prometheus metrics, and the route at which whoever has the token reads them. */
export function metrics(token: string): { readonly sink: Sink; readonly route: Route } {
  if (token.length < SHORTEST_TOKEN || bearerIn(`Bearer ${token}`) !== token) {
    const message = `server.metrics_token is not ${SHORTEST_TOKEN} to 200 characters with no space`;
    throw new MastboundError("bad_config", message, "Make one with `openssl rand -hex 24`.");
  }
  const { registry, sink } = processMetrics();
  return {
    sink,
    route: route({
      method: "GET",
      path: "/metrics",
      summary: "This process's metrics, for Prometheus",
      // Its token is no credential of the ledger's, so that it is still read while the database is unreachable.
      access: { who: "anyone" },
      probes: true,
      async handle({ request }) {
        const given = bearerIn(request.headers.get("authorization")) ?? "";
        if (!timingSafeEqual(Buffer.from(sha256(given)), Buffer.from(sha256(token))))
          throw new MastboundError("not_allowed", "this needs server.metrics_token", "Send it as a Bearer.");
        const headers = { "content-type": registry.contentType, "cache-control": "no-store" };
        return new Response(await registry.metrics(), { headers });
      },
    }),
  };
}
