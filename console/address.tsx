import { type ComponentProps, type MouseEvent, useLayoutEffect, useRef, useSyncExternalStore } from "react";

const CONSENT_REQUEST = "mastbound-consent-request";
const WANTED_PAGE = "mastbound-wanted-page";

/** How long the page that was asked for is remembered: as long as a sign-in may take. */
const WANTED_FOR = 600_000;

/** The address that the tab shows. */
export function useAddress(): URL {
  const watch = (changed: () => void) => {
    addEventListener("popstate", changed);
    return () => removeEventListener("popstate", changed);
  };
  return new URL(useSyncExternalStore(watch, () => location.href));
}

/** Whether this tab holds an app's request to connect. */
export function asksConsent(): boolean {
  return location.pathname === "/connect";
}

/** Keeps an app's request in this tab while the person signs in at a provider, which sends back only the path. */
export function keepConsentRequest(): void {
  if (!asksConsent()) return;
  if (location.search) sessionStorage.setItem(CONSENT_REQUEST, location.search);
  else history.replaceState(null, "", location.pathname + (sessionStorage.getItem(CONSENT_REQUEST) ?? ""));
}

/** Remembers the page that a signed-out person asked for. It is kept for all tabs, since a link opens in a new one. */
export function rememberPage(): void {
  if (location.pathname === "/" || asksConsent()) return;
  const wanted = { path: location.pathname + location.search, until: Date.now() + WANTED_FOR };
  localStorage.setItem(WANTED_PAGE, JSON.stringify(wanted));
}

/** After signing in, goes to the remembered page, unless the link named another. */
export function returnToPage(): void {
  const { path, until = 0 } = JSON.parse(localStorage.getItem(WANTED_PAGE) ?? "{}");
  localStorage.removeItem(WANTED_PAGE);
  if (location.pathname === "/" && Date.now() < until) history.replaceState(null, "", location.origin + path);
}

/** Shows another page of the console. */
export function goTo(path: string): void {
  history.pushState(null, "", path);
  dispatchEvent(new PopStateEvent("popstate"));
  scrollTo(0, 0);
}

/** A link to a page of the console. After Back, it returns to where it stood on the screen, though rows came above it. */
export function Link({ to, ...rest }: ComponentProps<"a"> & { to: string }) {
  const link = useRef<HTMLAnchorElement>(null);
  useLayoutEffect(() => {
    const left: { to: string; top: number } | null = history.state;
    if (left?.to !== to || !link.current?.closest("main")) return;
    history.replaceState(null, "");
    scrollBy(0, link.current.getBoundingClientRect().top - left.top);
    link.current.focus({ preventScroll: true });
  }, [to]);
  const follow = (event: MouseEvent) => {
    if (event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    history.replaceState({ to, top: event.currentTarget.getBoundingClientRect().top }, "");
    goTo(to);
  };
  return <a {...rest} ref={link} href={to} onClick={follow} />;
}
