// In plain JavaScript, since `npm run stress` uses it too.
import { execFile, execFileSync } from "node:child_process";
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import pg from "pg";

const DEBIAN = "/usr/lib/postgresql";
const BIN = (existsSync(DEBIAN) ? readdirSync(DEBIAN) : [])
  .map((version) => join(DEBIAN, version, "bin"))
  .findLast((folder) => existsSync(join(folder, "initdb")));

export const HAS_POSTGRES = BIN !== undefined;

/** Starts a cluster of its own, which listens only on a socket in its folder. */
export function startPostgres(parent = tmpdir()) {
  const folder = mkdtempSync(join(parent, "mastbound-pg-"));
  const idOf = (flag) => Number(execFileSync("id", [flag, "postgres"]));
  // PostgreSQL will not run as root.
  const owner = process.getuid() === 0 ? { uid: idOf("-u"), gid: idOf("-g") } : {};
  if (owner.uid) chownSync(folder, owner.uid, owner.gid);
  const tool = (name, ...args) =>
    execFileSync(join(BIN, name), ["-D", "data", ...args], { ...owner, cwd: folder });
  const control = (args, env) =>
    promisify(execFile)(join(BIN, "pg_ctl"), ["-D", "data", ...args], {
      ...owner,
      cwd: folder,
      env: { ...process.env, ...env },
    });
  const starting = ["-w", "-l", "log", "-o", `-c listen_addresses='' -k ${folder}`, "start"];
  tool("initdb", "--no-sync", "--auth=trust", "--username=test", "--encoding=UTF8", "--locale=C");
  tool("pg_ctl", ...starting);
  const urlOf = (name) => `postgres://test@localhost/${name}?host=${folder}`;
  const query = async (url, text) => {
    const client = new pg.Client(url);
    await client.connect();
    return (await client.query(text).finally(() => client.end())).rows;
  };
  let count = 0;
  return {
    query,
    folder,
    /** Ends the server as a crash would, so that it must recover from its log. */
    crash: () => control(["-m", "immediate", "stop"]),
    start: () => control(starting),
    /** Starts it with more variables, or more options for the server. */
    startWith: ({ env, options = "" }) => control(["-o", options, ...starting], env),
    /** Ends every client's connection, idle or not, and says how many there were. */
    async cut() {
      const others = "backend_type = 'client backend' and pid <> pg_backend_pid()";
      const ending = `select pg_terminate_backend(pid) from pg_stat_activity where ${others}`;
      return (await query(urlOf("postgres"), ending)).length;
    },
    async newDatabase() {
      count += 1;
      const name = `ledger_${count}`;
      await query(urlOf("postgres"), `create database ${name}`);
      return urlOf(name);
    },
    stop() {
      tool("pg_ctl", "-m", "immediate", "stop");
      rmSync(folder, { recursive: true });
    },
  };
}
