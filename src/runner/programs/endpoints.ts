import type { RequestListener } from "node:http";
import type { Run } from "../../core/chain/rows.js";
import type { Guard } from "../../host/guard.js";
import type { Service } from "../../host/service.js";

/** The MCP and model endpoints that a program finds at its socket. */
export interface Endpoints {
  readonly listener: RequestListener;
  /** Cancels what is in flight, and settles when that has been recorded and paid for. */
  readonly close: () => Promise<void>;
}

/** Opens one run's endpoints. They are a door, so whoever starts the runner hands this in. */
export type OpenEndpoints = (
  service: Service,
  run: Run,
  guard: Pick<Guard, "call" | "modelBudget">,
) => Promise<Endpoints>;
