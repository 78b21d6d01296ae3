import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { Client as ClientV1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport as TransportV1 } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { onTestFinished } from "vitest";

/** A real client of one of `CLIENTS`. With `onLink` it can open links, and says `accept` to each. */
export async function app(
  server,
  { secret },
  { kind = "v2", path = "/mcp", onLink = undefined, options = {}, fetch = undefined } = {},
) {
  const identity = { name: "test", version: "1.0.0" };
  const mode = kind === "2026" ? { pin: "2026-07-28" } : "legacy";
  const capabilities = onLink ? { elicitation: { url: {} } } : {};
  const client = new (kind === "v1" ? ClientV1 : Client)(identity, {
    capabilities,
    versionNegotiation: { mode },
    ...options,
  });
  if (onLink) {
    client.setRequestHandler("elicitation/create", async ({ params }) => {
      await onLink(params.url);
      return { action: "accept" };
    });
  }
  const requestInit = { headers: { authorization: `Bearer ${secret}` } };
  const Transport = kind === "v1" ? TransportV1 : StreamableHTTPClientTransport;
  await client.connect(new Transport(new URL(server.url + path), { requestInit, fetch }));
  onTestFinished(() => client.close());
  return {
    client,
    call: (name, args = {}) => client.callTool({ name, arguments: args }),
    toolNames: async () => (await client.listTools()).tools.map(({ name }) => name),
  };
}
