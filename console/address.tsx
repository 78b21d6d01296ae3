import { type ComponentProps, type MouseEvent, useSyncExternalStore } from "react";

/** The address that the tab shows. */
export function useAddress(): URL {
  const watch = (changed: () => void) => {
    addEventListener("popstate", changed);
    return () => removeEventListener("popstate", changed);
  };
  return new URL(useSyncExternalStore(watch, () => location.href));
}

/** Shows another page of the console. */
export function goTo(path: string): void {
  history.pushState(null, "", path);
  dispatchEvent(new PopStateEvent("popstate"));
  scrollTo(0, 0);
}

/** A link to a page of the console. */
export function Link({ to, ...rest }: ComponentProps<"a"> & { to: string }) {
  const follow = (event: MouseEvent) => {
    if (event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    goTo(to);
  };
  return <a {...rest} href={to} onClick={follow} />;
}
