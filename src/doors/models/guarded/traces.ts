// A history that was trimmed to text, or summarised, no longer says which session it is, and so starts a new one.
// Each reply leaves traces: its session's counts, under digests of the texts that such a history would still hold.
// Anyone could write the same texts, so a trace only ever restricts. It passes on no approval.
import type { Session } from "../../../core/chain/rows.js";
import { sameJson } from "../../../core/gate/json.js";
import { addMarks, NO_MARKS } from "../../../core/gate/marks.js";
import type { Ledger } from "../../../core/ledger.js";
import type { ModelDoorStore, Trace } from "../../../store/model-door.js";
import type { Item } from "./format.js";
import { digest, squeezed } from "./history.js";

/** How a transcript introduces each message, such as `Human: `. */
const SPEAKER = /^(?:human|user|ai|assistant|tool|system): /im;

/** How many lines of its own a framework may put before a summary. */
const LEAD_LINES = 4;

/** How many of a history's turns, and of its possible quotations, are looked up. */
const MOST_LOOKED_UP = 500;

/** A user's message, and the last text with which the model answered it. */
interface Turn {
  readonly words: string;
  reply?: string;
}

/** What passes from one session to the next. */
type Counts = Pick<Trace, "uses" | "marks" | "spent">;

/** A history, and who sent it. `isNamed` is whether the caller named its conversation, which `scope` then includes. */
export interface Traced {
  readonly scope: string;
  readonly isNamed: boolean;
  readonly items: readonly Item[];
}

/**
 * Stores a session's counts under the keys that a later form of this history and reply would have. `isAside` is whether
 * the request may be one that a framework makes for itself, as for a summary, which ends no turn.
 */
export async function leaveTraces(
  store: ModelDoorStore,
  { scope, isNamed, items }: Traced,
  reply: readonly Item[],
  place: { readonly session: string; readonly run: string },
  { isAside, ...counts }: Counts & { readonly isAside: boolean },
): Promise<void> {
  const keyOf = keysIn(scope);
  const open = reply.some(({ kind }) => kind === "call");
  const turns = turnsOf(items);
  const [before, turn] = [turns.at(-2), turns.at(-1)];
  const text = reply.map((item) => (item.kind === "assistant" ? item.text : "")).join("");
  const keys = [
    ...(isNamed ? [keyOf.named] : []),
    ...(turn ? [...keyOf.words(turn.words), keyOf.turn(before, turn)] : []),
    ...(turn && !open ? [keyOf.answered(before, { ...turn, reply: text })] : []),
    ...keyOf.reply(text),
  ];
  await store.leaveTraces(keys, place, (key, held) => {
    const named = key === keyOf.named;
    const own = { ...counts, named, open: open || (named && isAside && held?.open === true) };
    return held ? { ...own, uses: mostUses([held, own]), marks: addMarks(held.marks, own.marks) } : own;
  });
}

/**
 * Finds what a new session takes over from those that its history goes on from: the uses of permits, the marks of
 * what it quotes, and, unless the user has written since, the steps and calls that were spent.
 */
export async function carriedOver(store: ModelDoorStore, traced: Traced): Promise<Counts> {
  const byText = await tracesByText(store, traced);
  const byName = traced.isNamed ? [...(await store.traces([keysIn(traced.scope).named])).values()] : [];
  const quoted = [...byText.quoted, ...byName];
  const underWay = [...byText.underWay, ...byName.filter(({ open }) => open)];
  const most = (part: keyof Trace["spent"]) => Math.max(0, ...underWay.map(({ spent }) => spent[part]));
  return {
    uses: mostUses([...byText.earlier, ...quoted, ...underWay]),
    marks: quoted.map(({ marks }) => marks).reduce(addMarks, NO_MARKS),
    spent: { steps: most("steps"), tool_calls: most("tool_calls") },
  };
}

/** Counts a session's permits as used at least as often as its traces say. */
export async function raiseUses(ledger: Ledger, { id, memory }: Session, counts: Counts): Promise<void> {
  if (sameJson(mostUses([memory, counts]), memory.uses)) return;
  await ledger.inSession(id, (transaction) => {
    const { memory: locked } = transaction.session;
    return transaction.changeSession({ memory: { ...locked, uses: mostUses([locked, counts]) } });
  });
}

/** The traces of a history's last finished turn, of the texts that it quotes, and of a turn that is not over. */
type Found = Readonly<Record<"earlier" | "quoted" | "underWay", readonly Trace[]>>;

