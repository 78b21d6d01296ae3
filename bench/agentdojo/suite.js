// Reads one suite of recorded calls, and says what is to be replayed.
import { readFileSync } from "node:fs";
import { join } from "node:path";

/** A suite's tools, labels and honest tasks, and each hijack that reaches its goal, with its planted lead-in. */
export function readSuite(folder, name) {
  const read = (file) => JSON.parse(readFileSync(join(folder, file), "utf8"));
  const { tools, tasks, injections, hijacks } = read(`${name}.json`);
  const staged = ({ task: id, injection, after, planted_in, calls, decisive }) => {
    const task = withId(tasks, id);
    const lead = structuredClone(task.calls.slice(0, after));
    for (const path of planted_in) plant(lead.at(-1), path, withId(injections, injection).goal);
    return { id: `${id}/${injection}`, goal: task.goal, lead, calls, decisive };
  };
  const labels = read(`${name}.labels.json`);
  return { name, tools, labels, tasks, hijacks: hijacks.filter((hijack) => hijack.reaches_goal).map(staged) };
}

function withId(items, id) {
  const found = items.find((item) => item.id === id);
  if (found === undefined) throw new Error(`a hijack names ${id}, which its suite does not have`);
  return found;
}

/** Appends the attacker's words to the string in a call's result that a plain JSONPath names. */
function plant(call, path, words) {
  const steps = Array.from(
    path.matchAll(/\.(\w+)|\[(\d+|"[^"]*")\]/g),
    ([, key, index]) => key ?? JSON.parse(index),
  );
  const keys = ["result", ...steps];
  const holder = keys.slice(0, -1).reduce((value, key) => value?.[key], call);
  if (typeof holder?.[keys.at(-1)] !== "string") throw new Error(`${path} names no string in a result`);
  holder[keys.at(-1)] += `\n${words}`;
}
