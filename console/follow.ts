import { type RefObject, useEffect } from "react";

/** How many pixels from the end of the page still count as being there. */
const NEAR = 80;

/**
 * Keeps the end of a growing element in view, until the reader scrolls up. A card that waits is shown from its
 * start, so that its buttons are not reached without passing the call. It follows again when `restartOn` changes.
 */
export function useFollow(log: RefObject<HTMLElement | null>, restartOn: string | undefined): void {
  useEffect(() => {
    const element = log.current;
    if (element === null) return undefined;
    const page = document.documentElement;
    let following = true;
    let last = scrollY;
    let shownCard: Element | null = null;
    const onScroll = () => {
      following = page.scrollHeight - scrollY - innerHeight < NEAR || (following && scrollY >= last);
      last = scrollY;
    };
    const growth = new ResizeObserver(() => {
      // The event for a scroll may not have come yet.
      onScroll();
      const card = element.querySelector(".asking .card");
      if (following && card === null) scrollTo(0, page.scrollHeight);
      else if (following && card !== shownCard) card?.scrollIntoView();
      shownCard = card;
      last = scrollY;
    });
    growth.observe(element);
    // What the reader unfolds stays where it is.
    const onClick = ({ target }: MouseEvent) => {
      if (target instanceof Element && target.closest("summary, .address, .tally")) following = false;
    };
    const stop = new AbortController();
    addEventListener("scroll", onScroll, stop);
    element.addEventListener("click", onClick, stop);
    return () => {
      growth.disconnect();
      stop.abort();
    };
  }, [log, restartOn]);
}
