// Unsent messages, and the place in a page. They are kept in this tab only, until its person signs out.
import { useEffect, useState } from "react";

const PREFIX = "mastbound-unsent ";

/** A text that outlives its page. */
export function useUnsent(name: string): [string, (text: string) => void] {
  const key = PREFIX + name;
  const [text, setText] = useState(() => sessionStorage.getItem(key) ?? "");
  const keep = (typed: string) => {
    setText(typed);
    if (typed === "") sessionStorage.removeItem(key);
    else sessionStorage.setItem(key, typed);
  };
  return [text, keep];
}

/** A text that its page has again after Back, and that starts empty at any other visit. */
export function useKeptForBack(name: string): [string, (text: string) => void] {
  const key = PREFIX + name;
  // `Link` leaves a state on the entry of the history that it leads away from.
  const [text, setText] = useState(() => (history.state && sessionStorage.getItem(key)) || "");
  useEffect(() => sessionStorage.setItem(key, text), [key, text]);
  return [text, setText];
}

/** Forgets all that is kept. */
export function forgetUnsent(): void {
  for (const key of Object.keys(sessionStorage)) if (key.startsWith(PREFIX)) sessionStorage.removeItem(key);
}
