import { relative } from "node:path";
import { pagePath, usualRef } from "../../config/page-names.js";
import type { Ref } from "../../core/gate/grant.js";
import { addMarks, type Marks, NO_MARKS } from "../../core/gate/marks.js";
import { isWithin } from "../../core/gate/protected.js";
import { coversPage } from "../../core/gate/scope.js";
import type { Prepared } from "../../core/ports.js";
import { textOutcome } from "../../core/ports.js";
import { type Drafts, isOpen } from "../../store/drafts.js";
import type { BuiltInContext } from "../ports.js";
import { type Hit, overTexts, type TextIndex } from "../search.js";
import { livePage, pagesRoot } from "./live.js";
import { type Page, pageOf } from "./page.js";
import { type BrokenPage, type Listed, PageIndex } from "./page-index.js";
import { mayRead } from "./visibility.js";

/** What can be asked of the pages of one ref, within scope. */
type View = Pick<PageIndex, "pages" | "broken" | "find">;

/** The four operations that read pages. */
export class PageReader {
  readonly #drafts: Drafts;
  #shelf?: { readonly key: string; readonly pageIndex: PageIndex };

  constructor(drafts: Drafts) {
    this.#drafts = drafts;
  }

  async read({ page: name, ref }: { page: string; ref?: Ref }, context: BuiltInContext): Promise<Prepared> {
    const { page, ...prepared } = await this.#page(name, refFor(ref, context), context);
    return { ...prepared, act: async () => page?.text ?? "" };
  }

  async list(
    { ref, under = "", offset, limit }: { ref?: Ref; under?: string; offset: number; limit: number },
    context: BuiltInContext,
  ): Promise<Prepared> {
    const folder = /^[./]*$/.test(under) && !under.includes("..") ? "/" : pagePath(under);
    const inside = ({ path }: { path: string }) => folder !== undefined && isWithin(folder, path);
    return this.#over(refFor(ref, context), context, (view) => {
      const pages = view.pages().filter(inside);
      const broken = view
        .broken()
        .filter((one) => inside(one) || (one.is_folder && isWithin(one.path, folder ?? "")))
        .map(named);
      return {
        total: pages.length,
        pages: pages.slice(offset, offset + limit).map(shown),
        ...(broken.length > 0 && { broken: broken.slice(0, limit) }),
      };
    });
  }

  async search(
    { query, ref, limit }: { query: string; ref?: Ref; limit: number },
    context: BuiltInContext,
  ): Promise<Prepared> {
    return this.#over(refFor(ref, context), context, (view) => ({
      pages: view.find((index) => index.search(query, limit)).map(shown),
      ...unsearched(view, limit),
    }));
  }

  async similar(
    { page: name, ref: given, limit }: { page: string; ref?: Ref; limit: number },
    context: BuiltInContext,
  ): Promise<Prepared> {
    const ref = refFor(given, context);
    const { page, facts, fault } = await this.#page(name, ref, context);
    const over = await this.#over(ref, context, (view) => {
      const like = view.find((index) => index.like(`${page?.title} ${page?.title} ${page?.body}`, limit + 1));
      return {
        pages: like
          .filter(({ path }) => path !== page?.facts.path)
          .slice(0, limit)
          .map(shown),
        ...unsearched(view, limit),
      };
    });
    const inherited = addMarks(facts.inherited ?? NO_MARKS, over.facts.inherited ?? NO_MARKS);
    return { facts: { ...facts, inherited }, fault, act: over.act };
  }

  async #page(
    name: string,
    ref: Ref,
    { policy, starter }: BuiltInContext,
  ): Promise<Pick<Prepared, "facts" | "fault"> & { page?: Page }> {
    const root = pagesRoot(policy.project);
    const path = pagePath(name);
    const missing = { facts: { ref, missing: true } };
    if (path === undefined) return missing;
    if (ref === "draft") {
      const draft = await this.#drafts.latest(policy.project.file, path);
      if (!isOpen(draft) || !(await mayRead(this.#drafts, draft, starter))) return missing;
      const page = pageOf(path, draft.text);
      return { page, facts: { ref, pages: [page.facts], inherited: draft.marks } };
    }
    const page = livePage(root, path);
    if (page === undefined) return missing;
    const fault = page.broken && `${relative(root, page.file)} cannot be used: ${page.broken}`;
    return { page, facts: { ref, pages: [page.facts] }, fault };
  }

  async #over(
    ref: Ref,
    context: BuiltInContext,
    answer: (view: View) => { pages: readonly { page: string }[] },
  ): Promise<Prepared> {
    const root = pagesRoot(context.policy.project);
    const outcome = (view: View) => {
      const answered = answer(view);
      return textOutcome(
        JSON.stringify(answered, null, 1),
        false,
        answered.pages.map(({ page }) => page),
      );
    };
    if (ref === "live") return { facts: { ref }, act: async () => outcome(await this.#live(root, context)) };
    const { view, marks } = await this.#draftView(context);
    return { facts: { ref, inherited: marks }, act: async () => outcome(view) };
  }

  async #live(root: string, { grants, now }: BuiltInContext): Promise<View> {
    const scopes = grants.map(({ retrieval }) => retrieval);
    const key = JSON.stringify([root, scopes]);
    if (this.#shelf?.key !== key) {
      this.#shelf?.pageIndex.close();
      this.#shelf = { key, pageIndex: new PageIndex(root, scopes) };
    }
    const { pageIndex } = this.#shelf;
    await pageIndex.refresh(now);
    return pageIndex;
  }

  /**
   * Builds a view of the drafts in scope. Even a count or an empty search reveals something, so it returns
   * all their marks.
   */
  async #draftView({ policy, grants, starter }: BuiltInContext): Promise<{ view: View; marks: Marks }> {
    const open = await this.#drafts.open(policy.project.file);
    const readable = await Promise.all(open.map((draft) => mayRead(this.#drafts, draft, starter)));
    const drafts = open
      .filter((_, at) => readable[at])
      .map(({ page, text, marks }) => ({ ...pageOf(page, text), marks }))
      .filter(({ facts }) => grants.every(({ retrieval }) => coversPage(retrieval, facts)));
    const listed = drafts.map(({ facts, title }): Listed => ({ ...facts, title }));
    const find = (ask: (index: TextIndex) => Hit[]) =>
      overTexts(drafts, ask).flatMap(({ id, snippet }) => (listed[id] ? [{ ...listed[id], snippet }] : []));
    return {
      view: { pages: () => listed, broken: () => [], find },
      marks: drafts.map(({ marks }) => marks).reduce(addMarks, NO_MARKS),
    };
  }
}

function refFor(given: Ref | undefined, { grants }: BuiltInContext): Ref {
  return given ?? usualRef(grants[0].retrieval);
}

/** The folders that a search could not look into, so that a miss is not taken for proof. */
function unsearched(view: View, limit: number): object {
  const folders = view.broken().filter(({ is_folder }) => is_folder);
  return folders.length > 0 ? { broken: folders.slice(0, limit).map(named) } : {};
}

function named({ file, problem }: BrokenPage): object {
  return { file, problem };
}

function shown({ path, ...rest }: Listed): { page: string } {
  return { page: path, ...rest };
}
