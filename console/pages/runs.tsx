import { counted } from "../../src/analysis/wording.js";
import type { SignedReceipt } from "../../src/audit/receipt-format.js";
import { receiptSections } from "../../src/audit/receipt-wording.js";
import type { RunList } from "../../src/audit/run-search.js";
import { moneyText } from "../../src/core/gate/budget.js";
import { estimateText } from "../../src/core/gate/spending.js";
import type { RunRow, RunView } from "../../src/doors/http/console/runs.js";
import { Link, useAddress } from "../address.js";
import { useResource } from "../live.js";
import { Badge, Empty, Heading, Loaded, Meter, Sections } from "../parts/page.js";
import { Prose, Text, timeText } from "../parts/text.js";
import { Timeline } from "../parts/timeline.js";
import { Undo } from "../parts/undo.js";

/** The runs that this person may see. */
export function Runs() {
  const listed = useResource<RunList<RunRow>>(`/runs${useAddress().search}`);
  return (
    <>
      <Heading title="Runs">Each task, with all that it read, did and was stopped from doing.</Heading>
      <Loaded from={listed}>
        {({ runs, older }) =>
          runs.length === 0 ? (
            <Empty title="No runs yet">A run starts with an agent's first call.</Empty>
          ) : (
            <>
              <ul className="rows">
                {runs.map((run) => (
                  <Row key={run.id} run={run} />
                ))}
              </ul>
              {older && <Link to={`/runs?before=${older}`}>Older runs</Link>}
            </>
          )
        }
      </Loaded>
    </>
  );
}

/** One run: its budget, its timeline and its receipt. */
export function Run({ id }: { id: string }) {
  const found = useResource<RunView>(`/runs/${id}${useAddress().search}`);
  return (
    <Loaded from={found}>
      {(run) => (
        <>
          <Heading title={<Text>{`Run of ${run.agent}`}</Text>}>
            <Status run={run} /> {timeText(run.started_at)} · {run.id} ·{" "}
            <Link to={`/agents/${run.agent}`}>Declaration</Link>
            {run.chat && (
              <>
                {" "}
                · <Link to={`/chat/${run.session}`}>Chat</Link>
              </>
            )}
          </Heading>
          {run.goal && (
            <blockquote>
              <Prose>{run.goal}</Prose>
            </blockquote>
          )}
          <h2>Budget</h2>
          <div className="meters">
            <Meter label="Steps" spent={run.spent.steps} of={run.budget.steps} />
            <Meter label="Tool calls" spent={run.spent.tool_calls} of={run.budget.tool_calls} />
            <Meter
              label="Seconds"
              spent={Math.round(run.spent.duration / 1000)}
              of={run.budget.duration / 1000}
            />
            {run.budget.tokens > 0 && (
              <Meter label="Tokens" spent={run.spent.tokens} of={run.budget.tokens} />
            )}
            {run.budget.money > 0 && (
              <Meter label="Money" spent={run.spent.money} of={run.budget.money} text={moneyText} />
            )}
          </div>
          {run.spent.estimated && (
            <p className="quiet">
              Models cost {moneyText(run.spent.money)}
              {estimateText(run.spent.estimated)}.
            </p>
          )}
          <h2>Timeline</h2>
          <Timeline run={run} />
          {run.later && <Link to={`/runs/${id}?after=${run.later}`}>Later records</Link>}
          <h2>Changes</h2>
          <Undo
            key={run.id}
            run={run.id}
            version={`${run.status} ${run.spent.steps} ${run.moments.length}`}
          />
          <h2>Receipt</h2>
          <Receipt run={run} />
        </>
      )}
    </Loaded>
  );
}

function Row({ run }: { run: RunRow }) {
  return (
    <li>
      <div>
        <Link to={`/runs/${run.id}`} className="title">
          <Text>{run.agent}</Text>
        </Link>
        {run.goal && (
          <p className="clipped">
            <Text>{run.goal.slice(0, 200).replace(/\s+/g, " ")}</Text>
          </p>
        )}
        <p className="aside">
          {timeText(run.started_at)} · <Text>{run.starter.name}</Text> · {counted(run.spent.steps, "step")}
        </p>
      </div>
      <Status run={run} />
    </li>
  );
}

function Status({ run }: { run: RunRow | RunView }) {
  if (run.waits) return <Badge tone="warn">waiting</Badge>;
  return <Badge tone={run.ended_at === null ? "good" : ""}>{run.status}</Badge>;
}

function Receipt({ run }: { run: RunView }) {
  const signed = useResource<SignedReceipt>(
    `/runs/${run.id}/receipt`,
    `${run.status} ${run.spent.steps} ${run.moments.length}`,
  );
  return (
    <Loaded from={signed}>
      {(receipt) => (
        <>
          <Sections of={receiptSections(receipt, timeText)} />
          <a
            className="button"
            download={`${run.id}.json`}
            href={`data:application/json,${encodeURIComponent(JSON.stringify(receipt))}`}
          >
            Download the signed receipt
          </a>
        </>
      )}
    </Loaded>
  );
}