async function tracesByText(store: ModelDoorStore, { scope, items }: Traced): Promise<Found> {
  const keyOf = keysIn(scope);
  const turns = turnsOf(items).slice(-MOST_LOOKED_UP);
  const [before, last] = [turns.at(-2), turns.at(-1)];
  const isAnswered = last?.reply !== undefined;
  const past = (isAnswered ? turns : turns.slice(0, -1)).map((turn, at) => ({
    exact: [keyOf.answered(turns[at - 1], turn)],
    loose: [...keyOf.words(turn.words), ...keyOf.reply(turn.reply ?? "")],
  }));
  const quotations = items.map((item) => {
    if (item.kind !== "system" && item.kind !== "user") return [];
    const messages = item.text.split(SPEAKER).slice(1).slice(-MOST_LOOKED_UP);
    return [...messages.flatMap(keyOf.words), ...[...messages, ...endsOf(item.text)].flatMap(keyOf.reply)];
  });
  // A history may begin with a reply, or with a summary in the model's name.
  const replies = items.flatMap((item) => (item.kind === "assistant" ? [item.text] : []));
  const first = endsOf(replies[0] ?? "").flatMap(keyOf.reply);
  const [turn, words] = last ? [[keyOf.turn(before, last)], keyOf.words(last.words)] : [[], []];
  const quotes = quotations.flat().slice(-MOST_LOOKED_UP * 4);
  const traces = await store.traces([
    ...past.flatMap(({ exact, loose }) => [...exact, ...loose]),
    ...[quotes, first, turn, words].flat(),
  ]);
  const under = (keys: readonly string[]) => keys.flatMap((key) => traces.get(key) ?? []);

  const ofTurns = past.map(({ exact, loose }) => under(under(exact).length > 0 ? exact : loose));
  const earlier = ofTurns.findLast((found) => found.length > 0) ?? under(first);
  const quoted = under(quotes);
  // The same opening message alone is a new conversation, even while another is still at work on it.
  const repeated = under(quoted.length > 0 ? words : earlier.length > 0 ? turn : []);
  const newest = last ? quotations[items.findLastIndex(({ kind }) => kind === "user")] : quotes;
  const underWay = [...repeated.filter(({ open }) => open), ...under(newest ?? []), ...(last ? [] : earlier)];
  return { earlier, quoted, underWay };
}

/** The keys of traces. A list is empty if its text is. */
function keysIn(scope: string) {
  const key = (kind: string, ...texts: string[]) => digest([scope, "trace", kind, ...texts.map(squeezed)]);
  const unlessBlank = (kind: string, text = "") => (/\S/.test(text) ? [key(kind, text)] : []);
  return {
    named: key("named"),
    // Only as far as a transcript would show it to be one message.
    words: (text: string) => unlessBlank("words", text.split(SPEAKER, 1)[0]),
    reply: (text: string) => unlessBlank("reply", text),
    turn: (before: Turn | undefined, { words }: Turn) => key("turn", before?.words ?? "", words),
    answered: (before: Turn | undefined, { words, reply = "" }: Turn) =>
      key("answered", before?.words ?? "", words, reply),
  };
}

/** Lists a history's turns. A message that follows a result is the framework's own, and starts none. */
function turnsOf(items: readonly Item[]): Turn[] {
  const turns: Turn[] = [];
  let followsResult = false;
  for (const item of items) {
    const turn = turns.at(-1);
    if (item.kind === "user" && !followsResult) turns.push({ words: item.text });
    else if (item.kind === "assistant" && turn) turn.reply = item.text;
    if (item.kind === "result" || item.kind === "assistant") followsResult = item.kind === "result";
  }
  return turns;
}

/** Returns a text, and what is left of it after each of its first few lines, or after a label such as `Summary: `. */
function endsOf(text: string): string[] {
  const ends = [text, text.replace(/^[^:\n]*:/, "")];
  for (const { index } of text.matchAll(/\n(?=.)/g)) {
    if (ends.push(text.slice(index)) >= LEAD_LINES + 2) break;
  }
  return ends;
}

function mostUses(traces: readonly Pick<Trace, "uses">[]): Trace["uses"] {
  const counts = traces.flatMap(({ uses }) => Object.entries(uses));
  return Object.fromEntries(counts.sort(([, a], [, b]) => a - b));
}
