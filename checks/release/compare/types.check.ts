import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, it } from "vitest";
import { type Claim, exportedNames, functionClaims, typeBreaks } from "./types.ts";

type Case = [name: string, rule: Claim["rule"] | "Method", released: string, today: string | null, broken?: string];

const CASES: Case[] = [
  ["GainsOptionalInput", "Input", "{ a?: 1 }", "{ a?: 1 | 2; b?: 1 }"],
  ["GainsOutput", "Output", "{ a: { b: 1 }[] }", "{ a: { b: 1; c: 1 }[]; d: 1 }"],
  ["GainsArgument", "Method", "{ m(a: 1): Promise<{ a: 1 }> }", "{ m(a: 1, b?: 1): Promise<{ a: 1; b: 1 }> }"],
  ["IsRemoved", "Output", "1", null, "has no exported member"],
  ["RequiresMore", "Input", "{ a: 1 }", "{ a: 1; b: 1 }", "no longer takes"],
  [
    "LosesOptionalInput",
    "Input",
    "{ a?: Record<string, { b?: 1; c: 1 }> }",
    "{ a?: Record<string, { c: 1 }> }",
    ".a.*.b",
  ],
  ["LosesOptionalOutput", "Output", "{ a: { b?: 1; c: 1 }[] | null }", "{ a: { c: 1 }[] | null }", ".a.b is gone"],
  ["GainsStatus", "Output", '{ status: "a" }', '{ status: "a" | "b" }', "may now be"],
  ["NarrowsArgument", "Method", "{ m(a: 1 | 2): void }", "{ m(a: 1): void }", "no longer takes"],
  [
    "YieldsLess",
    "Method",
    "{ m(): AsyncGenerator<{ a: 1; b?: 1 }> }",
    "{ m(): AsyncGenerator<{ a: 1 }> }",
    ".b is gone",
  ],
];

const folder = mkdtempSync(join(tmpdir(), "slotwise-types-"));
afterAll(() => rmSync(folder, { recursive: true, force: true }));

let breaks: string[];
beforeAll(async () => {
  const declare = (name: string, type: string | null) => (type ? `export type ${name} = ${type};\n` : "");
  writeFileSync(join(folder, "released.d.ts"), CASES.map(([name, , type]) => declare(name, type)).join(""));
  writeFileSync(join(folder, "today.d.ts"), CASES.map(([name, , , type]) => declare(name, type)).join(""));
  const claims = CASES.flatMap(([name, rule]): Claim[] =>
    rule === "Method"
      ? functionClaims(name, (module) => `${module}.${name}["m"]`)
      : [{ name, rule, of: (module) => `${module}.${name}` }],
  );
  breaks = await typeBreaks(folder, { released: "./released.js", today: "./today.js" }, claims);
});

it.each(CASES)("judges a type that %s", (...[name, , , , broken]) => {
  const own = breaks.filter((line) => line.startsWith(name)).join("\n");
  if (broken) expect(own).toContain(broken);
  else expect(own).toBe("");
});

it("finds every name that a declaration file exports", () => {
  writeFileSync(join(folder, "more.d.ts"), "export interface E {}");
  const index = 'export { type A, x as B, } from "./a.ts";\nexport declare class C {}\nexport type * from "./more.ts";';
  writeFileSync(join(folder, "index.d.ts"), index);
  expect(exportedNames(join(folder, "index.d.ts")).sort()).toEqual(["A", "B", "C", "E"]);
});
