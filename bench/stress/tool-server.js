// An MCP server that writes down each call as it arrives. `node tool-server.js LOG [http]`.
import { once } from "node:events";
import { appendFileSync } from "node:fs";
import { createServer } from "node:http";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const [log, transport] = process.argv.slice(2);
const inputSchema = z.object({
  id: z.string(),
  session: z.string(),
  to: z.string().optional(),
  hangs: z.boolean().optional(),
});

function newServer() {
  const server = new McpServer({ name: "witness", version: "1.0.0" });
  for (const tool of ["look", "fail", "read", "send"]) {
    server.registerTool(tool, { inputSchema }, async (args) => {
      appendFileSync(log, `${JSON.stringify({ tool, args })}\n`);
      if (args.hangs) await new Promise(() => {});
      return { content: [{ type: "text", text: `result of ${args.id}` }], isError: tool === "fail" };
    });
  }
  return server;
}

if (transport === "http") {
  const server = createServer(toNodeHandler(createMcpHandler(newServer)));
  await once(server.listen(0, "127.0.0.1"), "listening");
  process.on("disconnect", () => process.exit());
  process.send(`http://127.0.0.1:${server.address().port}/mcp`);
} else {
  await newServer().connect(new StdioServerTransport());
}
