// A model's Markdown. It is untrusted: HTML stays text, nothing is fetched, and no link opens without a look.
import { memo, type ReactNode, useState } from "react";
import ReactMarkdown, { type Components } from "react-markdown";
import remarkGfm from "remark-gfm";
import { visibleText } from "../../src/core/fence/invisible.js";
import { Name, Prose, Text } from "./text.js";

/** The longest text that is formatted. */
const LONGEST = 30_000;
/** The most delimiters in it, since matching them takes the parser quadratic time, in which Stop would not answer. */
const MOST_DELIMITERS = 3000;

interface TreeNode {
  value?: string;
  children?: TreeNode[];
}

const Subheading = ({ children }: { children?: ReactNode }) => <p className="subheading">{children}</p>;

const COMPONENTS: Components = {
  a: ({ href = "", children }) => <Address href={href}>{children}</Address>,
  img: ({ src = "", alt = "" }) => (
    <Address href={src}>
      Image, not loaded: <Prose>{alt}</Prose>
    </Address>
  ),
  input: ({ checked }) => (checked ? "☑" : "☐"),
  pre: ({ children }) => <pre className="block">{children}</pre>,
  table: ({ children }) => (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a table that scrolls must be reachable by keyboard
    <div className="table" tabIndex={0}>
      <table>{children}</table>
    </div>
  ),
  h1: Subheading,
  h2: Subheading,
  h3: Subheading,
  h4: Subheading,
  h5: Subheading,
  h6: Subheading,
};

/** Formats a text, or shows it as it is if it is past those limits. */
export default memo(function Markdown({ children }: { children: string }) {
  if (children.length > LONGEST || children.split(/[*_~\]]/).length > MOST_DELIMITERS)
    return <Prose>{children}</Prose>;
  return (
    <div className="markdown">
      <ReactMarkdown
        remarkPlugins={[remarkGfm]}
        rehypePlugins={[() => revealHidden]}
        components={COMPONENTS}
        // `Address` shows every address, and opens only those of the web.
        urlTransform={(url) => url}
      >
        {children}
      </ReactMarkdown>
    </div>
  );
});

/** Escapes hidden characters. It runs after parsing, since an entity such as `&#x202e;` can spell one. */
function revealHidden(node: TreeNode): void {
  if (node.value !== undefined) node.value = visibleText(node.value);
  for (const child of node.children ?? []) revealHidden(child);
}

/** A link's words, followed by its whole address. Opening it takes a second press, beside the name of its host. */
function Address({ href, children }: { href: string; children: ReactNode }) {
  const [looking, setLooking] = useState(false);
  // Footnotes link within the reply.
  if (href.startsWith("#user-content-fn")) return children;
  const url = URL.canParse(href) ? new URL(href) : undefined;
  const words = children === href || `mailto:${children}` === href ? undefined : <>{children} </>;
  if (url === undefined || !/^https?:$/.test(url.protocol))
    return (
      <>
        {words}
        <Name>{href}</Name>
      </>
    );
  return (
    <>
      {words}
      <button
        type="button"
        className="plain address"
        aria-expanded={looking}
        onClick={() => setLooking(!looking)}
      >
        <Text>{url.href}</Text>
      </button>
      {looking && (
        <span className="note warn">
          <span>
            The agent chose this address. Opening it sends all of it to <Name>{url.host}</Name>.
          </span>
          <a href={url.href} target="_blank" rel="noreferrer">
            Open it in a new tab
          </a>
        </span>
      )}
    </>
  );
}
