import { type Document, isMap, isNode, isScalar, isSeq, type Node, visit, YAMLMap, YAMLSeq } from "yaml";
import { isJsonFile } from "../config/text.js";
import { withChanges } from "./jsonc.js";
import {
  commentsIn,
  documentOf,
  ESCAPED,
  holdsSameData,
  joined,
  linesOf,
  textAfterEdit,
} from "./yaml-text.js";

/** How to lay out something that is added. */
export interface Layout {
  /** Our own words. Never a server's: a line break in them would end the comment. */
  readonly comment?: string;
  /** Whether a list or map at this depth of the value stands on one line. */
  readonly oneLine?: (depth: number, value: YAMLMap | YAMLSeq) => boolean;
  /** Whether text beyond plain ASCII is quoted, with unseen characters escaped for whoever reviews the file. */
  readonly escaped?: boolean;
  /** Whether a new top-level list gets no blank line before it. */
  readonly tight?: boolean;
}

/** A YAML or JSON file to which things are added. Whatever is added stays a value, whatever it spells. */
export class YamlEdit {
  readonly #document: Document;
  readonly #text: string;
  readonly #isJson: boolean;

  constructor(text: string, file: string) {
    this.#document = documentOf(text);
    this.#text = text;
    this.#isJson = isJsonFile(file);
  }

  /** Whether the file has this top-level key. */
  has(key: string): boolean {
    return this.#document.has(this.#spelling(key));
  }

  /** Sets a top-level value, keeping the comment beside it. */
  set(key: string, value: string): void {
    this.#document.set(this.#spelling(key), value);
  }

  /** Adds an item to a top-level list. */
  append(key: string, value: unknown, layout: Layout = {}): void {
    const held = this.#document.get(this.#spelling(key), true);
    const list = isSeq(held) ? held : this.#replace(key, new YAMLSeq(), layout.tight);
    // One item may stand alone, without its list.
    if (list !== held && isNode(held) && !(isScalar(held) && held.value === null)) list.add(held);
    if (list.items.length === 0) list.flow = false;
    list.add(Object.assign(nodeOf(value, layout), commented(layout)));
  }

  /** Adds an entry to a top-level map. */
  put(key: string, name: string, value: unknown, layout: Layout = {}): void {
    const held = this.#document.get(this.#spelling(key), true);
    const map = isMap(held) ? held : this.#replace(key, new YAMLMap());
    if (map.items.length === 0) map.flow = false;
    map.set(Object.assign(this.#document.createNode(name), commented(layout)), nodeOf(value, layout));
  }

  /** Sets the value at a path of keys, as they are spelled. The comments in and beside the old value stay. */
  setIn(path: readonly string[], value: unknown): void {
    for (let depth = 1; depth < path.length; depth += 1) {
      const held = this.#document.getIn(path.slice(0, depth), true);
      if (isMap(held) || held === undefined) continue;
      this.#document.setIn(
        path.slice(0, depth),
        Object.assign(new YAMLMap(), { commentBefore: commentsIn(held) }),
      );
    }
    const old = this.#document.getIn(path, true);
    const node = nodeOf(value, { oneLine: (depth, inner) => depth > 0 || isSeq(inner) });
    const beside = isScalar(old) && isScalar(node);
    const kept = beside
      ? { comment: old.comment, commentBefore: old.commentBefore }
      : { commentBefore: commentsIn(old) };
    this.#document.setIn(path, Object.assign(node, kept));
  }

  /** Removes the value at a path of keys. Its comments stay where it stood. */
  deleteIn(path: readonly string[]): void {
    const map = this.#document.getIn(path.slice(0, -1), true);
    if (!isMap(map)) return;
    const at = map.items.findIndex(({ key }) => String(key) === path.at(-1));
    if (at === -1) return;
    const [pair] = map.items.splice(at, 1);
    const next = map.items[at]?.key;
    const comments = [commentsIn(pair?.key), commentsIn(pair?.value)];
    if (isNode(next)) next.commentBefore = joined([...comments, next.commentBefore]);
    else map.comment = joined([...comments, map.comment]);
  }

  /** The file's text, in which the lines of all other keys are as they were. */
  toString(): string {
    if (this.#isJson) {
      const json = withChanges(this.#text, documentOf(this.#text).toJS(), this.#document.toJS());
      if (holdsSameData(json, this.#document)) return json;
    }
    return textAfterEdit(this.#text, this.#document);
  }

  #spelling(key: string): string {
    const { contents } = this.#document;
    const keys = isMap(contents) ? contents.items.map((pair) => String(pair.key)) : [];
    return keys.find((written) => written.toLowerCase() === key) ?? key;
  }

  #replace<Collection extends Node>(key: string, collection: Collection, tight = false): Collection {
    const spaceBefore = !tight && !this.has(key);
    const held = this.#document.get(this.#spelling(key), true);
    if (isScalar(held) && held.value === null) collection.commentBefore = commentsIn(held);
    const spelled = Object.assign(this.#document.createNode(this.#spelling(key)), { spaceBefore });
    this.#document.set(spelled, collection);
    return collection;
  }
}

/** A value as the only item of a YAML list. */
export function itemText(value: unknown, layout: Layout): string {
  return linesOf(Object.assign(new YAMLSeq(), { items: [nodeOf(value, layout)] }), 0);
}

function nodeOf(value: unknown, { oneLine, escaped }: Layout): Node {
  const node = documentOf("").createNode(value, { aliasDuplicateObjects: false });
  visit(node, {
    Collection(_, collection, path) {
      collection.flow = oneLine?.(path.filter((above) => isNode(above)).length, collection) ?? false;
    },
    Scalar(_, scalar) {
      if (escaped && typeof scalar.value === "string" && /[^ -~]/.test(scalar.value)) scalar.format = ESCAPED;
    },
  });
  return node;
}

function commented({ comment }: Layout) {
  return comment === undefined ? {} : { commentBefore: comment.replace(/^/gm, " ") };
}
