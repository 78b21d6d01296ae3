import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../../core/base/errors.js";
import { type Route, route } from "../route.js";
import type { Site } from "../site.js";

const PATIENCE = 2000;

/** The health checks for a process supervisor or load balancer. The answer is one word; only the log says why. */
export function healthRoutes({ service, stopping }: Site): Route[] {
  let looking: Promise<string | undefined> | undefined;
  let lastFault: string | undefined;

  /** Anyone may ask, so those who ask at once share one query. */
  const ledgerAnswers = async () => {
    looking ??= service.ledger
      .check()
      .then(() => undefined, messageOf)
      .finally(() => {
        looking = undefined;
      });
    const late = sleep(PATIENCE, `the ledger gave no answer in ${PATIENCE / 1000} seconds`, { ref: false });
    const fault = await Promise.race([looking, late]);
    if (fault !== lastFault) service.log(fault === undefined ? "ready again" : `not ready: ${fault}`);
    lastFault = fault;
    return fault === undefined;
  };
  const probe = { method: "GET", access: { who: "anyone" }, probes: true } as const;
  return [
    route({
      ...probe,
      path: "/healthz",
      summary: "Whether this process is alive",
      handle: async () => ({ status: "alive" }),
    }),
    route({
      ...probe,
      path: "/readyz",
      summary: "Whether this process should be sent requests",
      async handle() {
        if (stopping.aborted) return unready("stopping");
        return (await ledgerAnswers()) ? { status: "ready" } : unready("ledger_unavailable");
      },
    }),
  ];
}

function unready(status: string): Response {
  return Response.json({ status }, { status: 503, headers: { "cache-control": "no-store" } });
}
