import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { CLI, start } from "./gateway.js";
import { inScratch, median, timed } from "./measure.js";

const VOCABULARY = 50_000;

/** Words drawn so that the nth commonest turns up 1/n as often, as in real text. */
function wordSource(seed) {
  let state = seed;
  return (commonest = 1) => {
    state = (state * 48_271) % 2_147_483_647;
    return `w${Math.floor(commonest * (VOCABULARY / commonest) ** (state / 2_147_483_647)).toString(36)}x`;
  };
}

function site(folder, pages, capabilities) {
  const word = wordSource(1);
  const words = (count) => Array.from({ length: count }, () => word()).join(" ");
  mkdirSync(join(folder, "agents"), { recursive: true });
  for (let page = 0; page < pages; page += 1) {
    mkdirSync(join(folder, `site/${page % 50}`), { recursive: true });
    writeFileSync(
      join(folder, `site/${page % 50}/${page}.md`),
      `---\ntitle: ${words(4)}\ntype: help\n---\n${words(300)}\n`,
    );
  }
  const budget = { steps: 1e6, tool_calls: 0, duration: "1h" };
  writeFileSync(join(folder, "mastbound.yaml"), pages > 0 ? "pages: { root: site }" : "{}");
  for (const [name, held] of [
    ["reader", capabilities],
    ["other", []],
  ]) {
    writeFileSync(
      join(folder, `agents/${name}.json`),
      JSON.stringify({ name, kind: "task", purpose: "Be measured", capabilities: held, budget }),
    );
  }
  const env = { MASTBOUND_HOME: join(folder, "state") };
  return (agent) => ({
    args: [CLI, "mcp", "--agent", agent, "--config", join(folder, "mastbound.yaml")],
    env,
  });
}

/** A search through the gateway on a large site beside a small one, and the start of an agent that holds no page. */
export function measure() {
  return inScratch(async (folder) => {
    const [large, small, none] = [10_000, 1000, 0].map((pages) =>
      site(join(folder, `p${pages}`), pages, ["search_pages"]),
    );
    const sides = [await start(large("reader")), await start(small("reader"))];
    const word = wordSource(2);
    for (let count = 0; count < 600; count += 1) {
      // Two words, neither among the 20 commonest: nobody searches for "the" alone.
      const call = { name: "search_pages", arguments: { query: `${word(20)} ${word(20)}` } };
      for (const { client, times } of sides) {
        const search = async () => {
          if ((await client.callTool(call)).isError) throw new Error("the search failed");
        };
        times.push(await timed(search));
      }
    }
    await Promise.all(sides.map(({ client }) => client.close()));
    const starts = [[], []];
    for (let round = 0; round < 7; round += 1) {
      for (const [at, project] of [large, none].entries()) {
        const { client, firstList } = await start(project("other"));
        starts[at].push(firstList);
        await client.close();
      }
    }
    const [ours, peer] = sides.map(({ times }) => median(times));
    return [
      { name: "search p50 in 10,000 pages, beside 1,000", ours, peer, unit: "ms", atMost: 3 },
      {
        name: "start with 10,000 unused pages, beside none",
        ours: median(starts[0]),
        peer: median(starts[1]),
        unit: "ms",
        atMost: 1.1,
      },
    ];
  });
}
