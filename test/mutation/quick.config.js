import { defineConfig } from "vitest/config";

// The tests that need no loader, ledger or process, since they run once for each mutant.
export default defineConfig({
  test: {
    include: ["test/gate/examples/*.test.ts", "test/fence/*.test.ts", "test/guard/seal.test.ts"],
    isolate: false,
    testTimeout: 60_000,
  },
});
