// A real PgBouncer, with its default settings but for pooling by transaction, in front of a real PostgreSQL.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { sql } from "kysely";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { openLedger } from "../../src/store/ledger.js";
import { onDatabase } from "../support/databases.js";
import { eventually } from "../support/gateway.js";
import { guarded } from "../support/guarded.js";
import { lacksPostgres, notingCommits, SETTINGS } from "../support/postgres.js";
import { lacks } from "../support/programs.js";
import { scratch } from "../support/project.js";

const PGBOUNCER = "/usr/sbin/pgbouncer";

describe.skipIf(lacksPostgres() || lacks("pgbouncer", existsSync(PGBOUNCER)) || lacks("openssl"))(
  "behind PgBouncer",
  () => {
    const { cluster, newDatabase } = onDatabase("postgres");

    /** `tls` is its `client_tls_sslmode`. Its certificate signs itself, and names only 127.0.0.1 or `named`. */
    async function pooled(tls = "disable", named = "IP:127.0.0.1") {
      const direct = await newDatabase();
      const folder = scratch();
      const [key, certificate, settings] = ["key.pem", "cert.pem", "pgbouncer.ini"].map((name) =>
        join(folder, name),
      );
      const making =
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=pool -days 2";
      execFileSync(
        "openssl",
        [...making.split(" "), "-addext", `subjectAltName=${named}`, "-keyout", key, "-out", certificate],
        { stdio: "ignore" },
      );
      const free = createServer();
      await once(free.listen(0, "127.0.0.1"), "listening");
      const { port } = free.address();
      await once(free.close(), "close");
      const lines = [
        "[databases]",
        `* = host=${cluster().folder} user=test`,
        "[pgbouncer]",
        "listen_addr = 127.0.0.1",
        `listen_port = ${port}`,
        "unix_socket_dir =",
        "auth_type = any",
        "pool_mode = transaction",
        "default_pool_size = 3",
        `client_tls_sslmode = ${tls}`,
        `client_tls_key_file = ${key}`,
        `client_tls_cert_file = ${certificate}`,
      ];
      writeFileSync(settings, `${lines.join("\n")}\n`);
      // It will not run as root.
      const asRoot = process.getuid() === 0;
      if (asRoot) for (const path of [folder, key]) chmodSync(path, 0o755);
      const child = spawn(PGBOUNCER, [...(asRoot ? ["-u", "postgres"] : []), settings]);
      onTestFinished(() => void child.kill("SIGKILL"));
      let log = "";
      child.stderr.on("data", (text) => {
        log += text;
      });
      await eventually(() => expect(log).toContain("process up"));
      return {
        direct,
        certificate,
        log: () => log,
        url: `postgres://test@127.0.0.1:${port}${new URL(direct).pathname}`,
      };
    }

    test("calls are recorded, each transaction with its limits and a wait for the disk, and none is left set", async () => {
      const { url, direct } = await pooled();
      await cluster().query(
        direct,
        `alter database ${new URL(url).pathname.slice(1)} set synchronous_commit = off`,
      );
      const { call, ledger } = await guarded({ url: `${url}?lock_timeout=9000` });
      await cluster().query(direct, notingCommits(["records", "sign_ins"]));
      const replies = await Promise.all(Array.from({ length: 8 }, () => call("web.time")));
      expect(new Set(replies.map(({ kind }) => kind))).toEqual(new Set(["done"]));
      await sql`insert into sign_ins (address, tries, until) values ('alone', 1, 1)`.execute(ledger.db);
      const stored = "select distinct settings from commits order by 1";
      // A read that adds no mark does not wait.
      expect(await cluster().query(direct, stored)).toEqual([
        { settings: ["off", "8s", "9s"] },
        { settings: ["on", "8s", "9s"] },
      ]);
      expect(
        await cluster().query(direct, "select settings[1] as waits from commits where name = 'sign_ins'"),
      ).toEqual([{ waits: "on" }]);
      expect(await cluster().query(url, `select ${SETTINGS} as left`)).toEqual([{ left: ["off", "0", "0"] }]);
    });

    test.each([
      ["disable", undefined],
      ["allow", undefined],
      ["require", undefined],
      ["require", "DNS:other.example"],
    ])("sslmode ends as it does for psql, where TLS is %s and the name %s", async (tls, named) => {
      const { url, certificate, log } = await pooled(tls, named);
      const home = scratch();
      const root = `sslrootcert=${certificate}`;
      const queries = [
        "",
        ...["disable", "allow", "prefer", "require", "verify-full", "verfy-full"].map(
          (mode) => `sslmode=${mode}`,
        ),
        `sslmode=verify-ca&${root}`,
        `sslmode=verify-full&${root}`,
      ];
      /** How a client got in, by PgBouncer's log of its last login. */
      const ending = async (connect) => {
        const before = log().length;
        if (!(await connect())) return "refused";
        return eventually(() => {
          const [, how] = [
            ...log()
              .slice(before)
              .matchAll(/login attempt: .* tls=(\w+)/g),
          ].at(-1);
          return how === "no" ? "plain" : "encrypted";
        });
      };
      const ours = (address) =>
        openLedger({ home, url: address }).then(
          (ledger) => ledger.close().then(() => true),
          () => false,
        );
      const psql = async (address) => {
        const child = spawn("psql", [address, "-Xc", "select 1"], {
          env: { PATH: process.env.PATH, HOME: home },
          stdio: "ignore",
        });
        return (await once(child, "close"))[0] === 0;
      };
      const endings = [];
      for (const query of queries) {
        const address = query ? `${url}?${query}` : url;
        endings.push(await ending(() => psql(address)));
        expect(await ending(() => ours(address)), query).toBe(endings.at(-1));
      }
      expect(new Set(endings).size).toBe(tls === "allow" ? 3 : 2);
      onTestFinished(() => void vi.unstubAllEnvs());
      vi.stubEnv("PGSSLMODE", "verify-full");
      expect(await ours(url)).toBe(false);
    });
  },
);
