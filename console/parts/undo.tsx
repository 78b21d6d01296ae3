import { useContext, useState } from "react";
import type { UndoAnswer } from "../../src/doors/http/console/undo.js";
import type { Undone, UndoView } from "../../src/sandbox/undo/review/undo.js";
import {
  changeNotes,
  changeTitle,
  leftOutLines,
  undoneLines,
  untouchedText,
} from "../../src/sandbox/undo/review/wording.js";
import { LiveContext, useAction, useResource } from "../live.js";
import { post } from "../server.js";
import { FileList } from "./file-list.js";
import { Confirmed } from "./form.js";
import { Loaded, ProblemNote, Sections } from "./page.js";
import { Text } from "./text.js";

/** Shows what a run changed in the workspace, and offers to undo it. `version` changes when the run does more. */
export function Undo({ run, version }: { run: string; version: number }) {
  const { role } = useContext(LiveContext);
  if (role !== "admin")
    return <p className="quiet">An admin can see what this run changed in the workspace, and undo it.</p>;
  return <Offer run={run} version={version} />;
}

function Offer({ run, version }: { run: string; version: number }) {
  const [chosen, choose] = useState({ run, all: false });
  const [tries, setTries] = useState<{ count: number; undone?: Undone }>({ count: 0 });
  const found = useResource<UndoAnswer>(
    `/undo?run=${chosen.run}&all=${chosen.all}`,
    `${version} ${tries.count}`,
  );
  const { act, problem } = useAction();
  const apply = ({ seal }: UndoView) =>
    act(async () => {
      let undone: Undone | undefined;
      try {
        undone = await post<Undone>("/undo", { ...chosen, seal });
        choose({ run, all: false });
      } finally {
        setTries({ count: tries.count + 1, undone });
      }
    });
  return (
    <Loaded from={found}>
      {({ undo }) => {
        if (undo === undefined) return <p className="quiet">This run has no checkpoint on this machine.</p>;
        const [lastUndo] = undo.undone_by;
        const hasOthers =
          undo.untouched.some(({ why }) => why === "changed_since") ||
          undo.changes.some(({ caution }) => caution === "changed_between");
        return (
          <>
            {tries.undone && (
              <p role="status">
                <Text lines>{undoneLines(tries.undone).join("\n")}</Text>
              </p>
            )}
            <p>
              {undo.changes.length === 0
                ? `${lastUndo ? "This has been undone, and there is nothing more" : "There is nothing"} to put back.`
                : `Undoing ${undo.undoes ? "the undo" : "this run"} would do this:`}
            </p>
            <FileList
              of={undo.changes.map((change) => ({
                title: changeTitle(change),
                notes: changeNotes(change),
                lines: change.lines,
              }))}
            />
            <Sections
              of={[
                { heading: "Stays", lines: undo.untouched.map(untouchedText) },
                { heading: "Left out", lines: leftOutLines(undo) },
              ]}
            />
            <div className="actions">
              {undo.changes.length > 0 && (
                <Confirmed
                  key={undo.seal}
                  label="Undo"
                  question="Put these back? You can take that back too."
                  yes="Yes, put them back"
                  onYes={() => apply(undo)}
                />
              )}
              {(hasOthers || chosen.all) && (
                <button
                  type="button"
                  className="button"
                  onClick={() => choose({ ...chosen, all: !chosen.all })}
                >
                  {chosen.all ? "Keep others' changes" : "Include others' changes"}
                </button>
              )}
              {lastUndo && (
                <button
                  type="button"
                  className="button"
                  onClick={() => choose({ run: lastUndo, all: false })}
                >
                  Take the undo back
                </button>
              )}
            </div>
            <ProblemNote problem={problem} />
          </>
        );
      }}
    </Loaded>
  );
}
