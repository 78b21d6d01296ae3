import { z } from "zod";
import { MastboundError } from "../../../core/base/errors.js";
import type { Principal } from "../../../core/gate/state.js";
import type { Service } from "../../../host/service.js";
import {
  acceptDraft,
  type DraftReview,
  type DraftSummary,
  discardDraft,
  draftStatus,
  listDrafts,
  reviewDraft,
} from "../../../tools/pages/review.js";
import { mayRead } from "../../../tools/pages/visibility.js";
import { type Route, route } from "../route.js";
import type { Site } from "../site.js";

/** A draft in a list. */
export type DraftRow = DraftSummary & { readonly status: string };

/** A draft with its diff. */
export type DraftView = DraftReview & DraftRow;

const page = z.string().max(1000);

/** Drafts, for editors to review. */
export function draftRoutes({ service }: Site): Route[] {
  const { ledger } = service;
  const access = { who: "person", role: "editor" } as const;
  return [
    route({
      method: "GET",
      path: "/api/console/drafts",
      summary: "The drafts that this person may review",
      access,
      handle: async ({ actor }): Promise<DraftRow[]> => {
        const rows: DraftRow[] = [];
        for (const draft of await listDrafts(ledger, service.project())) {
          if (await mayReview(service, draft, actor().starter))
            rows.push({ ...draft, status: draftStatus(draft) });
        }
        return rows;
      },
    }),
    route({
      method: "GET",
      path: "/api/console/drafts/diff",
      summary: "How a draft differs from the live page",
      access,
      query: z.object({ page }),
      handle: ({ actor, query }) => reviewFor(service, query.page, actor().starter),
    }),
    route({
      method: "POST",
      path: "/api/console/drafts/review",
      summary: "Accept, publish or discard the version that was shown",
      access,
      body: z.strictObject({
        page,
        version: z.int(),
        live: z.string().max(64).nullable(),
        verdict: z.enum(["accept", "publish", "discard"]),
      }),
      handle: async ({ actor, body }) => {
        const { starter } = actor();
        const review = await reviewFor(service, body.page, starter);
        const verdict = {
          page: review.page,
          version: body.version,
          live: body.live,
          by: starter.name,
          now: Date.now(),
        };
        if (body.verdict === "discard") await discardDraft(ledger, service.project(), verdict);
        else await acceptDraft(ledger, service.project(), verdict, body.verdict === "publish");
      },
    }),
  ];
}

/** Loads a draft for review. One that this person may not review is reported as missing. */
async function reviewFor(service: Service, name: string, person: Principal): Promise<DraftView> {
  const review = await reviewDraft(service.ledger, service.project(), name).catch((error) => {
    if (error instanceof MastboundError && error.code === "not_found") return undefined;
    throw error;
  });
  if (review && (await mayReview(service, review, person))) return { ...review, status: draftStatus(review) };
  throw new MastboundError(
    "not_found",
    "you have no draft of this page",
    "It may have been published or discarded.",
  );
}

/** Whether this person may review the draft, which must still be the version that was shown. */
async function mayReview(
  { ledger, config }: Service,
  { page, version }: DraftSummary,
  person: Principal,
): Promise<boolean> {
  const draft = await ledger.drafts.latest(config, page);
  return draft?.version === version && mayRead(ledger.drafts, draft, person);
}
