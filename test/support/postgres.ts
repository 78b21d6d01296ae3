import { execFileSync } from "node:child_process";
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import pg from "pg";
import { lacks } from "./programs.js";

const DEBIAN = "/usr/lib/postgresql";
const BIN = (existsSync(DEBIAN) ? readdirSync(DEBIAN) : [])
  .map((version) => join(DEBIAN, version, "bin"))
  .findLast((folder) => existsSync(join(folder, "initdb")));

export const lacksPostgres = () => lacks("PostgreSQL", BIN !== undefined);

/** Starts a cluster of its own, which listens only on a socket in its folder. */
export function startPostgres() {
  const folder = mkdtempSync(join(tmpdir(), "mastbound-pg-"));
  const idOf = (flag) => Number(execFileSync("id", [flag, "postgres"]));
  // PostgreSQL will not run as root.
  const owner = process.getuid() === 0 ? { uid: idOf("-u"), gid: idOf("-g") } : {};
  if (owner.uid) chownSync(folder, owner.uid, owner.gid);
  const tool = (name, ...args) =>
    execFileSync(join(BIN, name), ["-D", "data", ...args], { ...owner, cwd: folder });
  tool("initdb", "--no-sync", "--auth=trust", "--username=test", "--encoding=UTF8", "--locale=C");
  tool("pg_ctl", "-w", "-l", "log", "-o", `-c listen_addresses='' -k ${folder}`, "start");
  const urlOf = (name) => `postgres://test@localhost/${name}?host=${folder}`;
  const query = async (url, text) => {
    const client = new pg.Client(url);
    await client.connect();
    await client.query(text).finally(() => client.end());
  };
  let count = 0;
  return {
    query,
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
