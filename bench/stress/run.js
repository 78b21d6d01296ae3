// `npm run stress`. It exits 1 if a check finds a fault, or a part did less than its plan calls for.
import { Argument, Command, InvalidArgumentError } from "commander";
import { check } from "./checks.js";
import { exercised, full, SHORT } from "./plans.js";
import { checkCuts, exercisedByCuts, POWER_FULL, POWER_SHORT, powerCut } from "./power-cut.js";
import { stormOnSmallDisk } from "./small-disk.js";
import { storm } from "./storm.js";
import { throughput } from "./throughput.js";

const PARTS = [...Object.keys(SHORT), ...Object.keys(POWER_SHORT), "throughput"];
const FAULTS_SHOWN = 10;
const PROGRESS_LINES = 20;

const command = new Command("npm run stress --")
  .addArgument(new Argument("[parts...]", "what to run; by default, all").choices(PARTS))
  .option("--short", "the form that the tests run")
  .option("--kills <count>", "how many kills on each database", wholeNumber, 1000)
  .option("--seed <number>", "chooses the moments of the power cuts", wholeNumber, 1)
  .parse();
const { short, kills, seed } = command.opts();

/** For each kind of part, a column of figures by the part's name. */
const tables = { storms: {}, power: {} };
for (const part of command.args.length > 0 ? command.args : PARTS) {
  const start = performance.now();
  const seconds = () => Math.round((performance.now() - start) / 1000);
  console.log(`\n${part}`);
  if (part === "throughput") printFigures(await throughput(short ? 3 : 18));
  else if (part in POWER_FULL)
    tables.power[part] = await cutPower((short ? POWER_SHORT : POWER_FULL)[part], seconds);
  else tables.storms[part] = await weather((short ? SHORT : full(kills))[part], seconds);
}
for (const columns of Object.values(tables)) printTable(columns);

async function weather(plan, seconds) {
  const { length } = plan.faults;
  const onProgress = (faults, killed, calls) => {
    if (faults % Math.ceil(length / PROGRESS_LINES) === 0)
      console.error(`  ${faults} of ${length} faults: ${killed} kills, ${calls} calls, ${seconds()} s`);
  };
  const history = await (plan.faults.includes("fill")
    ? stormOnSmallDisk(plan)
    : storm({ ...plan, onProgress }));
  const [first, last] = [history.memory[0], history.memory.at(-1)];
  return {
    "`serve` processes": plan.replicas,
    Sessions: plan.sessions,
    ...judged(exercised(plan, history), check(history)),
    "Heap, first to last": `${Math.round(first.heap)} to ${Math.round(last.heap)} MB`,
    "Resident memory": `${first.rss} to ${last.rss} MB`,
    Took: `${seconds()} s`,
  };
}

async function cutPower(plan, seconds) {
  const onProgress = (cuts) => {
    if (cuts % Math.ceil(plan.cuts / PROGRESS_LINES) === 0)
      console.error(`  ${cuts} of ${plan.cuts} cuts, ${seconds()} s`);
  };
  const outcome = await powerCut({ ...plan, seed, onProgress });
  return { ...judged(exercisedByCuts(plan, outcome), checkCuts(outcome)), Took: `${seconds()} s` };
}

/** Prints how each check went, sets the exit code, and returns the part's figures. */
function judged(counts, found) {
  const tooFew = counts.filter(({ got, least }) => got < least);
  for (const { what, got, least } of tooFew) console.log(`  TOO FEW ${what}: ${got}, of ${least}`);
  for (const [name, faults] of Object.entries(found)) {
    console.log(`  ${(faults.length > 0 ? "FAILED" : "ok").padEnd(7)} ${name}`);
    for (const fault of faults.slice(0, FAULTS_SHOWN)) console.log(`            ${fault}`);
  }
  const failed = Object.values(found).filter((faults) => faults.length > 0).length;
  if (tooFew.length + failed > 0) process.exitCode = 1;
  return { ...Object.fromEntries(counts.map(({ what, got }) => [what, got])), "Checks that failed": failed };
}

/** Prints Markdown, for bench/README.md. */
function printTable(columns) {
  const parts = Object.keys(columns);
  if (parts.length === 0) return;
  const rows = Object.keys(columns[parts[0]]).map((what) => [
    what,
    ...parts.map((part) => columns[part][what].toLocaleString("en-US")),
  ]);
  console.log();
  for (const row of [["", ...parts.map((part) => `\`${part}\``)], rows[0].map(() => "---"), ...rows])
    console.log(`| ${row.join(" | ")} |`);
}

function printFigures(figures) {
  for (const { replicas, perSecond, p50, p99, heap, rss } of figures) {
    const latency = `p50 ${p50.toFixed(1)} ms, p99 ${p99.toFixed(1)} ms`;
    console.log(
      `  ${replicas} replicas: ${Math.round(perSecond)} calls/s, ${latency}, heap ${heap} MB, resident ${rss} MB`,
    );
  }
}

function wholeNumber(text) {
  if (/^[1-9]\d*$/.test(text)) return Number(text);
  throw new InvalidArgumentError("Give a whole number above 0.");
}
