import { useState } from "react";
import { counted } from "../../src/analysis/wording.js";
import type { ReviewView } from "../../src/doors/http/console/integrations.js";
import type { IntegrationStatus } from "../../src/host/integration-status.js";
import { useAction, useResource } from "../live.js";
import { Yes } from "../parts/form.js";
import { Badge, DiffLines, Empty, Heading, Loaded, ProblemNote } from "../parts/page.js";
import { Name, Names, Text, timeText } from "../parts/text.js";
import { post } from "../server.js";

/** The MCP servers behind the gate. */
export function Integrations() {
  const listed = useResource<IntegrationStatus[]>("/integrations");
  return (
    <>
      <Heading title="Integrations">
        A tool whose definition has changed is refused until you pin it again. Checking starts its server.
      </Heading>
      <Loaded from={listed}>
        {(integrations) =>
          integrations.length === 0 ? (
            <Empty title="No integrations yet">
              <code>mastbound init</code> finds your client's MCP servers.
            </Empty>
          ) : (
            <ul className="rows">
              {integrations.map((integration) => (
                <Row key={integration.name} integration={integration} />
              ))}
            </ul>
          )
        }
      </Loaded>
    </>
  );
}

function Row({
  integration: { name, host, source, approved, tools, unlabelled, refused },
}: {
  integration: IntegrationStatus;
}) {
  const { act, busy, problem } = useAction();
  const [review, setReview] = useState<ReviewView>();
  const path = `/integrations/${encodeURIComponent(name)}`;
  // A check is newer than the refusals that were known when it began, but not than one that comes later.
  const [checked, setChecked] = useState<string>();
  const newest = refused
    .map(({ at }) => at)
    .sort()
    .at(-1);
  const isAsPinned = review?.differs === false && (newest === undefined || newest === checked);
  const changed = newest !== undefined && !isAsPinned;
  const check = (code?: string) =>
    act(async () => {
      setReview(undefined);
      setChecked(newest);
      setReview(await post<ReviewView>(`${path}/review`, { code }));
    });
  const pin = (shown: ReviewView) =>
    act(async () => {
      await post(`${path}/approve`, { digest: shown.digest, code: shown.code });
      setReview({ ...shown, differs: false });
    });
  return (
    <li>
      <div>
        <p className="title">
          <Text>{name}</Text> {!approved && <Badge tone="warn">not approved</Badge>}
          {changed && <Badge tone="danger">changed</Badge>}
        </p>
        <p className="aside">
          <Text>{host ?? "unknown host"}</Text> · {counted(tools.length, "tool")} · <Text>{source}</Text>
        </p>
        {changed &&
          refused.map(({ tool, at }) => (
            <p key={tool}>
              <Name>{tool}</Name> was refused as changed, last on {timeText(at)}.
            </p>
          ))}
        {unlabelled.length > 0 && (
          <p className="aside">
            With no label, and so every effect: <Names of={unlabelled} />
          </p>
        )}
      </div>
      <button type="button" className="button" aria-disabled={busy} onClick={() => check()}>
        {busy ? "Asking the server…" : "Check for changes"}
      </button>
      {isAsPinned && (
        <p className="note good" role="status">
          What it offers is what is pinned.
        </p>
      )}
      {review?.differs && (
        <div className="question">
          <p>
            <Text>{review.source}</Text>
          </p>
          {review.diffs.map(({ title, lines }) => (
            <section key={title}>
              <p className="title">
                <Text>{title}</Text>
              </p>
              {lines.length > 0 && <DiffLines lines={lines} />}
            </section>
          ))}
          <Yes primary onPress={() => (review.started ? pin(review) : check(review.code))}>
            {review.started ? "Pin these definitions" : "Start it"}
          </Yes>
        </div>
      )}
      <ProblemNote problem={problem} />
    </li>
  );
}
