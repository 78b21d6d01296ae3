import { counted } from "../../src/analysis/wording.js";
import type { SignedReceipt } from "../../src/audit/receipt-format.js";
import { receiptSections } from "../../src/audit/receipt-wording.js";
import type { RunList } from "../../src/audit/run-search.js";
import { moneyText } from "../../src/core/gate/budget.js";
import { estimateText } from "../../src/core/gate/spending.js";
import type { RunRow, RunView } from "../../src/doors/http/console/runs.js";
import type { CallOutcome } from "../../src/store/search/terms.js";
import { Link, useAddress } from "../address.js";
import { useResource } from "../live.js";
import { CallLine } from "../parts/call-line.js";
import { Flow } from "../parts/flow.js";
import { Badge, Empty, Heading, Loaded, Meter, numbered, Sections } from "../parts/page.js";
import { RestraintNotes, Restraints } from "../parts/restraints.js";
import { filtersIn, queryFor, RunSearch } from "../parts/run-search.js";
import { Names, Prose, Text, timeText } from "../parts/text.js";
import { Timeline } from "../parts/timeline.js";
import { Undo } from "../parts/undo.js";

const LISTED_CALLS = 3;
const STOPS_FIRST: readonly CallOutcome[] = ["asked", "denied", "refused", "allowed", "failed"];

/** The runs that this person may see, and the search among them. */
export function Runs() {
  const address = useAddress();
  const listed = useResource<RunList<RunRow>>(`/runs?${queryFor(address)}`);
  const filters = filtersIn(address);
  return (
    <>
      <Heading title="Runs">Each task, with all that it read, did and was stopped from doing.</Heading>
      <RunSearch address={address} />
      <Loaded from={listed}>
        {({ runs, older, complete }) => (
          <>
            {!complete && (
              <p className="note warn" role="status">
                Older runs are still being indexed, so a search may miss some. This page fills in by itself.
              </p>
            )}
            {runs.length > 0 ? (
              <ul className="rows">
                {runs.map((run) => (
                  <Row key={run.id} run={run} />
                ))}
              </ul>
            ) : address.search ? (
              <Empty title="No run matches">
                A word is matched from its start, and an agent or a person by their whole name. The content of
                calls and results is not searched.
              </Empty>
            ) : (
              <Empty title="No runs yet">A run starts with an agent's first call.</Empty>
            )}
            {older && (
              <Link className="button" to={`/runs?${new URLSearchParams([...filters, ["before", older]])}`}>
                Older runs
              </Link>
            )}
          </>
        )}
      </Loaded>
    </>
  );
}

/** One run: its flow, its budget, its timeline and its receipt. */
export function Run({ id }: { id: string }) {
  const found = useResource<RunView>(`/runs/${id}${useAddress().search}`);
  return (
    <Loaded from={found}>
      {(run) => (
        <>
          <Heading title={<Text>{`Run of ${run.agent}`}</Text>}>
            <Status run={run} /> {timeText(run.started_at)} · <Text>{starterText(run)}</Text> · {run.id} ·{" "}
            <Link to={`/agents/${run.agent}`}>Declaration</Link>
            {run.chat && (
              <>
                {" "}
                · <Link to={`/chat/${run.session}`}>Chat</Link>
              </>
            )}
          </Heading>
          <RestraintNotes agent={run.agent} owner={run.owner} />
          {run.goal && (
            <blockquote>
              <Prose>{run.goal}</Prose>
            </blockquote>
          )}
          <h2>Flow</h2>
          <Flow run={run.id} version={run.records} isOver={run.ended_at !== null} />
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
          <Undo key={run.id} run={run.id} version={run.records} />
          <h2>Receipt</h2>
          <Receipt run={run} />
        </>
      )}
    </Loaded>
  );
}

function Row({ run }: { run: RunRow }) {
  const { allowed, asked, refused } = run.calls;
  const calls = run.did.toSorted((a, b) => STOPS_FIRST.indexOf(a.outcome) - STOPS_FIRST.indexOf(b.outcome));
  const counts = [
    counted(allowed + asked + refused, "call"),
    asked > 0 && `${asked} asked`,
    refused > 0 && `${refused} refused`,
  ];
  return (
    <li className="run-row">
      <div>
        <p className="call">
          <Link to={`/runs/${run.id}`} className="title">
            <Text>{run.agent}</Text>
          </Link>
          <Status run={run} />
          <Restraints agent={run.agent} owner={run.owner} />
        </p>
        {run.goal && (
          <p className="clipped">
            <Text>{run.goal.slice(0, 200).replace(/\s+/g, " ")}</Text>
          </p>
        )}
        <p className="aside">
          {timeText(run.started_at)} · <Text>{starterText(run)}</Text>
        </p>
        <p className="aside">{counts.filter(Boolean).join(" · ")}</p>
      </div>
      <div className="did">
        {run.read.length > 0 && (
          <p className="call">
            <Badge>Read</Badge> <Names of={run.read} />
          </p>
        )}
        {numbered(calls.slice(0, LISTED_CALLS)).map(([at, { outcome, because, tool, to }]) => (
          <CallLine key={at} end={because ?? outcome} tool={tool} to={to} isOver={run.ended_at !== null} />
        ))}
        {calls.length > LISTED_CALLS && <p className="aside">and more</p>}
      </div>
    </li>
  );
}

function starterText({ starter }: RunRow | RunView): string {
  const { name, credential, via } = starter;
  return credential ? `${name}, with the ${via} ${credential.name}` : name;
}

function Status({ run }: { run: RunRow | RunView }) {
  if (run.waits) return <Badge tone="warn">waiting</Badge>;
  return <Badge tone={run.ended_at === null ? "good" : ""}>{run.status}</Badge>;
}

function Receipt({ run }: { run: RunView }) {
  const signed = useResource<SignedReceipt>(`/runs/${run.id}/receipt`, run.records);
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
