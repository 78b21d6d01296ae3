// What is asked of a filled ledger, and what each request and command costs.
import { execFile } from "node:child_process";
import { get } from "node:http";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { median } from "../measure.js";

const CLI = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));
const REPORT_CPU = `data:text/javascript,process.on("exit",()=>console.error(process.cpuUsage().user+process.cpuUsage().system))`;
const ROUNDS = 3;

/** Streams, and what belongs to signing in. */
const NOT_ASKED = /\/(changes|consent|sign-in)/;

function cpuTime() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

/** Every GET of the console and the API, by its route. Each names the largest thing of its kind. */
export function requestsOf(routes, ids) {
  const named = {
    runs: ids.run,
    sessions: ids.session,
    approvals: ids.approval,
    chats: ids.chat,
    cases: ids.incident,
    agents: "mailer",
    watching: "mailer",
  };
  const queries = {
    diff: "?page=page-0",
    undo: `?run=${ids.run}`,
    week: `?since=${Date.now() - 6 * 86_400_000}`,
  };
  const paths = routes.filter(
    ({ method, path }) => method === "GET" && path.startsWith("/api/") && !NOT_ASKED.test(path),
  );
  return new Map([
    ...paths.map(({ path }) => {
      const [, , , kind] = path.split("/");
      const last = path.split("/").at(-1);
      return [path, path.replace(":id", last === "task" ? ids.turn : named[kind]) + (queries[last] ?? "")];
    }),
    ["/api/console/runs/:id, its end", `/api/console/runs/${ids.run}?after=${2 * ids.size - 100}`],
  ]);
}

/** The commands that read or list. */
export function commandsOf({ run, approval, turn, incident }) {
  return [
    ...[
      "agent",
      "agents",
      "approvals",
      "apps",
      "drafts",
      "memory",
      "notifications",
      "pages",
      "people",
      "runs",
      "tokens",
    ].map((group) => `${group} list`),
    ...["replay", "suggest", "review", "show"].map(
      (verb) => `agent ${verb} ${verb === "suggest" ? "asker" : "mailer"}`,
    ),
    ...["verify", "checkpoint", "history", "export", "prune --older-than 1s --dry-run"].map(
      (verb) => `audit ${verb}`,
    ),
    "agent check",
    `agent transcript ${turn}`,
    "cases list --all",
    `cases show ${incident}`,
    "doctor",
    "files changes",
    "gateway budget",
    "gateway usage",
    "pages search words",
    `receipt show ${run}`,
    `runs show ${run}`,
    "sessions list --all",
    "shield status",
    "why",
    `why ${approval}`,
  ];
}

/**
 * The CPU time of a request, and the longest for which it held the thread. A gap between two ticks of a timer counts
 * only as far as the process was running, so that other work on the machine adds nothing.
 */
export async function costOfRequest(url, secret) {
  const [times, stalls] = [[], []];
  for (let round = 0; round < ROUNDS; round += 1) {
    const start = cpuTime();
    let [wall, cpu, stall] = [performance.now(), start, 0];
    const tick = () => {
      stall = Math.max(stall, Math.min(performance.now() - wall, cpuTime() - cpu));
      [wall, cpu] = [performance.now(), cpuTime()];
    };
    const timer = setInterval(tick, 2);
    const status = await new Promise((resolve, reject) => {
      const headers = { authorization: `Bearer ${secret}` };
      get(url, { headers }, (response) => response.resume().on("end", () => resolve(response.statusCode))).on(
        "error",
        reject,
      );
    }).finally(() => clearInterval(timer));
    if (status !== 200) throw new Error(`${url} answered ${status}`);
    tick();
    times.push(cpuTime() - start);
    stalls.push(stall);
  }
  return { time: median(times), stall: median(stalls) };
}

/** The CPU time of a command, with its start. Exit code 1 is an answer, and any higher a failure. */
export function costOfCommand(folder, line) {
  const env = { PATH: process.env.PATH, HOME: folder, MASTBOUND_HOME: join(folder, "state") };
  const options = { cwd: join(folder, "project"), env, maxBuffer: 2 ** 29 };
  return new Promise((resolve, reject) =>
    execFile(
      process.execPath,
      ["--import", REPORT_CPU, CLI, ...line.split(" ")],
      options,
      (error, _, said) =>
        error && error.code !== 1 ? reject(error) : resolve(Number(said.trim().split("\n").at(-1)) / 1000),
    ),
  );
}
