import type { ColumnDefinitionBuilder, Kysely } from "kysely";

/** What a migration changes. */
export type Schema = Kysely<unknown>["schema"];

/** A column that is never null. */
export const required = (column: ColumnDefinitionBuilder) => column.notNull();

/** The column that is a table's primary key. */
export const key = (column: ColumnDefinitionBuilder) => column.primaryKey();
