// A call in a session that has read 5,000 different pages and files, beside the same call in one that has read one of each.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { openGuard } from "../dist/index.js";
import { inScratch, median, timed } from "./measure.js";

const READS = 5000;
const ROUNDS = 1000;

async function done(reply) {
  const { status, text } = await reply;
  if (status !== "done") throw new Error(text);
}

const SETTINGS = {
  workspace: ["files"],
  functions: { web: { host: "open_web" }, files: { host: "local" } },
  labels: {
    "web.open": { effects: ["read_public"], private: false, urls: ["url"] },
    "files.read": { effects: ["read_workspace"], private: false, paths: ["path"] },
    "files.write": { effects: ["write_workspace"], result: "system", private: false, paths: ["path"] },
  },
};
const DECLARATION = {
  name: "reader",
  kind: "task",
  purpose: "Be measured",
  autonomy: "draft",
  tools: [
    { name: "web.open", host: "open_web" },
    { name: ["files.read", "files.write"], host: "local" },
  ],
  permits: [{ tools: "files.write", args: { path: { under: "files" } } }],
  budget: { steps: 1e6, tool_calls: 1e6, duration: "1h" },
};

export function measure() {
  return inScratch(async (folder) => {
    const config = join(folder, "project/mastbound.yaml");
    for (const name of ["agents", "files"]) mkdirSync(join(folder, "project", name), { recursive: true });
    writeFileSync(config, JSON.stringify(SETTINGS));
    writeFileSync(join(folder, "project/agents/reader.json"), JSON.stringify(DECLARATION));
    const guard = await openGuard({ config, agent: "reader", store: { home: join(folder, "state") } });
    const open = guard.wrap("web.open", ({ url }) => `The page at ${url}`);
    const read = guard.wrap("files.read", ({ path }) => readFileSync(path, "utf8"));
    const write = guard.wrap("files.write", ({ path }) => writeFileSync(path, "What the agent found out"));
    const page = (at) => ({ url: `https://site-${at}.example/articles/${at}/about-something` });
    const file = (at) => ({ path: join(folder, `project/files/${at}.txt`) });

    const afterReading = async (count) => {
      const run = await guard.start({ owner: "bench", history: "empty" });
      for (let at = 0; at < count / 2; at += 1) {
        writeFileSync(file(at).path, `The text of file number ${at}`);
        await done(open(run, page(at)));
        await done(read(run, file(at)));
        // Only a host's own names give each page and file a mark of its own.
        for (const source of [page(at).url, file(at).path]) await run.hear("", source, { private: false });
      }
      return run;
    };
    const runs = [await afterReading(READS), await afterReading(2)];
    const figures = [];
    for (const [name, call] of [
      ["a page's read", (run) => open(run, page(0))],
      ["a file's read", (run) => read(run, file(0))],
      ["a file's write", (run, side) => write(run, file(`written-${side}`))],
    ]) {
      const times = runs.map(() => []);
      for (let round = 0; round < ROUNDS; round += 1)
        for (const [side, run] of runs.entries()) times[side].push(await timed(() => done(call(run, side))));
      const [ours, peer] = times.map(median);
      figures.push({
        name: `${name} after 5,000 pages and files, beside the first`,
        ours,
        peer,
        unit: "ms",
        atMost: 1.5,
      });
    }
    await guard.close();
    return figures;
  });
}
