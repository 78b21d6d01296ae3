import { useContext } from "react";
import { MastboundError } from "../../src/core/base/errors.js";
import { jsonText } from "../../src/core/base/json-text.js";
import { idOf } from "../../src/core/gate/access.js";
import type { JsonObject } from "../../src/core/gate/json.js";
import type { CardView } from "../../src/doors/http/console/approvals.js";
import { HOOKS_WARNING, whereTo, whyItWaits } from "../../src/oversight/cards/card-wording.js";
import { Link } from "../address.js";
import { LiveContext, useAction, useResource } from "../live.js";
import { Answers } from "./answers.js";
import { Destinations } from "./destinations.js";
import { Fate } from "./fate.js";
import { Badge, DiffLines, Loaded, numbered, ProblemNote } from "./page.js";
import { Restraints } from "./restraints.js";
import { Name, Names, Text, timeText } from "./text.js";
import { Unreviewed } from "./unreviewed.js";
import { Why } from "./why.js";

/** An approval's card, kept current. */
export function LiveCard({ id }: { id: string }) {
  return <Loaded from={useResource<CardView>(`/approvals/${id}`)}>{(card) => <Card card={card} />}</Loaded>;
}

/** All that a person needs in order to answer. The answers come last, so that reaching them means passing the whole call. */
function Card({ card }: { card: CardView }) {
  // Kept here, since the answers disappear when someone else's comes first, and the failure must not.
  const { act, problem } = useAction();
  const me = idOf(useContext(LiveContext));
  const typist = card.owner === me ? "you" : card.owner;
  return (
    <article className="card" aria-labelledby={card.id}>
      <header>
        <h2 id={card.id}>
          <Text>{card.agent}</Text> wants to use <Name>{card.tool}</Name>{" "}
          <Restraints agent={card.agent} owner={card.owner} />
        </h2>
        <p className="why">{whyItWaits(card.codes, card.flag)}</p>
      </header>
      <dl className="facts">
        <div>
          <dt>Where this goes</dt>
          <dd>
            <Text>{whereTo(card)}</Text> <Names of={card.files} />
          </dd>
        </div>
        <div>
          <dt>Private material it holds</dt>
          <dd>
            <Names of={card.private} otherwise="None" />
          </dd>
        </div>
        <div>
          <dt>Whose words it read</dt>
          <dd>
            <Names of={card.untrusted} otherwise="Nothing untrusted" />
          </dd>
        </div>
      </dl>
      <Destinations of={card.destinations} typist={typist} />
      {card.diff && (
        <section>
          <h3 className={card.diff.title.endsWith(HOOKS_WARNING) ? "note danger" : undefined}>
            <span>
              What changes: <Text>{card.diff.title}</Text>
            </span>
          </h3>
          <DiffLines lines={card.diff.lines} />
        </section>
      )}
      {card.unreviewed && card.status === "pending" && <Unreviewed />}
      <section>
        <h3>The whole call</h3>
        <Arguments of={card.args} />
      </section>
      {card.plan && (
        <section>
          <h3>Its plan, written before it read anything untrusted</h3>
          <ol className="steps">
            {card.plan.steps.map(({ number, text, matches }) => (
              <li key={number} value={number}>
                <Text>{text}</Text> {matches && <Badge tone="good">this call</Badge>}
              </li>
            ))}
          </ol>
        </section>
      )}
      {card.misses.length > 0 && (
        <section>
          <h3>Why no permit covers it</h3>
          {card.misses.map((miss) => (
            <Miss key={miss} text={miss} />
          ))}
        </section>
      )}
      {card.sees_run && <Why id={card.id} />}
      <ProblemNote
        problem={
          problem && {
            hint: card.status === "pending" ? problem.hint : "What became of the call is below.",
            message: `Your answer ${problem instanceof MastboundError ? "was not taken" : "may not have arrived"}: ${problem.message}`,
          }
        }
      />
      {card.status === "pending" && card.paused_until && (
        <p className="note danger">
          The agent is paused until {timeText(card.paused_until)}. Until then this call is refused, even if
          you allow it.
        </p>
      )}
      {card.status === "pending" ? (
        <Answers card={card} act={act} />
      ) : (
        <Fate card={card} status={card.status} />
      )}
      <footer>
        <span>{[...card.effects, ...card.codes].join(" · ")}</span>
        <span>
          {card.owner !== me && <Text>{`For ${card.owner} · `}</Text>}
          {card.status === "pending" && `Expires ${timeText(card.expires_at)} · `}
          {card.sees_run ? <Link to={`/runs/${card.run}`}>See the run</Link> : card.id}
        </span>
      </footer>
    </article>
  );
}

/** Why one permit does not match. Its wording puts an argument's name in backticks. */
function Miss({ text }: { text: string }) {
  const parts = `${text.charAt(0).toUpperCase()}${text.slice(1)}.`.split(/`([\w.]+)`/);
  return (
    <p>
      {numbered(parts).map(([at, part]) =>
        at % 2 === 1 ? <Name key={at}>{part}</Name> : <Text key={at}>{part}</Text>,
      )}
    </p>
  );
}

/** Shows a call's arguments, each in its own cell, so that no text can pose as another argument. */
function Arguments({ of }: { of: JsonObject }) {
  const given = Object.entries(of);
  if (given.length === 0) return <p className="quiet">It has no arguments.</p>;
  return (
    <dl className="block arguments">
      {given.map(([name, value]) => (
        <div key={name}>
          <dt>
            <Text>{name}</Text>
          </dt>
          {typeof value === "string" && value !== "" ? (
            <dd>
              <Text lines>{value}</Text>
            </dd>
          ) : (
            <dd className="json">
              <Text lines>{jsonText(value, 2)}</Text>
            </dd>
          )}
        </div>
      ))}
    </dl>
  );
}
