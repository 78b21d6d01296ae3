import { readFileSync, writeFileSync } from "node:fs";
import { programFor } from "../dist/cli/program.js";
import * as catalog from "../dist/config/catalog.js";
import { jsonSchemas } from "../dist/config/json-schemas.js";
import { ERROR_CODES } from "../dist/core/base/errors.js";
import { STATUS } from "../dist/doors/http/server.js";
import { commandReference } from "./command-reference.js";
import { REFERENCE_PAGES, referenceTables, withTables } from "./reference-tables.js";

const at = (name) => new URL(`../${name}`, import.meta.url);
const schemas = jsonSchemas();

for (const [name, schema] of Object.entries(schemas)) {
  writeFileSync(at(`schemas/${name}`), `${JSON.stringify(schema, null, 2)}\n`);
}
writeFileSync(at("docs/commands.md"), commandReference(await programFor()));

const tables = referenceTables({ schemas, catalog, meanings: ERROR_CODES, statuses: STATUS });
for (const page of REFERENCE_PAGES) {
  writeFileSync(at(page), withTables(readFileSync(at(page), "utf8"), tables));
}
