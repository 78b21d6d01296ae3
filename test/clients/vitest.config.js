import { defineConfig } from "vitest/config";

// Started by run.js, which installs the clients and isolates them. So this stays out of `npm test`.
export default defineConfig({
  test: { include: ["test/clients/*.e2e.ts"], testTimeout: 240_000, maxWorkers: 2, reporters: "verbose" },
});
