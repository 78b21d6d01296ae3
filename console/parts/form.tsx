import { type ReactNode, useEffect, useRef, useState } from "react";
import { useAction } from "../live.js";
import type { Problem } from "../server.js";
import { ProblemNote } from "./page.js";

/** Reads a form's field by name. An empty field reads as undefined. */
export type Fields = (name: string) => string | undefined;

/** How long an approve button must stay visible and unmoved before it can be pressed. */
const SETTLING = 700;

/**
 * A button that grants something. To prevent accidental presses, it is inactive just after it appears, just
 * after the page moves it, and just after the window comes to the front.
 */
export function Yes({
  onPress,
  primary,
  children,
}: {
  onPress: () => void;
  primary?: boolean;
  children: ReactNode;
}) {
  const button = useRef<HTMLButtonElement>(null);
  const isSettled = useRef((): boolean => false);
  const [ready, setReady] = useState(false);
  useEffect(() => {
    let since = performance.now();
    let last = placeOf(button.current);
    const unsettle = () => {
      since = performance.now();
    };
    isSettled.current = () => {
      const now = placeOf(button.current);
      // Scrolling changes the place on the screen alone, and is the person's own doing.
      if (document.hidden || (now.onScreen !== last.onScreen && now.inPage !== last.inPage)) unsettle();
      last = now;
      return performance.now() - since >= SETTLING;
    };
    const watch = setInterval(() => setReady(isSettled.current()), 50);
    const stop = new AbortController();
    addEventListener("focus", unsettle, stop);
    document.addEventListener("visibilitychange", unsettle, stop);
    return () => {
      clearInterval(watch);
      stop.abort();
    };
  }, []);
  return (
    <button
      ref={button}
      type="button"
      className={primary ? "button primary" : "button"}
      aria-disabled={!ready}
      onKeyDown={(event) => event.repeat && event.key !== "Tab" && event.preventDefault()}
      onClick={() => isSettled.current() && onPress()}
    >
      {children}
    </button>
  );
}

/** A button that asks before it acts. With `asksWhy`, it also takes a reason, for the history. */
export function Confirmed(props: {
  label: string;
  question: ReactNode;
  yes: string;
  asksWhy?: boolean;
  onYes: (reason: string) => void;
}) {
  const [asking, setAsking] = useState(false);
  const [reason, setReason] = useState("");
  const confirm = () => {
    setAsking(false);
    setReason("");
    props.onYes(reason);
  };
  return (
    <>
      <button type="button" className="button" aria-expanded={asking} onClick={() => setAsking(!asking)}>
        {props.label}
      </button>
      {asking && (
        <div className="question">
          <p>{props.question}</p>
          {props.asksWhy && (
            <input
              aria-label="Why, for the history"
              placeholder="Why (optional)"
              autoComplete="off"
              value={reason}
              onChange={({ target }) => setReason(target.value)}
            />
          )}
          <Yes primary onPress={confirm}>
            {props.yes}
          </Yes>
        </div>
      )}
    </>
  );
}

/** A form that passes `onSend` a function for reading its fields. */
export function Form({
  onSend,
  children,
}: {
  onSend: (field: Fields, form: HTMLFormElement) => void;
  children: ReactNode;
}) {
  return (
    <form
      className="form"
      onSubmit={(event) => {
        event.preventDefault();
        const fields = new FormData(event.currentTarget);
        onSend((name) => fields.get(name)?.toString().trim() || undefined, event.currentTarget);
      }}
    >
      {children}
    </form>
  );
}

/**
 * A form that makes one change, and is cleared when that succeeds. If the server refuses a field, the error
 * names it by its label, and it gets the focus.
 */
export function ActionForm(props: {
  submit: string;
  onSend: (field: Fields) => Promise<unknown>;
  children: ReactNode;
}) {
  const { act, busy, problem } = useAction();
  const [form, setForm] = useState<HTMLFormElement>();
  const send = (field: Fields, sent: HTMLFormElement) => {
    setForm(sent);
    act(() => props.onSend(field).then(() => sent.reset()));
  };
  return (
    <>
      <Form onSend={send}>
        {props.children}
        <button type="submit" className="button" aria-disabled={busy}>
          {props.submit}
        </button>
      </Form>
      <FormProblem form={form} problem={problem} />
    </>
  );
}

/** Shows a form's error. If it is about one field, that is named by its label, marked and focused. */
export function FormProblem({ form, problem }: { form?: HTMLFormElement | null; problem?: Problem }) {
  const found = problem?.field && form?.elements.namedItem(problem.field.name);
  const input = found instanceof HTMLInputElement || found instanceof HTMLTextAreaElement ? found : undefined;
  useEffect(() => {
    input?.setAttribute("aria-invalid", "true");
    input?.focus();
    return () => input?.removeAttribute("aria-invalid");
  }, [input]);
  const label = input?.labels?.[0]?.firstChild?.textContent;
  if (!label || !problem?.field) return <ProblemNote problem={problem} />;
  return <ProblemNote problem={{ ...problem, message: `“${label}” ${problem.field.cause}` }} />;
}

/** A choice among a few words. */
export function Choice({ label, name, of }: { label: string; name: string; of: readonly string[] }) {
  return (
    <label>
      {label}
      <select name={name} required>
        {of.map((word) => (
          <option key={word}>{word}</option>
        ))}
      </select>
    </label>
  );
}

function placeOf(element: HTMLElement | null): { onScreen: string; inPage: string } {
  const { x = 0, y = 0 } = element?.getBoundingClientRect() ?? {};
  const text = (...numbers: number[]) => numbers.map(Math.round).join();
  return { onScreen: text(x, y), inPage: text(x + scrollX, y + scrollY, document.body.scrollHeight) };
}
