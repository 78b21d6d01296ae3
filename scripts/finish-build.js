// tsc writes plain files, and the bin must be executable for `npx mastbound` inside a checkout.
import { chmodSync } from "node:fs";

chmodSync(new URL("../dist/cli/main.js", import.meta.url), 0o755);
