import { HAS_POSTGRES } from "./cluster.js";
import { lacks } from "./programs.js";

export { startPostgres } from "./cluster.js";

export const lacksPostgres = () => lacks("PostgreSQL", HAS_POSTGRES);

/** SQL for the settings that the ledger gives each transaction, as an array. */
export const SETTINGS = `array[${[
  "synchronous_commit",
  "idle_in_transaction_session_timeout",
  "lock_timeout",
].map((name) => `current_setting('${name}')`)}]`;

/** SQL after which each new row of these tables adds one to the table `commits`, with the settings at its commit. */
export const notingCommits = (tables) => `
  create table commits (place serial, name text, settings text[]);
  create function note() returns trigger language plpgsql as
    $$ begin insert into commits (name, settings) values (tg_table_name, ${SETTINGS}); return null; end $$;
  ${tables.map((table) => `create constraint trigger noted after insert on ${table} initially deferred for each row execute function note();`).join("")}`;
