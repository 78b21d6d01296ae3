import { describe } from "vitest";
import { lacksPostgres, startPostgres } from "./postgres.js";
import { afterTheseTests } from "./project.js";

/** Runs tests on each database. `newUrl` gives an empty PostgreSQL database, or nothing for SQLite. */
export function onBothDatabases(tests) {
  describe("on SQLite", () => tests(async () => undefined));
  describe.skipIf(lacksPostgres())("on PostgreSQL", () => {
    const cleanUp = afterTheseTests();
    let postgres;
    cleanUp(() => postgres?.stop());
    tests(() => {
      postgres ??= startPostgres();
      return postgres.newDatabase();
    });
  });
}
