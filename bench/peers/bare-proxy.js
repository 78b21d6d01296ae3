// The least that an SDK-to-SDK proxy can do. It decides nothing and records nothing.
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Server } from "@modelcontextprotocol/server";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";

const client = new Client({ name: "proxy", version: "1.0.0" });
await client.connect(new StdioClientTransport({ command: process.execPath, args: process.argv.slice(2) }));
const server = new Server({ name: "proxy", version: "1.0.0" }, { capabilities: { tools: {} } });
server.setRequestHandler("tools/list", () => client.listTools());
server.setRequestHandler("tools/call", ({ params }) => client.callTool(params));
server.onclose = () => client.close();
await server.connect(new StdioServerTransport());
