// Offers as many tools as it is told. Each gives a page of prose with as many bytes as the call asks for.
import { McpServer } from "@modelcontextprotocol/server";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const lineAt = (at) => `Line ${at} says that café ${at * 7} opens <late>, & asks for more.\n`;
const PROSE = Array.from({ length: 50_000 }, (_, at) => lineAt(at)).join("");

const server = new McpServer({ name: "sized", version: "1.0.0" });
for (let tool = 0; tool < Number(process.argv[2]); tool += 1) {
  const about = { description: lineAt(tool), inputSchema: z.object({ bytes: z.number() }) };
  server.registerTool(`t${tool}`, about, ({ bytes }) => ({
    content: [{ type: "text", text: PROSE.slice(0, bytes) }],
  }));
}
await server.connect(new StdioServerTransport());
