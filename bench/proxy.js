// A download by curl from a server on loopback: from inside a program's sandbox, through its proxy, and directly.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { Readable } from "node:stream";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { inScratch, median } from "./measure.js";

const CLI = fileURLToPath(new URL("../dist/cli/main.js", import.meta.url));
const MEGABYTE = Buffer.alloc(1e6, "x");
const [MEGABYTES, ROUNDS] = [1000, 7];
const run = promisify(execFile);

export function measure() {
  return inScratch(async (folder) => {
    const server = createServer((_, response) => {
      response.setHeader("content-length", MEGABYTES * MEGABYTE.length);
      Readable.from(Array(MEGABYTES).fill(MEGABYTE)).pipe(response);
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    const curl = `curl -sSf -o /dev/null -w '%{speed_download} ' http://127.0.0.1:${server.address().port}/`;
    const cwd = join(folder, "project");
    const options = { cwd, env: { PATH: process.env.PATH, MASTBOUND_HOME: join(folder, "state") } };
    const declaration = {
      name: "download",
      kind: "program",
      purpose: "Be measured",
      // HTTPS takes the same way as the second: a tunnel.
      command: ["sh", "-c", `${curl} && ${curl} --proxytunnel`],
      hosts: [{ host: "127.0.0.1" }],
      budget: { steps: 2, tool_calls: 0, duration: "2m" },
    };
    mkdirSync(join(cwd, "agents"), { recursive: true });
    writeFileSync(join(cwd, "mastbound.yaml"), "{}");
    writeFileSync(join(cwd, "agents/download.json"), JSON.stringify(declaration));
    const rates = ({ stdout }) =>
      stdout
        .trim()
        .split(" ")
        .map((rate) => Number(rate) / 1e6);
    const rounds = [];
    for (let round = 0; round < ROUNDS; round += 1) {
      const direct = rates(await run("sh", ["-c", curl], options));
      rounds.push([
        ...direct,
        ...rates(await run(process.execPath, [CLI, "agent", "run", "download"], options)),
      ]);
    }
    server.close();
    const [peer, plain, tunnelled] = [0, 1, 2].map((at) => median(rounds.map((round) => round[at])));
    const figure = (name, ours) => ({ name, ours, peer, unit: "MB/s", atLeast: 0.5 });
    return [
      figure("download through the proxy, to direct", plain),
      figure("download through a tunnel, to direct", tunnelled),
    ];
  });
}
