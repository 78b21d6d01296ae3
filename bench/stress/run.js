// `npm run stress`. It exits 1 if a check finds a fault, or a storm did less than its plan calls for.
import { Argument, Command } from "commander";
import { check } from "./checks.js";
import { exercised, FULL, SHORT } from "./plans.js";
import { stormOnSmallDisk } from "./small-disk.js";
import { storm } from "./storm.js";
import { throughput } from "./throughput.js";

const PARTS = [...Object.keys(FULL), "throughput"];
const FAULTS_SHOWN = 10;

const command = new Command("npm run stress --")
  .addArgument(new Argument("[parts...]", "what to run; by default, all").choices(PARTS))
  .option("--short", "the form that the tests run")
  .parse();
const { short } = command.opts();

for (const part of command.args.length > 0 ? command.args : PARTS) {
  const start = performance.now();
  console.log(`\n${part}`);
  if (part === "throughput") printFigures(await throughput(short ? 3 : 18));
  else if (!(await weathers((short ? SHORT : FULL)[part]))) process.exitCode = 1;
  console.log(`  took ${Math.round((performance.now() - start) / 1000)} s`);
}

async function weathers(plan) {
  const onProgress = (struck, calls) => {
    if (struck % 5 === 0) console.error(`  ${struck} of ${plan.faults.length} faults, ${calls} calls`);
  };
  const history = await (plan.faults.includes("fill")
    ? stormOnSmallDisk(plan)
    : storm({ ...plan, onProgress }));
  const counts = exercised(plan, history);
  const found = Object.entries(check(history));
  console.log(`  ${plan.replicas} processes, ${plan.sessions} sessions, ${history.audit.records} records`);
  for (const { what, got, least } of counts)
    console.log(`  ${String(got).padStart(6)} ${what}${got < least ? `: TOO FEW, of ${least}` : ""}`);
  for (const [name, faults] of found) {
    console.log(`  ${(faults.length > 0 ? "FAILED" : "ok").padStart(6)} ${name}`);
    for (const fault of faults.slice(0, FAULTS_SHOWN)) console.log(`           ${fault}`);
  }
  console.log("  memory of the replica that is never killed");
  for (const { calls, heap, rss } of history.memory)
    console.log(`  ${String(calls).padStart(6)} calls: heap ${heap} MB, resident ${rss} MB`);
  return counts.every(({ got, least }) => got >= least) && found.every(([, faults]) => faults.length === 0);
}

function printFigures(figures) {
  for (const { replicas, perSecond, p50, p99, heap, rss } of figures) {
    const latency = `p50 ${p50.toFixed(1)} ms, p99 ${p99.toFixed(1)} ms`;
    console.log(
      `  ${replicas} replicas: ${Math.round(perSecond)} calls/s, ${latency}, heap ${heap} MB, resident ${rss} MB`,
    );
  }
}
