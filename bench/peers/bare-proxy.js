// The least that an SDK-to-SDK proxy can do. It decides nothing. With LEDGER set, it syncs one tiny row before
// each call, which is the least that a durable record can cost.
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Server } from "@modelcontextprotocol/server";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";

const client = new Client({ name: "proxy", version: "1.0.0" });
await client.connect(new StdioClientTransport({ command: process.execPath, args: process.argv.slice(2) }));
const server = new Server({ name: "proxy", version: "1.0.0" }, { capabilities: { tools: {} } });
server.setRequestHandler("tools/list", () => client.listTools());
const record = process.env.LEDGER ? await syncedInsert(process.env.LEDGER) : undefined;
server.setRequestHandler("tools/call", ({ params }) => {
  record?.run(params.name);
  return client.callTool(params);
});
server.onclose = () => client.close();
await server.connect(new StdioServerTransport());

async function syncedInsert(file) {
  const db = new (await import("better-sqlite3")).default(file);
  db.exec("pragma journal_mode = wal; pragma synchronous = full; create table calls (name)");
  return db.prepare("insert into calls values (?)");
}
