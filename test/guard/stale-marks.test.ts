import { copyFileSync, mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { pathKey } from "../../src/core/files/file-keys.js";
import { marksOfFiles } from "../../src/core/files/file-marks.js";
import { leavingMarks } from "../../src/core/files/writing.js";
import { guarded } from "../support/guarded.js";
import { lacksPostgres, startPostgres } from "../support/postgres.js";

const MARKS = { untrusted: ["web.news"], private: ["mail.read"] };
const NONE = { untrusted: [], private: [] };

async function workshop(url) {
  const permits = [{ tools: ["files.write"], args: "any" }];
  const world = await guarded({ url, declaration: { permits }, settings: { workspace: ["work"] } });
  const { ledger } = world;
  const at = (name) => join(world.folder, "work", name);
  mkdirSync(at("dist"), { recursive: true });
  await world.call("web.news");
  const { session, id: run } = await world.lastRun();
  const replace = (path, content) => {
    writeFileSync(`${path}.new`, content);
    renameSync(`${path}.new`, path);
  };
  world.results["files.write"] = ({ path, body }) => replace(path, body);
  const build = (files) => {
    const changed = () => Object.keys(files).map(at);
    const writing = { ledger, session, clock: Date.now, writer: { run, marks: MARKS }, timeout: 1000 };
    return leavingMarks({ ...writing, folders: [at("")], changed }, async () => {
      for (const [name, content] of Object.entries(files)) replace(at(name), content);
      return { kind: "result", result: {} };
    });
  };
  const rows = async () => (await ledger.fileMarks.rowsIn([pathKey(world.folder)])).length;
  const marksOf = (name) => marksOfFiles(ledger.fileMarks, [{ places: [at(name)] }]);
  return { ...world, at, build, rows, marksOf };
}

const outputs = (round, count, nameOf = (n) => `dist/${n}.js`) =>
  Object.fromEntries(
    Array.from({ length: count }, (_, n) => [nameOf(n), `module ${n} of the build ${round}`]),
  );

for (const database of ["SQLite", "PostgreSQL"]) {
  describe.skipIf(database === "PostgreSQL" && lacksPostgres())(
    `marks of rebuilt files, on ${database}`,
    () => {
      let cluster;
      beforeAll(async () => {
        if (database === "PostgreSQL") cluster = await startPostgres();
      });
      afterAll(() => cluster?.stop());
      const made = async () => workshop(await cluster?.newDatabase());

      test("do not grow the ledger, and stay on a file that was renamed or copied", async () => {
        const { at, build, rows, marksOf } = await made();
        await build(outputs(0, 20));
        const first = await rows();
        renameSync(at("dist/0.js"), at("renamed.js"));
        writeFileSync(at("renamed.js"), "edited by hand since");
        copyFileSync(at("dist/1.js"), at("copied.js"));
        copyFileSync(at("dist/2.js"), at("../outside.js"));
        renameSync(at("dist/3.js"), at("../moved.js"));
        writeFileSync(at("../moved.js"), "edited by hand too");
        writeFileSync(at("own.js"), "module 1 of the person!");
        for (let round = 1; round <= 8; round++) await build(outputs(round, 20));
        expect(await rows()).toBeLessThan(first + 10);
        for (const name of ["renamed.js", "copied.js", "../outside.js", "../moved.js", "dist/7.js"])
          expect(await marksOf(name), name).toEqual(MARKS);
        expect(await marksOf("own.js")).toEqual(NONE);
      });

      test("stay on a copy in the workspace, however much is retired after it", async () => {
        const { at, build, marksOf } = await made();
        await build(outputs(0, 2));
        copyFileSync(at("dist/0.js"), at("copied.js"));
        copyFileSync(at("dist/1.js"), at("../outside.js"));
        for (let round = 1; round <= 5; round++) await build(outputs(round, 350));
        expect(await marksOf("../outside.js")).toEqual(NONE);
        expect(await marksOf("copied.js")).toEqual(MARKS);
      });

      test("pass to their folder when each build has new names", async () => {
        const { at, build, rows, marksOf } = await made();
        for (let round = 0; round < 12; round++) {
          rmSync(at("dist"), { recursive: true });
          mkdirSync(at("dist"));
          await build(outputs(round, 20, (n) => `dist/${n}-${round}.js`));
        }
        expect(await rows()).toBeLessThan(70);
        writeFileSync(at("dist/3-0.js"), "back");
        expect(await marksOf("dist/3-0.js")).toEqual(MARKS);
      });

      test("do not grow the ledger when a tool writes one file again and again", async () => {
        const { at, call, rows, marksOf } = await made();
        for (let round = 0; round < 34; round++)
          await call("files.write", { path: at("notes.md"), body: `the notes, in version ${round}` });
        expect(await rows()).toBeLessThan(10);
        expect((await marksOf("notes.md")).untrusted).toEqual(["web.news"]);
      });
    },
  );
}
