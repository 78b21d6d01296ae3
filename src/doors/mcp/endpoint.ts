import { randomUUID } from "node:crypto";
import {
  createMcpHandler,
  isInitializeRequest,
  isLegacyRequest,
  type McpHttpHandler,
  WebStandardStreamableHTTPServerTransport,
} from "@modelcontextprotocol/server";
import type { Gateway } from "./gateway.js";

const MOST_SESSIONS = 32;
const MOST_SUBSCRIPTIONS = 32;

/** How long a transport session, or a whole endpoint, lasts without a request. */
export const IDLE_LIFE = 24 * 60 * 60_000;

interface TransportSession {
  readonly transport: WebStandardStreamableHTTPServerTransport;
  readonly usedAt: number;
}

/**
 * Streamable HTTP, in both eras, for one credential acting as one agent. Its transport sessions only route
 * messages: no other credential can name one, and marks and approvals are not in them.
 */
export class Endpoint {
  readonly #gateway: Gateway;
  readonly #modern: McpHttpHandler;
  /** By id, with the one that was used longest ago first. */
  readonly #sessions = new Map<string, TransportSession>();

  constructor(gateway: Gateway) {
    this.#gateway = gateway;
    this.#modern = createMcpHandler(
      ({ requestInfo }) => gateway.newExchange(requestInfo?.headers ?? new Headers()),
      { legacy: "reject", maxSubscriptions: MOST_SUBSCRIPTIONS },
    );
    gateway.onListChanged = (kind) => this.#modern.notify[`${kind}Changed`]();
  }

  /** Answers a request whose credential has been checked. */
  async answer(request: Request, parsedBody: unknown, now: number): Promise<Response> {
    if (!(await isLegacyRequest(request, parsedBody))) return this.#modern.fetch(request, { parsedBody });
    const id = request.headers.get("mcp-session-id");
    if (id === null) {
      if (isInitializeRequest(parsedBody)) return this.#initialize(request, parsedBody, now);
      return request.method === "POST"
        ? rejection(400, "Mcp-Session-Id is required. Send initialize first.")
        : rejection(405, "Without a session, only POST is allowed.", { allow: "POST" });
    }
    const session = this.#sessions.get(id);
    if (session === undefined) return rejection(404, "Session not found. Send initialize again.");
    this.#keep(id, session.transport, now);
    return session.transport.handleRequest(request, { parsedBody });
  }

  /** Ends idle sessions, and tells the others of any list that an edit has changed. */
  async tend(now: number): Promise<void> {
    for (const { transport, usedAt } of this.#sessions.values())
      if (now - usedAt > IDLE_LIFE) await transport.close();
    this.#gateway.refresh();
  }

  /** Ends every stream, and cancels the calls in flight. */
  async close(): Promise<void> {
    const closing = [...this.#sessions.values()].map(({ transport }) => transport.close());
    await Promise.all([this.#modern.close(), ...closing]);
  }

  async #initialize(request: Request, parsedBody: unknown, now: number): Promise<Response> {
    const id = randomUUID();
    const transport = new WebStandardStreamableHTTPServerTransport({
      sessionIdGenerator: () => id,
      onsessioninitialized: () => this.#keep(id, transport, now),
    });
    transport.onclose = () => this.#sessions.delete(id);
    await this.#gateway.newServer().connect(transport);
    const response = await transport.handleRequest(request, { parsedBody });
    if (transport.sessionId === undefined) await transport.close();
    return response;
  }

  #keep(id: string, transport: TransportSession["transport"], usedAt: number): void {
    this.#sessions.delete(id);
    this.#sessions.set(id, { transport, usedAt });
    const [oldest] = this.#sessions.values();
    if (this.#sessions.size > MOST_SESSIONS) void oldest?.transport.close();
  }
}

function rejection(status: number, message: string, headers: Record<string, string> = {}): Response {
  return Response.json({ jsonrpc: "2.0", id: null, error: { code: -32000, message } }, { status, headers });
}
