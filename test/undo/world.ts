import { execFileSync } from "node:child_process";
import { lstatSync, mkdirSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { ensureHome } from "../../src/config/machine.js";
import { NO_MARKS } from "../../src/core/gate/marks.js";
import { UNDO_LIMITS } from "../../src/sandbox/undo/limits.js";
import { undoLogIn } from "../../src/sandbox/undo/log.js";
import { applyUndo, previewUndo } from "../../src/sandbox/undo/review/undo.js";
import { openLedger } from "../../src/store/ledger.js";
import { project } from "../support/project.js";

export const OPERATOR = { by: "operator", via: "cli" };

const AUTHOR = { NAME: "Ann", EMAIL: "ann@example.com", DATE: "2020-01-01T00:00:00Z" };

/** What makes git commit the same way anywhere. */
const GIT_ENV = Object.fromEntries(
  ["AUTHOR", "COMMITTER"].flatMap((who) =>
    Object.entries(AUTHOR).map(([what, value]) => [`GIT_${who}_${what}`, value]),
  ),
);

/** Every entry below a folder but `.git`, with its mode and content. */
export function treeOf(folder) {
  const tree = {};
  const look = (path) => {
    for (const name of readdirSync(Buffer.from(folder + path, "latin1"), "latin1").filter(
      (one) => one !== ".git",
    )) {
      const bytes = Buffer.from(`${folder}${path}/${name}`, "latin1");
      const stats = lstatSync(bytes);
      const content = stats.isSymbolicLink()
        ? readlinkSync(bytes)
        : stats.isFile()
          ? readFileSync(bytes, "latin1")
          : "";
      tree[`${path}/${name}`] = `${stats.mode.toString(8)} ${content}`;
      if (stats.isDirectory()) look(`${path}/${name}`);
    }
  };
  look("");
  return tree;
}

/** A workspace with an undo log. `sh` is the person's shell, and `act` a command of a run's. */
export async function workspace(setUp = "true", limits = {}) {
  const made = project();
  const { folder, home } = made;
  ensureHome(home);
  mkdirSync(join(made.root, "outside"));
  const ledger = await openLedger({ home });
  onTestFinished(() => ledger.close());
  const time = { ahead: 0, doubted: 0 };
  const log = undoLogIn(
    home,
    { ...UNDO_LIMITS, ...limits },
    () => Date.now() + time.ahead,
    async (now) => now - time.doubted,
  );
  const env = { ...made.env, ...GIT_ENV };
  const sh = (script) =>
    execFileSync("bash", ["-ec", script], { cwd: folder, env, encoding: "utf8", stdio: "pipe" });
  let calls = 0;
  const begin = async (more = {}) => {
    const step = {
      run: "r_1",
      call: `${++calls}`,
      project: made.config,
      agent: "helper",
      workspace: [folder],
      scope: "workspace",
      marked: true,
      ...more,
    };
    await log.begin(step);
    return () => log.finish(step.run, [step.call], async () => NO_MARKS);
  };
  const act = async (script, more = {}) => {
    const finish = await begin(more);
    sh(script);
    await finish();
  };
  const naming = (...names) => ({
    scope: "named",
    named: { places: names.map((name) => join(folder, name)), marks: NO_MARKS },
  });
  const preview = (run = "last", all = false) => previewUndo({ ledger, home, run, all });
  const apply = (view, all = false) => applyUndo({ ledger, home, run: view.run, all }, view.seal, OPERATOR);
  const undo = async (run = "last", all = false) => {
    const view = await preview(run, all);
    return { ...view, ...(await apply(view, all)) };
  };
  sh(setUp);
  return { ...made, ledger, time, sh, begin, act, naming, preview, apply, undo, tree: () => treeOf(folder) };
}
