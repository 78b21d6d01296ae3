import { type Kysely, sql } from "kysely";
import { required, type Schema } from "./columns.js";

const A_DAY = 24 * 60 * 60_000;

/** Pauses, flags and strikes for one owner. Those that exist cover everyone, and each flag ends a day after it began. */
export async function addShieldOwners<T>(schema: Schema, db: Kysely<T>): Promise<void> {
  await schema.alterTable("protections").renameTo("protections_before").execute();
  await schema
    .createTable("protections")
    .addColumn("project", "text", required)
    .addColumn("owner", "text", required)
    .addColumn("kind", "text", required)
    .addColumn("name", "text", required)
    .addColumn("since", "bigint", required)
    .addColumn("until", "bigint", required)
    .addColumn("detail", "text", required)
    .addPrimaryKeyConstraint("protections_key", ["project", "owner", "kind", "name"])
    .execute();
  await sql`insert into protections (project, owner, kind, name, since, until, detail)
    select project, '', kind, name, since, case kind when 'flag' then since + ${sql.lit(A_DAY)} else until end, detail
    from protections_before`.execute(db);
  await schema.dropTable("protections_before").execute();
  await schema
    .alterTable("tries")
    .addColumn("owner", "text", (column) => column.notNull().defaultTo(""))
    .execute();
  await sql`update tries set owner = coalesce((select owner from runs where runs.id = tries.run), '')`.execute(
    db,
  );
}
