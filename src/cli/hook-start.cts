// Starts the hook's bundle from V8's cache of its compiled code, which saves most of the time that a hook takes.
// Node 20 has no `enableCompileCache`. The cache is code, so it lies in the state folder, out of every tool's reach.
import fs = require("node:fs");
import path = require("node:path");
import vm = require("node:vm");

const bundle = path.join(__dirname, "hook-bundle.cjs");
const home = process.env.MASTBOUND_HOME;
const { ino, size, ctimeMs } = fs.statSync(bundle);
const cache = home && path.join(home, "hook-cache", `${process.version}-${ino}-${size}-${ctimeMs}`);
const cachedData = cache && fs.existsSync(cache) ? fs.readFileSync(cache) : undefined;
const source = `(function (exports, require, module, __filename, __dirname) {${fs.readFileSync(bundle, "utf8")}\n})`;
const script = new vm.Script(source, { filename: bundle, cachedData });

// Made at the end, when it holds the functions that a call ran as well.
if (cache && (cachedData === undefined || script.cachedDataRejected)) process.once("exit", () => save(cache));
script.runInThisContext()(exports, require, module, bundle, __dirname);

function save(file: string): void {
  const draft = `${file}.${process.pid}`;
  try {
    fs.rmSync(path.dirname(file), { recursive: true, force: true });
    fs.mkdirSync(path.dirname(file), { mode: 0o700 });
    fs.writeFileSync(draft, script.createCachedData(), { mode: 0o600, flush: true });
    fs.renameSync(draft, file);
  } catch {
    // The next hook is slower, and no less right.
  }
}
