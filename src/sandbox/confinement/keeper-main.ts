// Clears up after a sandbox whose own Mastbound was killed. Its one argument is the sandbox's folder.
import { unswept } from "./keeper.js";
import { recover } from "./recovery.js";
import { fileTime } from "./usage.js";

const sandbox = unswept(process.argv[2] ?? "");
if (sandbox) await recover({ ...sandbox, abandoned: fileTime() });
