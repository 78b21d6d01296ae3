import { defineConfig } from "vitest/config";

/** These change their process: its folder, its clock, its disk, its platform or its tracer. The others share one, and so load the code once. */
const ALONE = [
  "test/cli-errors.test.ts",
  "test/docs/code.test.ts",
  "test/ledger/syncs.test.ts",
  "test/operations/telemetry.test.ts",
  "test/seatbelt/stand-in.test.ts",
  "test/server/api.test.ts",
  "test/stress/outage.test.ts",
  "test/undo/interrupted.test.ts",
];

export default defineConfig({
  test: {
    testTimeout: 60_000,
    hookTimeout: 60_000,
    maxWorkers: 3,
    projects: [
      {
        extends: true,
        test: { name: "shared", include: ["test/**/*.test.ts"], exclude: ALONE, isolate: false },
      },
      { extends: true, test: { name: "alone", include: ALONE } },
    ],
  },
});
