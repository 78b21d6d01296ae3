import { expect, test } from "vitest";
import { addMarks, MOST_NAMED, NO_MARKS, OTHER_SOURCES } from "../../../src/core/gate/marks.js";

const names = (count, from = 0) => Array.from({ length: count }, (_, at) => `page ${from + at}`);
const untrusted = (list) => ({ untrusted: list, private: [] });

test("marks name their first untrusted sources, and one more mark stands for the rest", () => {
  const full = addMarks(NO_MARKS, untrusted(names(MOST_NAMED)));
  expect(full.untrusted).toEqual(names(MOST_NAMED));
  expect(addMarks(full, untrusted(["page 7"]))).toBe(full);
  const over = addMarks(full, untrusted(["page 100"]));
  expect(over.untrusted).toEqual([...names(MOST_NAMED), OTHER_SOURCES]);
  expect(addMarks(over, untrusted(names(500, 200)))).toBe(over);
  expect(addMarks(NO_MARKS, untrusted(names(5000)))).toEqual(over);
});

test("every private source keeps its name, since permits name them", () => {
  const all = { untrusted: names(300), private: names(300) };
  const marks = addMarks(addMarks(NO_MARKS, all), { untrusted: [], private: ["mail.read"] });
  expect(marks.private).toEqual([...names(300), "mail.read"]);
});

test("a longer list that was stored earlier loses no name", () => {
  const stored = untrusted(names(300));
  expect(addMarks(stored, stored)).toBe(stored);
  expect(addMarks(stored, untrusted(["new"])).untrusted).toEqual([...names(300), OTHER_SOURCES]);
});

test("a source that is itself called by that name hides none that follow", () => {
  expect(addMarks(untrusted([OTHER_SOURCES]), untrusted(["web"])).untrusted).toEqual([OTHER_SOURCES, "web"]);
});
