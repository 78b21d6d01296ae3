// The SDK's servers, with no handlers of their own.
import { fromJsonSchema, type Implementation, McpServer, Server } from "@modelcontextprotocol/server";
import { UNTRUSTED_POLICY } from "../../core/fence/envelope.js";
import { isObject, type JsonObject } from "../../core/gate/json.js";
import type { Listing } from "../../replies/listing.js";

/** A server that offers what a listing holds. */
export function bareServer(identity: Implementation, { completes }: Listing): Server {
  const changing = { listChanged: true };
  const lists = { tools: changing, resources: changing, prompts: changing };
  return new Server(identity, {
    capabilities: completes ? { ...lists, completions: {} } : lists,
    instructions: UNTRUSTED_POLICY,
  });
}

/**
 * A server for one call of a tool that wants arguments repeated as headers; undefined for any other tool. The
 * SDK checks such headers against the body only for a tool that is registered with an `McpServer`.
 */
export function headerCheckingServer(identity: Implementation, tool: JsonObject): McpServer | undefined {
  const { name, inputSchema } = tool;
  if (!isObject(inputSchema) || !JSON.stringify(inputSchema).includes('"x-mcp-header"')) return undefined;
  const checking = new McpServer(identity);
  // The arguments are for the integration to check, so its schema is never compiled.
  const unchecked = {
    getValidator: () => () => ({ valid: false, data: undefined, errorMessage: "" }) as const,
  };
  checking.registerTool(String(name), { inputSchema: fromJsonSchema(inputSchema, unchecked) }, () => ({
    content: [],
  }));
  checking.server.removeRequestHandler("tools/call");
  return checking;
}
