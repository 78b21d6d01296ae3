import { chmodSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startPostgres } from "../../test/support/cluster.js";
import { makeWorld } from "./world.js";

/** Does the work with a database and a project of its own. The ledger goes on `disk`, if one is given. */
export async function onStage({ database, budget, disk }, work) {
  const deferred = [];
  const defer = (step) => void deferred.unshift(step);
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "mastbound-stress-")));
  defer(() => rmSync(folder, { recursive: true, force: true }));
  let cleared;
  const clear = () => (cleared ??= deferred.reduce((done, step) => done.then(step), Promise.resolve()));
  // PostgreSQL would outlive an interrupted run.
  const interrupt = () => clear().finally(() => process.exit(2));
  process.once("SIGINT", interrupt).once("SIGTERM", interrupt);
  try {
    // PostgreSQL may run as another user.
    chmodSync(folder, 0o755);
    const cluster = database === "postgres" ? startPostgres(disk ?? folder) : undefined;
    defer(() => cluster?.stop());
    const url = await cluster?.newDatabase();
    const home = join(cluster ? folder : (disk ?? folder), "state");
    return await work({ world: await makeWorld({ folder, home, url, budget, defer }), cluster, defer });
  } finally {
    process.off("SIGINT", interrupt).off("SIGTERM", interrupt);
    await clear();
  }
}
