import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { bounds } from "../../../shared/contract/bounds.ts";
import { Refusal } from "../../../shared/contract/errors.ts";
import { duration, size } from "../../../shared/contract/schema/fields.ts";
import { parseDuration, parseSize } from "../../../shared/contract/units.ts";
import { describeCron, nextCronTime, translateCron } from "../../../shared/rules/schedules/cron.ts";
import { habitWarnings } from "../../../shared/rules/spec/habits.ts";
import { fill, filledLength, firstUnfilled } from "../../../shared/rules/spec/templates.ts";

const SEEDED = { seed: 12, numRuns: 500 };

/** Text made of a parser's own tokens, with a little of anything. */
const soup = (tokens: string[], maxLength = 6) =>
  fc.string({
    unit: fc.oneof(
      { arbitrary: fc.constantFrom(...tokens), weight: 12 },
      { arbitrary: fc.string({ unit: "binary", maxLength: 1 }), weight: 1 },
    ),
    maxLength,
    size: "max",
  });

const NUMBERS = ["0", "1", "90", "1.5", ".", ",", "-", "e", " ", "9".repeat(400), "0.0000001"];
const space = fc.constantFrom("", " ");

describe("a duration", () => {
  it("is the sum of its parts", () => {
    const unit = fc.constantFrom<[string, number]>(
      ["s", 1],
      ["Sec", 1],
      ["m", 60],
      ["minutes", 60],
      ["H", 3_600],
      ["d", 86_400],
      ["w", 604_800],
    );
    const parts = fc.array(fc.tuple(fc.nat(999), space, unit), { minLength: 1, maxLength: 4 });
    const property = fc.property(parts, space, (all, gap) => {
      const typed = all.map(([amount, inner, [name]]) => amount + inner + name).join(gap);
      expect(parseDuration(typed)).toBe(all.reduce((sum, [amount, , [, seconds]]) => sum + amount * seconds, 0));
    });
    fc.assert(property, SEEDED);
  });

  it("is refused, or is in range and means the same when it is read again", () => {
    const property = fc.property(soup([...NUMBERS, "s", "ms", "h", "d", "w"], 4), (typed) => {
      const { data } = duration().safeParse(typed);
      if (data === undefined) return;
      expect(data >= 0 && data <= bounds.durationSeconds).toBe(true);
      expect(duration().parse(data)).toBe(data);
    });
    fc.assert(property, { ...SEEDED, examples: [["0.0000001"], ["0.0000001ms"]] });
  });
});

describe("a size", () => {
  it("counts in powers of 1024, however it is spelt", () => {
    const property = fc.property(
      fc.nat(99_999),
      space,
      fc.nat(3),
      fc.constantFrom("", "B", "iB", "b"),
      (amount, gap, power, end) => {
        expect(parseSize(amount + gap + "KMGT"[power] + end)).toBe(Math.ceil((amount * 1024 ** power) / 1024));
      },
    );
    fc.assert(property, SEEDED);
  });

  it("is refused, or is whole and means the same when it is read again", () => {
    const property = fc.property(soup([...NUMBERS, "k", "M", "G", "t", "i", "B"], 4), (typed) => {
      const { data } = size.safeParse(typed);
      if (data !== undefined) expect([Number.isSafeInteger(data), size.parse(data)]).toEqual([true, data]);
    });
    fc.assert(property, SEEDED);
  });
});

it("a cron expression is refused, or becomes ones that can be described, followed and read again", () => {
  const odd = soup(["*", "?", "0", "1", "7", "31", "60", "-", "/", ",", "L", "W", "#", "mon", "feb", "2030"], 4);
  const usual = fc.constantFrom("*", "*", "1", "2-5", "*/2", "1,7", "6-2");
  const field = fc.oneof({ arbitrary: usual, weight: 4 }, { arbitrary: odd, weight: 1 });
  const day = fc.oneof(field, fc.constantFrom("?", "?", "L", "LW", "15W", "2L", "2#5"));
  const fields = fc.tuple(field, field, day, field, day, fc.constantFrom("", "", "*", "2030"));
  const now = Date.UTC(2027, 0, 1);
  let accepted = 0;
  const property = fc.property(fields, (typed) => {
    let expressions: string[];
    try {
      expressions = translateCron(typed.join(" "));
    } catch (error) {
      expect(error).toBeInstanceOf(Refusal);
      return;
    }
    accepted++;
    for (const expression of expressions) {
      expect(translateCron(expression)).toEqual([expression]);
      expect(describeCron(expression)).not.toBe("");
      expect(nextCronTime(expression, "UTC", now) ?? Infinity).toBeGreaterThan(now);
    }
  });
  fc.assert(property, SEEDED);
  expect(accepted).toBeGreaterThan(30);
});

describe("placeholders", () => {
  const text = soup(
    ["{{", "}}", "{", "}", "param.", "a", "index", "{{param.a}}", "{{seed}}", "{{param.constructor}}", "$&", " "],
    10,
  );

  it("are filled once, with exactly the value", () => {
    const plain = soup(["}", "$&", "a", " "]).filter((typed) => !typed.includes("{"));
    const property = fc.property(fc.array(plain), text, (between, a) => {
      const typed = between.join("{{param.a}}");
      expect(fill(typed, { index: 0, params: { a } })).toBe(between.join(a));
      expect(firstUnfilled(typed, { index: 0, params: { a } })).toBeUndefined();
    });
    fc.assert(property, SEEDED);
  });

  it("are measured as they are filled, and never break the search for near misses", () => {
    const property = fc.property(text, text, fc.nat(), (typed, a, index) => {
      const values = { index, params: { a } };
      expect(filledLength(typed, values)).toBe(fill(typed, values).length);
      habitWarnings({ command: [typed], shell: typed, sweep: { a: [typed, a] } });
    });
    fc.assert(property, SEEDED);
  });
});
