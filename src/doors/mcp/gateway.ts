import {
  isCallToolResult,
  ProtocolError,
  ProtocolErrorCode,
  Server,
  type ServerContext,
} from "@modelcontextprotocol/server";
import { z } from "zod";
import { packageVersion } from "../../base/version.js";
import type { CurrentPolicy, Policy } from "../../config/policy.js";
import { jsonObject } from "../../config/values.js";
import { UNTRUSTED_POLICY } from "../../fence/envelope.js";
import { isObject, type Json, type JsonObject } from "../../gate/json.js";
import { integrationOf } from "../../gate/marks.js";
import { failureReason } from "../../guard/entries.js";
import type { CallOptions, Guard, Reply } from "../../guard/guard.js";
import type { Request } from "../../guard/request.js";
import { Listing } from "./listing.js";
import { RESUME } from "./names.js";
import { asToolResult, linksIn, plainResult, toolResult } from "./replies.js";

const MOST_LINKS = 1000;

const namedParams = z.object({ name: z.string(), arguments: jsonObject.nullish() });
const resourceParams = z.object({ uri: z.string() });

/** The powers that a gateway is handed. */
export interface GatewayParts {
  readonly policy: CurrentPolicy;
  /** Loaded when it is first needed, so that the first list waits for neither the ledger nor a server. */
  readonly guard: () => Promise<Pick<Guard, "call" | "resume">>;
  /** What a person must add to a `mastbound` command for it to find this ledger. */
  readonly commandSuffix: string;
  /** Told in full, for the operator, when there is no guard to be had. */
  readonly onFailure: (error: unknown) => void;
  readonly onListed: (policy: Policy, listing: Listing) => void;
}

/** The MCP door. It translates, and decides nothing: every call, read and prompt goes to the guard. */
export class Gateway {
  readonly #parts: GatewayParts;
  /** Which integration linked to each URI, for reads of resources that no list has. */
  readonly #linked = new Map<string, string>();
  #policy: Policy;
  #listing: Listing;
  #server?: Server;

  constructor(parts: GatewayParts) {
    this.#parts = parts;
    this.#policy = parts.policy();
    this.#listing = new Listing(this.#policy);
  }

  /** A server for one connection, of either era. */
  newServer(): Server {
    const changing = { listChanged: true };
    const server = new Server(
      { name: "mastbound", version: packageVersion() },
      {
        capabilities: { tools: changing, resources: changing, prompts: changing },
        instructions: UNTRUSTED_POLICY,
      },
    );
    // The SDK's typed handlers drop the fields that they do not know.
    server.fallbackRequestHandler = ({ method, params }, context) =>
      this.#answer(server, method, params, context);
    this.#server = server;
    return server;
  }

  /** Follows an edit, and tells the client of each list that it changed. */
  refresh(): Listing {
    let policy: Policy;
    try {
      policy = this.#parts.policy();
    } catch {
      // The lists stay as they were. The guard refuses every call, and says what is wrong.
      return this.#listing;
    }
    if (policy === this.#policy) return this.#listing;
    const [before, after] = [this.#listing, new Listing(policy)];
    this.#policy = policy;
    this.#listing = after;
    for (const kind of ["tools", "prompts", "resources"] as const) {
      if (JSON.stringify(before[kind]) === JSON.stringify(after[kind])) continue;
      this.#server?.notification({ method: `notifications/${kind}/list_changed` }).catch(() => {});
    }
    return after;
  }

  async #answer(
    server: Server,
    method: string,
    params: unknown,
    context: ServerContext,
  ): Promise<JsonObject> {
    // A call needs only the names, and the guard reads the files for itself.
    const listing =
      method === "tools/call" && this.#listing.knows(Object(params).name) ? this.#listing : this.refresh();
    const { commandSuffix } = this.#parts;
    switch (method) {
      case "tools/list":
        this.#parts.onListed(this.#policy, listing);
        return { tools: listing.tools };
      case "prompts/list":
        return { prompts: listing.prompts };
      case "resources/list":
        return { resources: listing.resources };
      case "resources/templates/list":
        return { resourceTemplates: listing.resourceTemplates };
      case "tools/call": {
        const { name, arguments: args } = parse(namedParams, params);
        const result = await this.#callTool(listing, name, args ?? {}, context);
        return forEra(server, result, () => listing.tools.find((tool) => tool.name === name)?.outputSchema);
      }
      case "prompts/get": {
        const { name, arguments: args } = parse(namedParams, params);
        return plainResult(await this.#call(listing.promptRequest(name, args ?? {}), context), commandSuffix);
      }
      case "resources/read": {
        const { uri } = parse(resourceParams, params);
        return plainResult(
          await this.#call(listing.resourceRequest(uri, this.#linked.get(uri)), context),
          commandSuffix,
        );
      }
      default:
        throw new ProtocolError(ProtocolErrorCode.MethodNotFound, "Method not found");
    }
  }

  async #callTool(
    listing: Listing,
    name: string,
    args: JsonObject,
    context: ServerContext,
  ): Promise<JsonObject> {
    const id = typeof args.id === "string" ? args.id : "";
    const reply =
      name === RESUME
        ? await this.#withGuard((guard) => guard.resume(id, this.#options(context)))
        : await this.#call(listing.toolRequest(name, args), context);
    const result = toolResult(reply, this.#parts.commandSuffix);
    const integration = reply.kind === "done" ? integrationOf(reply.request.name) : undefined;
    if (integration !== undefined) this.#rememberLinks(integration, result);
    return name === RESUME ? asToolResult(result) : result;
  }

  #call(request: Request, context: ServerContext): Promise<Reply> {
    return this.#withGuard((guard) => guard.call(request, this.#options(context)));
  }

  /** Where the ledger cannot be opened nothing can be recorded, so nothing is done. */
  #withGuard(use: (guard: Pick<Guard, "call" | "resume">) => Promise<Reply>): Promise<Reply> {
    return this.#parts.guard().then(use, (error): Reply => {
      this.#parts.onFailure(error);
      return { kind: "failed", reason: failureReason(error, this.#policy.project.secrets) };
    });
  }

  #options({ mcpReq }: ServerContext): CallOptions {
    const progressToken = mcpReq._meta?.progressToken;
    const onProgress: CallOptions["onProgress"] = (progress) => {
      mcpReq
        .notify({ method: "notifications/progress", params: { ...progress, progressToken } })
        .catch(() => {});
    };
    return {
      hold: true,
      signal: mcpReq.signal,
      onProgress: progressToken === undefined ? undefined : onProgress,
    };
  }

  #rememberLinks(integration: string, result: JsonObject): void {
    for (const uri of linksIn(result)) {
      if (this.#linked.size >= MOST_LINKS) this.#linked.delete(this.#linked.keys().next().value ?? "");
      this.#linked.set(uri, integration);
    }
  }
}

function parse<T>(schema: z.ZodType<T>, params: unknown): T {
  const parsed = schema.safeParse(params);
  if (parsed.success) return parsed.data;
  throw new ProtocolError(ProtocolErrorCode.InvalidParams, z.prettifyError(parsed.error));
}

/** Before 2026, structured content had to be an object. The SDK wraps any other for such a client. */
function forEra(server: Server, result: JsonObject, outputSchema: () => Json | undefined): JsonObject {
  if (result.structuredContent === undefined) return result;
  const schema = outputSchema();
  const plain = isObject(result.structuredContent) && (!isObject(schema) || schema.type === "object");
  if (plain || !isCallToolResult(result)) return result;
  return jsonObject.parse(server.projectCallToolResult(result, isObject(schema) ? schema : undefined));
}
