// Each figure is a ratio to a peer that is measured in the same run. Usage: run.js [--json] [PART...]
import { cpus } from "node:os";
import { parseArgs } from "node:util";
import { printAs, table } from "../dist/cli/output.js";

const PARTS = [
  "api",
  "console",
  "decisions",
  "exec",
  "gateway",
  "growth",
  "hook",
  "http",
  "library",
  "model-door",
  "models",
  "pages",
  "proxy",
  "reading",
  "runner",
  "scale",
  "shield",
  "undo",
  "worst-case",
];

const { values, positionals } = parseArgs({ options: { json: { type: "boolean" } }, allowPositionals: true });
const figures = [];
for (const part of positionals.length > 0 ? positionals : PARTS) {
  if (!PARTS.includes(part)) throw new Error(`the parts are ${PARTS.join(", ")}`);
  for (const figure of await (await import(`./${part}.js`)).measure()) {
    const ratio = figure.ours / figure.peer;
    figures.push({
      ...figure,
      ratio,
      met: ratio >= (figure.atLeast ?? 0) && ratio <= (figure.atMost ?? ratio),
    });
  }
}

const amount = (value, unit) => `${Number(value.toPrecision(3)).toLocaleString("en")} ${unit}`;
const rows = figures.map(({ name, ours, peer, unit, ratio, atLeast, atMost, met }) => [
  name,
  amount(ours, unit),
  amount(peer, unit),
  ratio.toFixed(2),
  (atLeast ?? atMost) ? `${atLeast ? `>= ${atLeast}` : `<= ${atMost}`} ${met ? "met" : "MISSED"}` : "",
]);
printAs(values.json, figures, () => [
  `Node ${process.version}, ${cpus().length} cores, ${cpus()[0].model}`,
  ...table(["MEASURE", "OURS", "PEER", "RATIO", "TARGET"], rows),
]);
process.exitCode = figures.every(({ met }) => met) ? 0 : 1;
