import type { Kysely } from "kysely";
import { MastboundError } from "../core/base/errors.js";
import { keyFile, type Signer } from "./signing.js";
import type { Tables } from "./tables.js";

/** Binds a shared database to the first key that opens it. Runs that were ended under another would fail every audit. */
export async function requireSharedKey(
  db: Kysely<Tables>,
  { publicKey }: Signer,
  home: string,
): Promise<void> {
  const bound = () => db.selectFrom("signer").select("public_key").executeTakeFirst();
  const bind = db
    .insertInto("signer")
    .values({ id: 1, public_key: publicKey })
    .onConflict((conflict) => conflict.doNothing());
  const known = (await bound()) ?? (await bind.execute().then(bound));
  if (known?.public_key === publicKey) return;
  throw new MastboundError(
    "bad_config",
    `the ledger on PostgreSQL is signed with the key ${known?.public_key}, and this state folder has another`,
    `Share the other replicas' state folder, or copy their signing-key.pem over ${keyFile(home)}.`,
  );
}
