import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { onTestFinished } from "vitest";
import { connect, decisionOf, textOf } from "../../support/gateway.js";
import { served } from "../../support/server.js";

/** `boot` gives a connected client, and a way to stop the gateway behind it. */
async function driving(boot) {
  let gateway = await boot();
  let id;
  const call = async (name, args) => {
    const result = await gateway.client.callTool({ name, arguments: args });
    const { approval } = decisionOf(result) ?? {};
    id = approval ?? id;
    return approval ? undefined : textOf(result);
  };
  return {
    call: (name, args) => call(`mail__${name}`, args),
    resume: () => call("mastbound_resume", { id }),
    async restart() {
      await gateway.close();
      gateway = await boot();
    },
  };
}

export const stdio = { tools: "integration", open: (world) => driving(() => connect(world)) };

/** A server that is stopped once, by a restart or by the test's end. */
export async function stoppable(world) {
  let stopping;
  const close = () => (stopping ??= server.close());
  const server = await served(world, () => onTestFinished(close));
  return { ...server, close };
}

export const mcpOverHttp = {
  tools: "integration",
  open(world) {
    let token;
    return driving(async () => {
      const server = await stoppable(world);
      token ??= await server.token("ann", { agents: ["agent"] }, "editor");
      const client = new Client({ name: "test", version: "1.0.0" });
      const requestInit = { headers: { authorization: `Bearer ${token.secret}` } };
      await client.connect(new StreamableHTTPClientTransport(new URL(`${server.url}/mcp`), { requestInit }));
      onTestFinished(() => client.close());
      return { client, close: () => client.close().then(server.close) };
    });
  },
};
