import { useEffect, useState } from "react";
import { MastboundError } from "../../src/core/base/errors.js";
import { parseJson } from "../../src/core/base/json-text.js";
import type { Operation } from "../../src/core/gate/grant.js";
import type { CouldNow } from "../../src/doors/http/api/questions.js";
import { headed } from "../../src/platform/sections.js";
import type { Resource } from "../live.js";
import { post, problemOf } from "../server.js";
import { Form } from "./form.js";
import { Loaded, Sections } from "./page.js";

const ANSWERS = { allow: "Yes", ask: "Yes, if a person approves", refuse: "No" };
const GROUPS = {
  tool: "Use a tool",
  capability: "Use a built-in",
  host: "Reach a host",
  delegate: "Hand work to",
};
const ANY_HOST = "host:";

interface Question {
  readonly op: string;
  readonly page?: string;
  readonly args?: string;
}

/** Asks whether an agent could make a call now. The question is put again whenever `version` changes. */
export function CouldForm(props: { agent: string; operations: readonly Operation[]; version: string }) {
  const { agent, operations, version } = props;
  const [chosen, choose] = useState("");
  const [question, setQuestion] = useState<Question>();
  const answer = useAnswer(agent, question, version);
  const groups = Object.entries(GROUPS).flatMap(([kind, label]) => {
    const names = operations.filter((one) => one.kind === kind).map(({ name }) => name);
    return names.length > 0 || kind === "host" ? { kind, label, names } : [];
  });
  return (
    <>
      <Form
        onSend={(field) =>
          setQuestion({
            op: `${field("op")}${field("host") ?? ""}`,
            page: field("page"),
            args: field("args"),
          })
        }
      >
        <label>
          Operation
          <select name="op" required onChange={({ target }) => choose(target.value)}>
            <option value="">Choose…</option>
            {groups.map(({ kind, label, names }) => (
              <optgroup key={kind} label={label}>
                {names.map((name) => (
                  <option key={name} value={kind === "capability" ? name : `${kind}:${name}`}>
                    {name}
                  </option>
                ))}
                {kind === "host" && <option value={ANY_HOST}>Any host that you name…</option>}
              </optgroup>
            ))}
          </select>
        </label>
        {chosen === ANY_HOST && (
          <label>
            Host
            <input name="host" required placeholder="mail.example" autoCapitalize="none" />
          </label>
        )}
        {chosen !== "" && !chosen.includes(":") && (
          <label>
            Page, if any
            <input name="page" autoCapitalize="none" />
          </label>
        )}
        <label className="wide">
          Arguments as JSON, if any
          <input name="args" autoCapitalize="none" spellCheck={false} />
        </label>
        <button type="submit" className="button">
          Ask the gate
        </button>
      </Form>
      <div role="status">{question && <Loaded from={answer}>{(now) => <Answer {...now} />}</Loaded>}</div>
    </>
  );
}

function Answer({ answer, declared, unusable }: CouldNow) {
  const differs = answer.verdict !== declared;
  // The gate's own words for these are meant for the model.
  const hindrances = [
    ...(answer.codes.includes("paused") ? ["It is paused, so every call is refused."] : []),
    ...(answer.codes.includes("not_earned")
      ? ["It is flagged, so whatever it does beyond reading asks."]
      : []),
    ...unusable.map(({ tool, why }) => `${tool} cannot be called: ${why}.`),
  ];
  return (
    <Sections
      of={[
        headed("Answer", [differs && !answer.could ? "Not now" : ANSWERS[answer.verdict]]),
        headed("Operation", [answer.op]),
        headed("Why", differs ? hindrances : [answer.why, ...hindrances]),
        headed("Otherwise", differs ? [`By its declaration alone: ${ANSWERS[declared].toLowerCase()}.`] : []),
        headed("Rules", answer.codes),
        headed("Then", answer.conditions),
      ]}
    />
  );
}

/** An answer is never shown for another question or version than its own. */
function useAnswer(agent: string, question: Question | undefined, version: string): Resource<CouldNow> {
  const [held, setHeld] = useState<Resource<CouldNow> & { question?: Question; version?: string }>({});
  useEffect(() => {
    if (question === undefined) return undefined;
    let isWanted = true;
    const ask = async () =>
      post<CouldNow>(`/agents/${agent}/could`, { ...question, args: argumentsIn(question.args) });
    void ask()
      .then(
        (data) => ({ data }),
        (error) => ({ problem: problemOf(error) }),
      )
      .then((resource) => isWanted && setHeld({ ...resource, question, version }));
    return () => {
      isWanted = false;
    };
  }, [agent, question, version]);
  return held.question === question && held.version === version ? held : {};
}

function argumentsIn(text: string | undefined): unknown {
  try {
    return text && parseJson(text);
  } catch {
    throw new MastboundError(
      "bad_input",
      "the arguments are not JSON",
      'Give one object, such as {"to": "ann@acme.example"}.',
    );
  }
}
