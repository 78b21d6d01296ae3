// A run's flow: what came into its session, and what went out or was stopped after that.
import type { LedgerRecord } from "../core/chain/records.js";
import { isRead } from "../core/gate/label.js";
import { addMarks, type Marks, NO_MARKS } from "../core/gate/marks.js";
import type { LedgerReader } from "../store/reader.js";
import { destinationsLine, isNotable, whyAllowed } from "../store/search/activity.js";

/** A source that was read. `earlier` is true if that was before the run. */
export interface FlowSource {
  readonly name: string;
  readonly untrusted: boolean;
  readonly private: boolean;
  readonly earlier: boolean;
}

/** How a call ended. `watched` went ahead only because its agent was being watched. */
export type FlowEnd = "allowed" | "approved" | "watched" | "failed" | "held" | "denied" | "refused";

/** Calls that did more than read or were stopped, with one tool, destination and end. */
export interface FlowCall {
  readonly tool: string;
  readonly to: string;
  readonly end: FlowEnd;
  readonly times: number;
}

/** Sources, and the calls that followed them. `untrusted` and `private` are what the session held at those calls. */
export interface FlowStage {
  readonly sources: readonly FlowSource[];
  readonly calls: readonly FlowCall[];
  readonly untrusted: boolean;
  readonly private: boolean;
}

interface Stage {
  readonly sources: string[];
  readonly calls: { readonly tool: string; readonly to: string; end: FlowEnd }[];
  held: Marks;
}

/** Returns a run's stages. A new one begins with each source that is first read after a call. */
export async function flowOf(ledger: LedgerReader, run: string): Promise<FlowStage[]> {
  const flow = new Flow();
  for await (const { record } of ledger.records(run)) flow.add(record);
  return flow.stages();
}

class Flow {
  #stage: Stage = { sources: [], calls: [], held: NO_MARKS };
  readonly #stages = [this.#stage];
  /** By the number of the record that allowed it, and by its approval. */
  readonly #calls = new Map<number | string, Stage["calls"][number]>();
  readonly #reads = new Set<number>();
  readonly #met = new Set<string>();
  #inherited = NO_MARKS;

  add(record: LedgerRecord): void {
    if (record.kind === "run_started") this.#inherited = record.marks;
    if (record.kind === "decision") this.#decided(record);
    if (record.kind === "answer" && record.answer === "deny") this.#end(record.approval, "denied");
    if ((record.kind === "result" && record.error) || (record.kind === "failure" && record.undone))
      this.#end(record.call ?? 0, "failed");
    if ("marks" in record) this.#hold(record.marks);
    if (record.kind === "result" && this.#reads.delete(record.call)) this.#meet(record.source);
  }

  stages(): FlowStage[] {
    const { held } = this.#stage;
    const [untrusted, secret] = [new Set(held.untrusted), new Set(held.private)];
    const earlier = new Set([...this.#inherited.untrusted, ...this.#inherited.private]);
    return this.#stages
      .filter(({ sources, calls }) => sources.length + calls.length > 0)
      .map(({ sources, calls, held }) => {
        const alike = new Map<string, FlowCall>();
        for (const call of calls) {
          const key = JSON.stringify(call);
          alike.set(key, { ...call, times: (alike.get(key)?.times ?? 0) + 1 });
        }
        return {
          ...kindsOf(held),
          sources: sources.map((name) => ({
            name,
            untrusted: untrusted.has(name),
            private: secret.has(name),
            earlier: earlier.has(name),
          })),
          calls: [...alike.values()],
        };
      });
  }

  #decided(record: Extract<LedgerRecord, { kind: "decision" }>): void {
    const { verdict, approval, seq } = record;
    if (verdict === "allow" && record.effects.some(isRead)) this.#reads.add(seq);
    if (!isNotable(record)) return;
    const allowed = whyAllowed(record) ?? "allowed";
    const end = ({ allow: allowed, ask: "held", refuse: "refused" } as const)[verdict];
    const asked = approval === undefined ? undefined : this.#calls.get(approval);
    const call = asked ?? { tool: record.op.name, to: destinationsLine(record), end };
    if (asked === undefined) this.#stage.calls.push(call);
    else if (asked.end !== "denied") asked.end = end;
    this.#calls.set(seq, call).set(approval ?? seq, call);
  }

  #end(key: number | string, end: FlowEnd): void {
    const call = this.#calls.get(key);
    if (call) call.end = end;
  }

  #hold(marks: Marks): void {
    const held = addMarks(this.#stage.held, marks);
    const [before, after] = [kindsOf(this.#stage.held), kindsOf(held)];
    if (before.untrusted !== after.untrusted || before.private !== after.private) this.#nextStage();
    for (const name of [...marks.untrusted, ...marks.private]) this.#meet(name);
    this.#stage.held = held;
  }

  #meet(name: string): void {
    if (this.#met.has(name)) return;
    this.#met.add(name);
    this.#nextStage();
    this.#stage.sources.push(name);
  }

  /** Begins a stage if this one has calls, so that no call stands beside a source that came after it. */
  #nextStage(): void {
    if (this.#stage.calls.length === 0) return;
    this.#stage = { sources: [], calls: [], held: this.#stage.held };
    this.#stages.push(this.#stage);
  }
}

function kindsOf(marks: Marks): Pick<FlowStage, "untrusted" | "private"> {
  return { untrusted: marks.untrusted.length > 0, private: marks.private.length > 0 };
}
