import { useState } from "react";
import { DiffLines, numbered } from "./page.js";
import { Text } from "./text.js";

const AT_ONCE = 50;

/** A file, and what differs in it. */
interface ListedFile {
  readonly title: string;
  readonly notes?: readonly string[];
  readonly lines?: readonly string[];
}

/** Files with their diffs. A long list comes in parts. */
export function FileList({ of }: { of: readonly ListedFile[] }) {
  const [count, setCount] = useState(AT_ONCE);
  return (
    <>
      {numbered(of.slice(0, count)).map(([at, { title, notes = [], lines = [] }]) => (
        <div key={at}>
          <p>
            <strong>
              <Text>{title}</Text>
            </strong>{" "}
            {notes.length > 0 && <span className="quiet">({notes.join("; ")})</span>}
          </p>
          {lines.length > 0 && <DiffLines lines={lines} />}
        </div>
      ))}
      {of.length > count && (
        <button type="button" className="button" onClick={() => setCount(count * 4)}>
          Show more ({of.length - count} are not shown)
        </button>
      )}
    </>
  );
}
