import { createRequire } from "node:module";
import { defineConfig } from "vite";

const ENTITIES = "decode-named-character-reference";

export default defineConfig({
  logLevel: "warn",
  resolve: {
    // Its build for browsers decodes through `innerHTML`, which the content security policy forbids.
    alias: { [ENTITIES]: createRequire(import.meta.url).resolve(ENTITIES) },
  },
  build: {
    outDir: "../dist/console",
    emptyOutDir: true,
    // The content security policy allows no `data:` URL.
    assetsInlineLimit: 0,
    license: { fileName: "licenses.md" },
  },
});
