// Clears up after a sandbox whose own Mastbound was killed. Its one argument is the sandbox's folder.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { clearAway, PROTECTION_FILE } from "./keeper.js";
import { sweep } from "./sweep.js";

const [, , folder = ""] = process.argv;
sweep(JSON.parse(readFileSync(join(folder, PROTECTION_FILE), "utf8")));
await clearAway(folder);
