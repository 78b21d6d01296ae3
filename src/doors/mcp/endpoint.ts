import { randomUUID } from "node:crypto";
import {
  createMcpHandler,
  type InitializeRequest,
  isInitializeRequest,
  isLegacyRequest,
  type McpHttpHandler,
  WebStandardStreamableHTTPServerTransport,
} from "@modelcontextprotocol/server";
import { tooManyValues } from "../../core/base/limits.js";
import { masked, unmaskedText } from "../../platform/number-mask.js";
import { withLinesRewritten } from "../../platform/rewrite-body.js";
import { IDLE_LIFE, MOST_TRANSPORTS, type Transports } from "../../store/server/transports.js";
import type { Gateway } from "./gateway.js";
import { withoutLateProgress } from "./slow-readers.js";

const MOST_SUBSCRIPTIONS = 32;

/** The most values in a message outside its arguments. The SDK checks them all, and keeps an error for each bad one. */
const ENVELOPE_VALUES = 10_000;
const SESSION_ID = /^[\da-f-]{36}$/;

/** How often a process refreshes a transport session in the ledger, and so learns whether it has ended. */
const NOTED_EVERY = 60_000;

type Transport = WebStandardStreamableHTTPServerTransport;

interface TransportSession {
  readonly transport: Promise<Transport>;
  readonly notedAt: number;
}

/**
 * Streamable HTTP, in both eras, for one credential acting as one agent. Its transport sessions only route
 * messages: no other credential can name one, and marks and approvals are not in them.
 */
export class Endpoint {
  readonly #gateway: Gateway;
  readonly #transports: Transports;
  readonly #owner: string;
  readonly #modern: McpHttpHandler;
  /** The ledger's transport sessions that this process serves, least recently used first. */
  readonly #sessions = new Map<string, TransportSession>();

