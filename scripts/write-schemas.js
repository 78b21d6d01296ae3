import { writeFileSync } from "node:fs";
import { programFor } from "../dist/cli/program.js";
import { jsonSchemas } from "../dist/config/json-schemas.js";
import { commandReference } from "./command-reference.js";

for (const [name, schema] of Object.entries(jsonSchemas())) {
  writeFileSync(new URL(`../schemas/${name}`, import.meta.url), `${JSON.stringify(schema, null, 2)}\n`);
}
writeFileSync(new URL("../docs/commands.md", import.meta.url), commandReference(await programFor()));
