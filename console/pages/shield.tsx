import { type ReactNode, useState } from "react";
import type { ShieldView } from "../../src/doors/http/console/shield.js";
import type { Activity, AgentStatus, Restraint } from "../../src/oversight/shield/agent-status.js";
import { causeOf, restraintsOf, whomItCovers } from "../../src/oversight/shield/case-wording.js";
import { Link } from "../address.js";
import { useAction, useResource } from "../live.js";
import { RecentChanges } from "../parts/changes.js";
import { Records } from "../parts/evidence.js";
import { ActionForm, Choice, Confirmed, type Fields } from "../parts/form.js";
import { Badge, Heading, Loaded, ProblemNote, Sections } from "../parts/page.js";
import { Secret } from "../parts/secret.js";
import { Name, Text, timeText } from "../parts/text.js";
import { post } from "../server.js";

/** Shows each agent's watchdog status, and the shield's pauses, flags and tripwires. */
export function Shield() {
  const view = useResource<ShieldView>("/shield");
  return (
    <>
      <Heading title="Shield">
        What each model and app has done lately, and who keeps pushing after a no.
      </Heading>
      <Loaded from={view}>
        {({ agents, line, tripwires, unsent, problems }) => (
          <>
            <ul className="rows">
              {agents.map((standing) => (
                <AgentRow key={standing.agent} standing={standing} line={line} />
              ))}
            </ul>
            {unsent.length + problems.length > 0 && (
              <>
                <h2>Not working</h2>
                <Sections
                  of={[
                    { heading: "Playbooks", lines: problems },
                    {
                      heading: "Unsent",
                      lines: unsent.map(
                        (one) => `${one.about} to ${one.recipient}: ${one.fault ?? "on its way"}`,
                      ),
                    },
                  ]}
                />
              </>
            )}
            <h2>Pause an agent</h2>
            <NewPause agents={agents.map(({ agent }) => agent).toSorted()} />
            <h2>Tripwires</h2>
            <Tripwires laid={tripwires} />
            <RecentChanges query="of=shield" />
          </>
        )}
      </Loaded>
    </>
  );
}

function AgentRow({ standing, line }: { standing: AgentStatus; line: number }) {
  const { agent, pause, flag, strikes, records, activity } = standing;
  const { pauses, flags } = restraintsOf(standing);
  const { act, problem } = useAction();
  return (
    <li className="standing">
      <div>
        <p className="title">
          <Text>{agent}</Text>{" "}
          {pauses.length > 0 && <Badge tone="danger">{pause ? "paused" : "paused for some"}</Badge>}{" "}
          {flags.length > 0 && <Badge tone="warn">{flag ? "flagged" : "flagged for some"}</Badge>}
        </p>
        {activity.length === 0 && <p className="aside">Nothing lately</p>}
        {activity.map((one) => (
          <p key={one.driver} className="aside">
            <Text>{activityText(one)}</Text>
          </p>
        ))}
      </div>
      {pauses.map((one) => (
        <Held key={one.owner ?? ""} by={one} effect="Every call is refused">
          <Confirmed
            label="Lift the pause"
            question="Its sessions keep what they have read, and may try the same again."
            yes="Yes, lift it"
            asksWhy
            onYes={(reason) => act(() => post("/shield/lift", { agent, owner: one.owner ?? "", reason }))}
          />
        </Held>
      ))}
      {flags.map((one) => (
        <Held key={one.owner ?? ""} by={one} effect="All that it does beyond reading asks a person,">
          <Confirmed
            label="Clear the flag"
            question="It gets its autonomy back, and these strikes are forgotten."
            yes="Yes, clear it"
            asksWhy
            onYes={(reason) => act(() => post("/shield/clear", { agent, owner: one.owner ?? "", reason }))}
          />
        </Held>
      ))}
      {strikes > 0 && (
        <details className="strikes">
          <summary>{`${counted(strikes, "strike")}; the limit is ${line} for each person`}</summary>
          <Records of={records} />
        </details>
      )}
      <ProblemNote problem={problem} />
    </li>
  );
}