  constructor(gateway: Gateway, transports: Transports, owner: string) {
    this.#gateway = gateway;
    this.#transports = transports;
    this.#owner = owner;
    this.#modern = createMcpHandler(
      ({ requestInfo }) => gateway.newExchange(requestInfo?.headers ?? new Headers()),
      { legacy: "reject", maxSubscriptions: MOST_SUBSCRIPTIONS },
    );
    gateway.onListChanged = (kind) => this.#modern.notify[`${kind}Changed`]();
  }

  /** Answers a request whose credential has been checked. */
  async answer(request: Request, body: unknown, now: number): Promise<Response> {
    if (valuesAround(body) > ENVELOPE_VALUES)
      throw tooManyValues("the message, without its arguments,", ENVELOPE_VALUES);
    const response = await this.#answer(request, masked(body), now);
    // A stream costs more than all the rest of a small call.
    if (response.headers.get("content-type") === "application/json")
      return new Response(unmaskedText(await response.text()), response);
    return withLinesRewritten(withoutLateProgress(response, body), unmaskedText);
  }

  async #answer(request: Request, parsedBody: unknown, now: number): Promise<Response> {
    if (!(await isLegacyRequest(request, parsedBody))) return this.#modern.fetch(request, { parsedBody });
    const id = request.headers.get("mcp-session-id");
    if (id === null) {
      if (isInitializeRequest(parsedBody)) return this.#initialize(request, parsedBody, now);
      return request.method === "POST"
        ? rejection(400, "Mcp-Session-Id is required. Send initialize first.")
        : rejection(405, "Without a session, only POST is allowed.", { allow: "POST" });
    }
    const session = SESSION_ID.test(id) ? await this.#find(id, request.url, now) : undefined;
    if (session === undefined) return rejection(404, "Session not found. Send initialize again.");
    await this.#keep(id, session);
    return (await session.transport).handleRequest(request, { parsedBody });
  }

  /** Drops idle sessions, and notifies the others of any list that an edit has changed. */
  async tend(now: number): Promise<void> {
    for (const [id, { notedAt }] of this.#sessions) if (now - notedAt > IDLE_LIFE) await this.#letGo(id);
    this.#gateway.refresh();
  }

  /** Ends every stream, and cancels the calls in flight. The sessions stay, for another process to take up. */
  async close(): Promise<void> {
    await Promise.all([this.#modern.close(), ...[...this.#sessions.keys()].map((id) => this.#letGo(id))]);
  }

  async #initialize(request: Request, parsedBody: InitializeRequest, now: number): Promise<Response> {
    const id = randomUUID();
    const transport = await this.#connect(id);
    const response = await transport.handleRequest(request, { parsedBody });
    if (transport.sessionId === undefined) {
      await transport.close();
      return response;
    }
    await this.#keep(id, { transport: Promise.resolve(transport), notedAt: now });
    await this.#transports.add({ id, owner: this.#owner }, openingOf(parsedBody), now);
    return response;
  }

  async #find(id: string, url: string, now: number): Promise<TransportSession | undefined> {
    const here = this.#sessions.get(id);
    if (here && now - here.notedAt < NOTED_EVERY) return here;
    const opening = await this.#transports.use({ id, owner: this.#owner }, now);
    if (opening === undefined) return this.#letGo(id);
    // Looked up again, since a parallel request may have taken it up meanwhile.
    const transport = this.#sessions.get(id)?.transport ?? this.#takeUp(id, opening, url);
    const session = { transport, notedAt: now };
    this.#sessions.set(id, session);
    return session;
  }

  /**
   * Resumes a transport session here. The SDK learns its session only from `initialize`, so it is sent a
   * synthetic one.
   */
  async #takeUp(id: string, opening: string, url: string): Promise<Transport> {
    const transport = await this.#connect(id);
    const headers = { accept: "application/json, text/event-stream", "content-type": "application/json" };
    const request = new Request(url, { method: "POST", headers, body: opening });
    await (await transport.handleRequest(request)).text();
    return transport;
  }

  async #connect(id: string): Promise<Transport> {
    const transport = new WebStandardStreamableHTTPServerTransport({
      sessionIdGenerator: () => id,
      onsessionclosed: () => this.#transports.remove({ id, owner: this.#owner }),
    });
    transport.onclose = () => this.#sessions.delete(id);
    await this.#gateway.newServer().connect(transport);
    return transport;
  }

  async #keep(id: string, session: TransportSession): Promise<void> {
    this.#sessions.delete(id);
    this.#sessions.set(id, session);
    const [oldest] = this.#sessions.keys();
    if (oldest === undefined || this.#sessions.size <= MOST_TRANSPORTS) return;
    await Promise.all([this.#letGo(oldest), this.#transports.remove({ id: oldest, owner: this.#owner })]);
  }

  async #letGo(id: string): Promise<undefined> {
    const session = this.#sessions.get(id);
    this.#sessions.delete(id);
    await (await session?.transport)?.close();
  }
}

/** How many values a message, or a batch of them, holds outside the arguments of a tool's call. */
function valuesAround(body: unknown): number {
  const count = (value: unknown, skipped?: unknown): number =>
    typeof value !== "object" || value === null || value === skipped
      ? 1
      : Object.values(value).reduce((sum: number, inner) => sum + count(inner, skipped), 1);
  const around = (message: unknown) => {
    const { method, params } = Object(message);
    return count(message, method === "tools/call" ? Object(params).arguments : undefined);
  };
  return [body].flat().reduce((sum: number, message) => sum + around(message), 0);
}

/**
 * Builds a minimal `initialize` with only what the gateway needs: the protocol version, and whether links can
 * be opened.
 */
function openingOf({ params: { protocolVersion, capabilities } }: InitializeRequest): string {
  const params = {
    protocolVersion: protocolVersion.slice(0, 40),
    capabilities: capabilities.elicitation?.url ? { elicitation: { url: {} } } : {},
    clientInfo: { name: "taken-up", version: "1" },
  };
  return JSON.stringify({ jsonrpc: "2.0", id: 0, method: "initialize", params });
}

function rejection(status: number, message: string, headers: Record<string, string> = {}): Response {
  return Response.json({ jsonrpc: "2.0", id: null, error: { code: -32000, message } }, { status, headers });
}
