import { useState } from "react";
import type { Scope } from "../../src/core/gate/approvals/answers.js";
import type { CardView } from "../../src/doors/http/console/approvals.js";
import { SCOPE_MEANING, whereTo } from "../../src/oversight/cards/card-wording.js";
import type { CardPlan } from "../../src/oversight/cards/plan.js";
import { post } from "../server.js";
import { Yes } from "./form.js";
import { Names, Text } from "./text.js";

const LABELS: Readonly<Record<Scope, string>> = {
  once: "Allow once",
  plan: "Allow the plan",
  similar: "Allow similar calls",
  always: "Always allow",
  task: "Allow for this task",
  session: "Allow for this session",
};

/** The answers that a card offers. A broader answer must be selected first, and then shows what it would allow. */
export function Answers({ card, act }: { card: CardView; act: (work: () => Promise<unknown>) => void }) {
  const [choosing, setChoosing] = useState(false);
  const [chosen, setChosen] = useState<Scope>();
  const [widen, setWiden] = useState<readonly string[]>([]);
  const [struck, setStruck] = useState<readonly number[]>([]);
  const givesPermit = (scope?: Scope | "deny") => scope === "similar" || scope === "always";
  const wider = card.scopes.filter((scope) => scope !== "once");
  // It stays set until the card shows the outcome, or a second click would be told that it came too late.
  const [isSent, setSent] = useState(false);
  const send = async (given: Scope | "deny", planted?: boolean) => {
    setSent(true);
    await post(`/approvals/${card.id}/answer`, {
      seal: card.seal,
      answer: given,
      planted,
      widen: givesPermit(given) ? widen : undefined,
      struck: given === "plan" ? struck : undefined,
    }).catch((error) => {
      setSent(false);
      throw error;
    });
  };
  const answer = (given: Scope | "deny", planted?: boolean) => isSent || act(() => send(given, planted));
  if (!card.may_answer) {
    return (
      <p className="fate" role="status">
        This waits for one of the agent's approvers, or an admin.
      </p>
    );
  }
  return (
    <section className="answers">
      <p>
        This goes to{" "}
        <strong>
          <Text>{whereTo(card)}</Text>
        </strong>
        . <Names of={card.files} />
      </p>
      <div className="choices">
        <div className="actions">
          <button type="button" className="button primary" onClick={() => answer("deny")}>
            Deny
          </button>
          {card.untrusted.length > 0 && (
            <Yes onPress={() => answer("deny", true)}>Deny as planted, and pause the agent</Yes>
          )}
        </div>
        <div className="actions">
          {wider.length > 0 && (
            <button
              type="button"
              className="plain"
              aria-expanded={choosing}
              onClick={() => setChoosing(!choosing)}
            >
              Allow more…
            </button>
          )}
          {card.scopes.includes("once") ? (
            <Yes onPress={() => answer("once")}>{LABELS.once}</Yes>
          ) : (
            <span className="quiet">Your role lacks this call's effects, so you cannot allow it.</span>
          )}
        </div>
      </div>
      {choosing && (
        <fieldset className="question">
          <legend>Besides this call, allow</legend>
          {wider.map((scope) => (
            <label key={scope} className="option">
              <input
                type="radio"
                name={`scope-${card.id}`}
                checked={chosen === scope}
                onChange={() => setChosen(scope)}
              />
              <span>
                <strong>{scope}:</strong> {SCOPE_MEANING[scope]}
              </span>
            </label>
          ))}
          {givesPermit(chosen) && <Reach card={card} widen={widen} onWiden={setWiden} />}
          {chosen === "plan" && card.plan && <Steps plan={card.plan} struck={struck} onStrike={setStruck} />}
          {chosen && (
            <Yes key={[chosen, ...widen, ...struck].join()} onPress={() => answer(chosen)}>
              {LABELS[chosen]}
            </Yes>
          )}
        </fieldset>
      )}
      {isSent && (
        <p className="quiet" role="status">
          Sending your answer…
        </p>
      )}
    </section>
  );
}

/** The permits that an answer gives, what they cover, and the destinations that can be widened. */
function Reach(props: {
  card: CardView;
  widen: readonly string[];
  onWiden: (widen: readonly string[]) => void;
}) {
  const { card, widen, onWiden } = props;
  return (
    <>
      <pre className="block">
        <Text lines>{card.permit_yaml ?? ""}</Text>
      </pre>
      {card.covers.map((sentence) => (
        <p key={sentence}>
          <Text>{sentence}</Text>
        </p>
      ))}
      {card.wider.map(({ arg, allows, risk }) => (
        <label key={arg} className="option">
          <input
            type="checkbox"
            checked={widen.includes(arg)}
            onChange={({ target }) =>
              onWiden(target.checked ? [...widen, arg] : widen.filter((one) => one !== arg))
            }
          />
          <span>
            <strong>
              Widen it, so that <Text>{allows}</Text>.
            </strong>{" "}
            <Text>{risk}</Text>
          </span>
        </label>
      ))}
    </>
  );
}

/** The steps that the answer `plan` approves. Clearing one's box strikes it out. */
function Steps(props: {
  plan: CardPlan;
  struck: readonly number[];
  onStrike: (struck: readonly number[]) => void;
}) {
  const { plan, struck, onStrike } = props;
  return (
    <>
      {plan.steps.map(({ number, text }) => (
        <label key={number} className="option">
          <input
            type="checkbox"
            checked={!struck.includes(number)}
            onChange={({ target }) =>
              onStrike(target.checked ? struck.filter((one) => one !== number) : [...struck, number])
            }
          />
          <span>
            <Text>{`Step ${number}: ${text}`}</Text>
          </span>
        </label>
      ))}
      <p>
        <Text>{plan.risk}</Text>
      </p>
    </>
  );
}
