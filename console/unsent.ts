// Messages that are typed and not yet sent. They are kept in this tab only, until its person signs out.
import { useState } from "react";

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

/** Forgets every unsent message. */
export function forgetUnsent(): void {
  for (const key of Object.keys(sessionStorage)) if (key.startsWith(PREFIX)) sessionStorage.removeItem(key);
}
