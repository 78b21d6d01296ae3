import { useEffect, useState } from "react";
import type { AgentRow } from "../../src/doors/http/console/agents.js";
import type { RunQuery } from "../../src/store/search/query.js";
import { goTo, Link } from "../address.js";
import { useResource } from "../live.js";

const OUTCOMES: Readonly<Record<NonNullable<RunQuery["outcome"]>, string>> = {
  allowed: "A call went ahead",
  asked: "A call asked",
  denied: "A call was denied",
  refused: "A call was refused",
  failed: "A call failed",
  open: "The run is open",
  ended: "The run has ended",
};

const WORDS = {
  destination: "Destination",
  source: "Source",
  tool: "Tool",
  agent: "Agent",
  person: "Person",
};
const DATES = { since: "From", until: "To" };

/** The filters in an address, without the place in the list. */
export function filtersIn({ searchParams }: URL): URLSearchParams {
  return new URLSearchParams([...searchParams].filter(([name, value]) => name !== "before" && value !== ""));
}

/** The query for the server. A date means a day on the reader's clock, which may not be the server's. */
export function queryFor({ searchParams }: URL): URLSearchParams {
  const query = new URLSearchParams([...searchParams].filter(([, value]) => value !== ""));
  for (const [daysLater, name] of Object.keys(DATES).entries()) {
    const day = new Date(`${query.get(name)}T00:00`);
    if (day.setDate(day.getDate() + daysLater)) query.set(name, day.toISOString());
  }
  return query;
}

/** The search box and the filters. They live in the address, so that Back and links keep them. */
export function RunSearch({ address }: { address: URL }) {
  const applied = filtersIn(address).toString();
  const [typed, setTyped] = useState(() => valuesOf(applied));
  useEffect(() => setTyped(valuesOf(applied)), [applied]);
  const narrowing = Object.keys(valuesOf(applied)).filter((name) => name !== "search").length;
  const [open, setOpen] = useState(narrowing > 0);
  const field = (name: string) => ({
    name,
    value: typed[name] ?? "",
    onChange: ({ target }: { target: { value: string } }) => setTyped({ ...typed, [name]: target.value }),
  });
  const search = () => {
    const given = Object.entries(typed).flatMap(([name, value]) =>
      value.trim() ? [[name, value.trim()]] : [],
    );
    goTo(given.length > 0 ? `/runs?${new URLSearchParams(given)}` : "/runs");
  };
  return (
    <search>
      <form
        className="run-search"
        onSubmit={(event) => {
          event.preventDefault();
          search();
        }}
      >
        <div className="actions">
          <input
            type="search"
            aria-label="Search runs"
            placeholder="An address, a file, a tool, or words of the goal"
            autoCapitalize="none"
            {...field("search")}
          />
          <button type="submit" className="button primary">
            Search
          </button>
          <button type="button" className="button" aria-expanded={open} onClick={() => setOpen(!open)}>
            {narrowing > 0 ? `Filters (${narrowing})` : "Filters"}
          </button>
          {applied && <Link to="/runs">Clear</Link>}
        </div>
        {open && (
          <div className="form">
            {Object.entries(WORDS).map(([name, label]) => (
              <label key={name}>
                {label}
                <input
                  autoCapitalize="none"
                  autoComplete="off"
                  list={name === "agent" ? "agents" : undefined}
                  {...field(name)}
                />
              </label>
            ))}
            <AgentNames id="agents" />
            <label>
              Outcome
              <select {...field("outcome")}>
                <option value="">Any</option>
                {Object.entries(OUTCOMES).map(([outcome, words]) => (
                  <option key={outcome} value={outcome}>
                    {words}
                  </option>
                ))}
              </select>
            </label>
            {Object.entries(DATES).map(([name, label]) => (
              <label key={name}>
                {label}
                <input type="date" {...field(name)} />
              </label>
            ))}
          </div>
        )}
      </form>
    </search>
  );
}

/** Suggestions only, since a removed agent still has runs. */
function AgentNames({ id }: { id: string }) {
  const { data: agents = [] } = useResource<AgentRow[]>("/agents", id);
  return (
    <datalist id={id}>
      {agents.map(({ name }) => (
        <option key={name} value={name} />
      ))}
    </datalist>
  );
}

function valuesOf(query: string): Record<string, string> {
  return Object.fromEntries(new URLSearchParams(query));
}
