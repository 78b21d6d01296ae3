import { sha256 } from "../../core/base/digest.js";
import type { Principal } from "../../core/gate/state.js";
import { IDLE_LIFE, type Transports } from "../../store/server/transports.js";
import { Endpoint } from "./endpoint.js";
import type { Gateway } from "./gateway.js";

const MOST_ENDPOINTS = 1000;

/** The dependencies of the MCP door over HTTP. */
export interface EndpointsParts {
  readonly gatewayFor: (agent: string, starter: Principal) => Gateway;
  /** Whether a principal's credential is still good, with the same role. */
  readonly stands: (starter: Principal) => Promise<boolean>;
  readonly transports: Transports;
  readonly clock: () => number;
}

/** One endpoint for each credential and agent. A principal whose role has changed gets a new one. */
export class Endpoints {
  readonly #parts: EndpointsParts;
  /** The one that was used longest ago comes first. */
  readonly #open = new Map<string, { endpoint: Endpoint; starter: Principal; usedAt: number }>();

  constructor(parts: EndpointsParts) {
    this.#parts = parts;
  }

  /** Answers a request whose credential has just been checked. */
  answer(agent: string, starter: Principal, request: Request, body: unknown): Promise<Response> {
    const key = JSON.stringify([agent, starter]);
    const { clock, gatewayFor, transports } = this.#parts;
    const now = clock();
    const endpoint =
      this.#open.get(key)?.endpoint ?? new Endpoint(gatewayFor(agent, starter), transports, sha256(key));
    this.#open.delete(key);
    this.#open.set(key, { endpoint, starter, usedAt: now });
    const [oldest = ""] = this.#open.keys();
    if (this.#open.size > MOST_ENDPOINTS) void this.#end(oldest);
    return endpoint.answer(request, body, now);
  }

  /** Checks each credential again, since a stream or a held call outlasts the check of its request. */
  async tend(): Promise<void> {
    for (const [key, { endpoint, starter, usedAt }] of [...this.#open]) {
      const now = this.#parts.clock();
      const stays = now - usedAt <= IDLE_LIFE && (await this.#parts.stands(starter));
      await (stays ? endpoint.tend(now) : this.#end(key));
    }
  }

  async close(): Promise<void> {
    await Promise.all([...this.#open.keys()].map((key) => this.#end(key)));
  }

  async #end(key: string): Promise<void> {
    const ended = this.#open.get(key);
    this.#open.delete(key);
    await ended?.endpoint.close();
  }
}
