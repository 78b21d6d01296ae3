import Database from "better-sqlite3";
import { normalized } from "../core/fence/normalized.js";

const MOST_TERMS = 32;
const WORD = /[\p{L}\p{N}][\p{L}\p{N}\p{M}]*/gu;
// Scripts that put no space between words. Each character is indexed alone, and a query's run is a phrase.
const UNSPACED =
  /[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}\p{Script=Thai}\p{Script=Lao}\p{Script=Khmer}]\p{M}*/gu;
const SEPARATOR = "\u200B";

/** One match. */
export interface Hit {
  readonly id: number;
  readonly snippet: string;
}

/** Ranked full text, on SQLite's FTS5, in memory. It holds only what its reader may see, so a rank tells nothing else. */
export class TextIndex {
  readonly #db = new Database(":memory:");
  readonly #insert: Database.Statement<[number, string, string]>;
  readonly #delete: Database.Statement<[number]>;
  readonly #match: Database.Statement<[string, number], Hit>;

  constructor() {
    const tokenize = "porter unicode61 remove_diacritics 2 categories 'L* N* M*'";
    this.#db.exec(`create virtual table texts using fts5(title, body, tokenize = "${tokenize}")`);
    this.#db.exec("insert into texts (texts, rank) values ('rank', 'bm25(5, 1)')");
    this.#insert = this.#db.prepare(
      "insert into texts (rowid, title, body) values (cast(? as integer), ?, ?)",
    );
    this.#delete = this.#db.prepare("delete from texts where rowid = ?");
    this.#match = this.#db.prepare(
      "select rowid as id, snippet(texts, 1, '', '', '…', 24) as snippet from texts where texts match ? order by rank limit ?",
    );
  }

  /** Makes many changes at once, which is far quicker than one by one. */
  batch(work: () => void): void {
    this.#db.transaction(work)();
  }

  add(id: number, title: string, body: string): void {
    this.#insert.run(id, spaced(title), spaced(body));
  }

  remove(id: number): void {
    this.#delete.run(id);
  }

  /** The best texts that hold every word of the query or, if none does, any of them. */
  search(query: string, limit: number): Hit[] {
    const terms = [...new Set(wordsOf(query))];
    const all = this.#find(terms, "AND", limit);
    return all.length > 0 || terms.length < 2 ? all : this.#find(terms, "OR", limit);
  }

  /** The best texts for the words that weigh most in this one. */
  like(text: string, limit: number): Hit[] {
    const weights = new Map<string, number>();
    for (const word of wordsOf(text.replace(UNSPACED, " $& "))) {
      weights.set(word, (weights.get(word) ?? 0) + (/^[a-z]{1,3}$/.test(word) ? 0.01 : 1));
    }
    const terms = [...weights].sort(([, a], [, b]) => b - a).map(([word]) => word);
    return this.#find(terms, "OR", limit);
  }

  close(): void {
    this.#db.close();
  }

  // Each term is letters and digits in quotes, so nothing in a query is ever FTS5 syntax.
  #find(terms: readonly string[], operator: "AND" | "OR", limit: number): Hit[] {
    const phrases = terms.slice(0, MOST_TERMS).map((term) => `"${spaced(term)}"`);
    const hits = phrases.length === 0 ? [] : this.#match.all(phrases.join(` ${operator} `), limit);
    return hits.map(({ id, snippet }) => ({
      id,
      snippet: snippet.replaceAll(SEPARATOR, "").replace(/\s+/g, " ").trim().slice(0, 400),
    }));
  }
}

/** Asks one thing of a few texts, whose ids are their places in the list. */
export function overTexts(
  texts: readonly { title?: string; body: string }[],
  ask: (index: TextIndex) => Hit[],
): Hit[] {
  const index = new TextIndex();
  try {
    index.batch(() => {
      for (const [id, { title = "", body }] of texts.entries()) index.add(id, title, body);
    });
    return ask(index);
  } finally {
    index.close();
  }
}

function wordsOf(text: string): string[] {
  return normalized(text, "NFC").toLowerCase().match(WORD) ?? [];
}

function spaced(text: string): string {
  // SQLite ends a snippet's piece at a NUL.
  return normalized(text, "NFC").replaceAll("\0", " ").replace(UNSPACED, `${SEPARATOR}$&${SEPARATOR}`);
}
