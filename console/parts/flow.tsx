import { Fragment, type ReactNode, useState } from "react";
import type { FlowCall, FlowSource, FlowStage } from "../../src/audit/flow.js";
import { useResource } from "../live.js";
import { CallLine } from "./call-line.js";
import { Badge, Loaded, numbered } from "./page.js";
import { Name } from "./text.js";

const AT_FIRST = 6;

/** A picture of a run. Its session runs down the middle: what it read comes in from one side, and calls leave by the other. */
export function Flow({ run, version, isOver }: { run: string; version: number; isOver: boolean }) {
  return (
    <Loaded from={useResource<FlowStage[]>(`/runs/${run}/flow`, version)}>
      {(stages) =>
        stages.length === 0 ? (
          <p className="quiet">It has read nothing and done nothing.</p>
        ) : (
          <figure className="flow" aria-label="The run's flow">
            <div className="stage captions" aria-hidden>
              <span>Read</span>
              <span>The session held</span>
              <span>Sent, changed or stopped</span>
            </div>
            <Few of={stages} noun="stages">
              {(stage) => <Stage stage={stage} isOver={isOver} />}
            </Few>
          </figure>
        )
      }
    </Loaded>
  );
}

function Stage({ stage, isOver }: { stage: FlowStage; isOver: boolean }) {
  const held = [stage.untrusted && "Untrusted words", stage.private && "Private material"].filter(Boolean);
  return (
    <div className="stage">
      <div className="inflow">
        <Few of={stage.sources} noun="sources">
          {(source) => <Source source={source} />}
        </Few>
      </div>
      <div className={`session ${stage.untrusted ? "warn" : ""}`}>
        {held.length === 0 ? <p>No marks</p> : held.map((kind) => <p key={String(kind)}>{kind}</p>)}
      </div>
      <div className="outflow">
        <Few of={stage.calls} noun="calls">
          {(call) => <Call call={call} isOver={isOver} />}
        </Few>
      </div>
    </div>
  );
}

function Source({ source }: { source: FlowSource }) {
  return (
    <div className={source.untrusted ? "node marking" : "node"}>
      <p className="call">
        <Name>{source.name}</Name>
        {source.untrusted && <Badge tone="warn">untrusted</Badge>}
        {source.private && <Badge>private</Badge>}
        {source.earlier && <span className="quiet">before this run</span>}
      </p>
    </div>
  );
}

function Call({ call, isOver }: { call: FlowCall; isOver: boolean }) {
  const isStopped = call.end === "held" || call.end === "denied" || call.end === "refused";
  return (
    <div className={isStopped ? `node stopped ${call.end === "held" ? "waits" : ""}` : "node"}>
      <CallLine {...call} isOver={isOver} />
    </div>
  );
}

/** The first few items, and a button for more. */
function Few<T>(props: { of: readonly T[]; noun: string; children: (item: T) => ReactNode }) {
  const [count, setCount] = useState(AT_FIRST);
  const { of, noun, children } = props;
  return (
    <>
      {numbered(of.slice(0, count)).map(([at, item]) => (
        <Fragment key={at}>{children(item)}</Fragment>
      ))}
      {of.length > count && (
        <button type="button" className="plain" onClick={() => setCount(count * 8)}>
          More {noun} ({of.length - count})
        </button>
      )}
    </>
  );
}
