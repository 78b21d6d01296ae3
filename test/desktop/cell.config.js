import { defineConfig } from "vitest/config";

// Building the image takes minutes, and root, so this stays out of `npm test`.
export default defineConfig({
  test: {
    include: ["test/desktop/qemu.e2e.ts"],
    testTimeout: 600_000,
    hookTimeout: 1_800_000,
    reporters: "verbose",
  },
});