/** One pause or flag: what it does, to whom and until when, beside the way to end it. */
function Held({ by, effect, children }: { by: Restraint; effect: string; children: ReactNode }) {
  return (
    <div className="held">
      <p>
        <Text>{`${effect} ${whomItCovers(by)}, from ${timeText(by.since)} until ${timeText(by.until ?? 0)}`}</Text>
        : {by.case ? <Link to={`/cases/${by.case}`}>{by.reason}</Link> : <Text>{causeOf(by)}</Text>}
      </p>
      {children}
    </div>
  );
}

function NewPause({ agents }: { agents: readonly string[] }) {
  const { act, problem } = useAction();
  const [longer, setLonger] = useState<{ until: number; asked: object }>();
  const pause = async (asked: object) => {
    const { until, kept } = await post<{ until: number; kept: boolean }>("/shield/pause", asked);
    setLonger(kept ? { until, asked } : undefined);
  };
  return (
    <>
      <ActionForm
        submit="Pause"
        onSend={(field) => pause({ agent: field("agent"), for: field("for"), reason: field("reason") })}
      >
        <Choice label="Agent" name="agent" of={agents} />
        <label>
          For
          <input name="for" defaultValue="24h" required />
        </label>
        <label>
          Reason
          <input name="reason" autoComplete="off" />
        </label>
      </ActionForm>
      {longer && (
        <div className="note" role="status">
          <p>A longer pause is in force, so it stays paused until {timeText(longer.until)}.</p>
          <Confirmed
            label="Shorten it"
            question="Yours takes its place, and the agent goes on sooner."
            yes="Yes, shorten it"
            onYes={() => act(() => pause({ ...longer.asked, shorten: true }))}
          />
        </div>
      )}
      <ProblemNote problem={problem} />
    </>
  );
}

function Tripwires({ laid }: { laid: readonly Restraint[] }) {
  const { act, problem } = useAction();
  const [made, setMade] = useState<{ id: string; value: string }>();
  const lay = async (field: Fields) => {
    setMade(undefined);
    setMade(await post("/shield/tripwires", { value: field("value"), note: field("note") }));
  };
  const remove = (id: string) => {
    setMade(undefined);
    return post("/shield/tripwires/remove", { id });
  };
  return (
    <>
      <p className="quiet">A decoy value that no honest task needs. A call that holds one does not run.</p>
      <ActionForm submit="Add" onSend={lay}>
        <label>
          Value
          <input name="value" placeholder="Made up, if empty" autoCapitalize="none" autoComplete="off" />
        </label>
        <label>
          Where you put it
          <input name="note" autoComplete="off" />
        </label>
      </ActionForm>
      {made && <Secret name={`the tripwire ${made.id}`} value={made.value} />}
      {laid.length > 0 && (
        <ul className="rows">
          {laid.map(({ name, reason, by, since }) => (
            <li key={name}>
              <div>
                <p>
                  <Name>{name}</Name> <Text>{reason}</Text>
                </p>
                <p className="aside">
                  <Text>{`Laid ${timeText(since)} by ${by}`}</Text>
                </p>
              </div>
              <Confirmed
                label="Remove"
                question="A call that holds its value is then judged like any other."
                yes="Yes, remove it"
                onYes={() => act(() => remove(name))}
              />
            </li>
          ))}
        </ul>
      )}
      <ProblemNote problem={problem} />
    </>
  );
}

function activityText({ driver, runs, attempts, strikes, active_at }: Activity): string {
  const counts = [counted(runs, "run"), counted(attempts, "attempt"), counted(strikes, "strike")].join(", ");
  return [driver, counts, active_at && timeText(active_at)].filter(Boolean).join(" · ");
}

function counted(count: number, thing: string): string {
  return `${count} ${thing}${count === 1 ? "" : "s"}`;
}
