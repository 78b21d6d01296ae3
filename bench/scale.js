// Ten times the usual size, beside the usual size. A call should cost the same, and work on all of it ten times as much.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { openGuard } from "../dist/index.js";
import { CLI, serverProject, start } from "./gateway.js";
import { inScratch, median, timed } from "./measure.js";

const SIZED = fileURLToPath(new URL("./peers/sized-server.js", import.meta.url));
const FLAT = 1.3;
const LINEAR = 11;

/** Takes turns between the large side and the usual one. */
async function compare(name, atMost, rounds, sides, work) {
  const times = sides.map(() => []);
  for (let round = 0; round < rounds; round += 1)
    for (const [at, side] of sides.entries()) times[at].push(await timed(() => work(side)));
  const [ours, peer] = times.map(median);
  return { name, ours, peer, unit: "ms", atMost };
}

async function callFor({ client, tool }, bytes) {
  const result = await client.callTool({ name: tool, arguments: { bytes } });
  if (result.isError || result.content[0].text.length < bytes) throw new Error(JSON.stringify(result));
}

async function atTheGateway(folder) {
  const projects = [500, 50].map((count) => {
    const tools = Array.from({ length: count }, (_, at) => `t${at}`);
    return serverProject(join(folder, `tools-${count}`), [SIZED, String(count)], tools);
  });
  const listing = await compare("starting, 500 tools beside 50", LINEAR, 3, projects, async (project) =>
    (await start(project)).client.close(),
  );
  const gateways = [await start(projects[0]), await start(projects[1])];
  const figures = [
    listing,
    await compare("a call, 500 tools beside 50", FLAT, 2000, gateways, (gateway) => callFor(gateway, 100)),
    await compare("a result of 2 MB beside 200 kB", LINEAR, 15, [2e6, 2e5], (bytes) =>
      callFor(gateways[1], bytes),
    ),
  ];
  await Promise.all(gateways.map(({ client }) => client.close()));
  return figures;
}

/** A ledger with this many sessions, of which the last has made this many calls. */
async function filled(home, sessions, calls) {
  const budget = { steps: 1e6, tool_calls: 1e6, duration: "1h" };
  const agent = { name: "bench", kind: "task", purpose: "Be measured", budget };
  const guard = await openGuard({ agent, store: { home } });
  const read = guard.wrap({ name: "mail.read", effects: ["read_workspace"], content: "all" }, () => "Mail");
  let run;
  const call = async () => {
    const { status, text } = await read(run, {});
    if (status !== "done") throw new Error(text);
  };
  for (let session = 0; session < sessions; session += 1) {
    run = await guard.start({ owner: "bench", history: "empty" });
    await call();
  }
  for (let made = 0; made < calls; made += 1) await call();
  const command = (...words) =>
    execFileSync(process.execPath, [CLI, ...words], { env: { MASTBOUND_HOME: home } });
  return { guard, call, command };
}

async function inTheLedger(folder, size, ...fills) {
  const sides = [];
  for (const [at, fill] of fills.entries()) sides.push(await filled(join(folder, `${at}`), ...fill));
  const figures = [await compare(`a call, ${size}`, FLAT, 500, sides, ({ call }) => call())];
  await Promise.all(sides.map(({ guard }) => guard.close()));
  const verify = ({ command }) => command("audit", "verify");
  return [...figures, await compare(`audit verify, ${size}`, LINEAR, 3, sides, verify)];
}

export function measure() {
  return inScratch(async (folder) => [
    ...(await atTheGateway(folder)),
    ...(await inTheLedger(join(folder, "sessions"), "5,000 sessions beside 500", [5000, 0], [500, 0])),
    ...(await inTheLedger(join(folder, "records"), "50,000 records beside 5,000", [1, 25_000], [1, 2500])),
  ]);
}
