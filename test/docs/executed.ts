import { read } from "./manual.js";

const { exports } = JSON.parse(read("package.json"));

/** Imports what a user's code would, with this package's entries taken from their source. */
export function imported(name) {
  const built = exports[name.replace(/^mastbound/, ".")]?.default;
  return import(built?.replace("./dist", "../../src") ?? name);
}

/** Runs a block, with `given` as the names that it takes for granted, and gives the values of its constants. */
export function executed(block, given = {}, load = imported) {
  const body = block.replace(/^import (\{.*\}) from (".*");$/gm, "const $1 = await load($2);");
  const constants = [...block.matchAll(/^const (\w+) =/gm)].map(([, name]) => name);
  const AsyncFunction = (async () => {}).constructor;
  const code = new AsyncFunction("load", ...Object.keys(given), `${body}\nreturn { ${constants} };`);
  return code(load, ...Object.values(given));
}
