// A real MCP server whose tools come from a JSON file. Each call returns how the server was started.
import { appendFileSync, readFileSync } from "node:fs";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const [, , toolsFile, ...args] = process.argv;
appendFileSync(`${toolsFile}.started`, "started\n");

const server = new Server({ name: "stand-in", version: "1" }, { capabilities: { tools: {} } });
server.setRequestHandler(ListToolsRequestSchema, () => ({
  tools: JSON.parse(readFileSync(toolsFile, "utf8")).map((tool) => ({
    inputSchema: { type: "object" },
    ...tool,
  })),
}));
server.setRequestHandler(CallToolRequestSchema, () => {
  appendFileSync(
    `${toolsFile}.called`,
    `${JSON.stringify({ args, env: process.env, cwd: process.cwd() })}\n`,
  );
  return { content: [{ type: "text", text: "done" }] };
});
await server.connect(new StdioServerTransport());
