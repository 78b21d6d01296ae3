import { type ReactNode, useEffect, useRef, useState } from "react";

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

/** A form that passes `onSend` a function for reading its fields. An empty field reads as undefined. */
export function Form({
  onSend,
  children,
}: {
  onSend: (field: (name: string) => string | undefined, form: HTMLFormElement) => void;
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
