import { describe, test } from "vitest";
import { lacksPostgres, startPostgres } from "./postgres.js";
import { afterTheseTests } from "./project.js";

export const DATABASES = ["sqlite", "postgres"];

/** For a `describe` block on one of `DATABASES`: its `test`, and the URL of a new database, which SQLite does not need. */
export function onDatabase(database) {
  const cleanUp = afterTheseTests();
  let started;
  const cluster = () => {
    if (started) return started;
    started = startPostgres();
    cleanUp(started.stop);
    return started;
  };
  return {
    it: test.skipIf(database === "postgres" && lacksPostgres()),
    cluster,
    newDatabase: async () => (database === "postgres" ? cluster().newDatabase() : undefined),
  };
}

/** Runs the same tests on each database. They are handed `newDatabase`. */
export function onBothDatabases(tests) {
  for (const database of DATABASES) {
    describe.skipIf(database === "postgres" && lacksPostgres())(`on ${database}`, () =>
      tests(onDatabase(database).newDatabase),
    );
  }
}
