import canonicalize from "canonicalize";
import fc from "fast-check";
import { expect, test } from "vitest";
import { parseSource } from "../../src/config/source.js";
import { canonical } from "../../src/core/base/digest.js";
import { jsonText, parseJson } from "../../src/core/base/json-text.js";
import { ExactNumber, isBetween } from "../../src/core/gate/json.js";
import { permitYaml, withPermit } from "../../src/editing/add-permit.js";
import { masked, maskedText, unmasked, unmaskedText } from "../../src/platform/number-mask.js";

const SEEDED = { seed: 15, numRuns: 300 };

test.each([
  "9007199254740993",
  "-18446744073709551615",
  "1000000000000000000000",
  "12345678901234567.89",
  "0.12345678901234567890123",
  "9007199254740993.0",
  "1e400",
  "1E-400",
])("%s is read and written as it stands, wherever it stands", (number) => {
  for (const text of [number, `[${number}]`, `{"__proto__":{"a\\"":[1,"${number}\\\\",${number}]}}`]) {
    expect(jsonText(parseJson(text))).toBe(text);
    expect(canonical(parseJson(text))).toBe(text);
    expect(jsonText(unmasked(JSON.parse(maskedText(text))))).toBe(text);
    expect(unmaskedText(JSON.stringify(masked(parseJson(text))))).toBe(text);
  }
});

test("a double stays one, in whichever way it is printed", () => {
  expect(parseJson("[0.10000000000000001, 9007199254740991, 1.5000000000000000000, 1e308]")).toEqual([
    0.1, 9007199254740991, 1.5, 1e308,
  ]);
});

test("whatever JSON.stringify wrote is written again byte for byte, beside any long number", () => {
  const long = fc.bigInt({ min: -(2n ** 80n), max: 2n ** 80n });
  fc.assert(
    fc.property(fc.jsonValue(), long, (value, number) => {
      const text = `[${JSON.stringify(value)},${number}]`;
      expect(jsonText(parseJson(text))).toBe(text);
      expect(canonical(parseJson(text))).toBe(`[${canonical(value)},${number}]`);
    }),
    SEEDED,
  );
});

test("canonical JSON is RFC 8785's, as another library writes it, and refuses what that refuses", () => {
  const unit = fc.constantFrom("\\", "u", "d", "8", "0", '"', "\ud800", "\udc00", "\ufb33", "é", "\0", "1");
  const text = fc.string({ unit });
  const odd = fc.dictionary(text, fc.oneof(text, fc.double(), fc.constant(undefined), fc.array(text)));
  const written = (write, value) => {
    try {
      return write(value);
    } catch {
      return "refused";
    }
  };
  fc.assert(
    fc.property(fc.oneof(fc.jsonValue(), text, odd), (value) => {
      expect(written(canonical, value)).toBe(written(canonicalize, value));
    }),
    { ...SEEDED, numRuns: 3000 },
  );
});

test("a long number has another digest than its neighbour, its string and an object like it", () => {
  const texts = ["9007199254740993", "9007199254740992", '"9007199254740993"', '{"text":"9007199254740993"}'];
  expect(new Set(texts.map((text) => canonical(parseJson(text)))).size).toBe(4);
});

test("a number that only rounds to a bound is not within it", () => {
  const within = (text) => isBetween(new ExactNumber(text), 0, 50);
  expect(["50.00000000000000000001", "-1e-400", "1e400"].some(within)).toBe(false);
  expect(within("12.00000000000000000001")).toBe(true);
});

test.each([
  ["a.yaml", "name: a\n"],
  ["a.json", '{"name":"a"}'],
])("a permit for a long id is written to %s, and read back, as that number", (file, text) => {
  const permit = { tools: ["a.b"], args: { id: { one_of: [parseJson("1234567890123456789")] } } };
  expect(permitYaml(permit)).toContain("[ 1234567890123456789 ]");
  expect(parseSource(withPermit(text, file, permit), file).data.permits).toEqual([permit]);
});
