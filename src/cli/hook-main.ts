// What an installed hook runs: `mastbound hook`, without the other commands. The build makes one file of it.
import { parseArgs } from "node:util";
import { runHook } from "./hook-process.js";

const text = { type: "string" } as const;
const flag = { type: "boolean" } as const;
const options = { agent: text, config: text, timeout: text, typed: flag, confine: flag } as const;
const { values, positionals } = parseArgs({ options, allowPositionals: true });
void runHook(positionals[0], values);
