import type { Kysely } from "kysely";
import type { Violation } from "../../core/chain/records.js";
import type { Tables } from "../tables.js";
import { write } from "../write.js";
import type { Watched } from "./strike-log.js";

type Row = Tables["cases"];

/** One record that is evidence against an agent. The model chose `op` and `destinations`: show them as text. */
export interface Evidence {
  readonly run: string;
  readonly seq: number;
  readonly at: number;
  readonly kind: Violation["kind"] | "planted";
  readonly op: string;
  readonly destinations: readonly string[];
  /** The tripwire that it used, or the person who said that it was planted. */
  readonly witness?: string;
  /** What that tripwire's note said at the time. */
  readonly note?: string;
}

/** Something that an agent did, for a person to look into. */
export interface Case extends Readonly<Omit<Row, "file">> {
  /** How often its playbook was set off. Only the first of the evidence is kept. */
  readonly incidents: number;
  readonly evidence: readonly Evidence[];
  readonly suggestions: readonly string[];
  /** What kept its playbook from running as it was written. */
  readonly troubles: readonly string[];
  readonly told: readonly string[];
  readonly told_at: number;
  /** Whether it has stopped the agent for everyone, and not only in some owners' sessions. */
  readonly everyone?: boolean;
  readonly closed_by?: string;
  readonly note?: string;
}

/** The cases. Change one only under its agent's lock. */
export class Cases {
  readonly #db: Kysely<Tables>;

  constructor(db: Kysely<Tables>) {
    this.#db = db;
  }

  async save({ id, project, agent, playbook, opened_at, closed_at, ...rest }: Case): Promise<void> {
    const changing = { closed_at, file: JSON.stringify(rest) };
    const insert = this.#db
      .insertInto("cases")
      .values({ id, project, agent, playbook, opened_at, ...changing })
      .onConflict((conflict) => conflict.column("id").doUpdateSet(changing));
    await write(this.#db, insert);
  }

  async find(project: string, id: string): Promise<Case | undefined> {
    const row = await this.#of(project).where("id", "=", id).executeTakeFirst();
    return row && caseFrom(row);
  }

  /** An agent has at most one open case for each playbook. */
  async open({ project, agent }: Watched, playbook: Row["playbook"]): Promise<Case | undefined> {
    const open = this.#of(project).where("closed_at", "is", null);
    const row = await open.where((one) => one.and({ agent, playbook })).executeTakeFirst();
    return row && caseFrom(row);
  }

  /** The open cases, or all of them; the newest first. */
  async list(project: string, which: "open" | "all"): Promise<Case[]> {
    const all = this.#of(project).orderBy("opened_at", "desc");
    return (await (which === "all" ? all : all.where("closed_at", "is", null)).execute()).map(caseFrom);
  }

  /** The runs that hold the evidence of an open case, in any project. */
  async citedRuns(): Promise<Set<string>> {
    const open = await this.#db.selectFrom("cases").selectAll().where("closed_at", "is", null).execute();
    return new Set(open.flatMap((row) => caseFrom(row).evidence.map(({ run }) => run)));
  }

  #of(project: string) {
    return this.#db.selectFrom("cases").selectAll().where("project", "=", project);
  }
}

function caseFrom({ file, ...row }: Row): Case {
  return { ...row, ...JSON.parse(file) };
}
