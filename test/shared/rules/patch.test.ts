import fc from "fast-check";
import { expect, it } from "vitest";
import { patchBetween, patched } from "../../../shared/rules/patch.ts";

it("turns any map into any other, with a patch that is never much larger than a changed field", () => {
  const key = fc.constantFrom("a", "b", "constructor", "x.y");
  const { map } = fc.letrec<any>((tie) => ({
    map: fc.dictionary(key, fc.oneof({ maxDepth: 3 }, fc.constantFrom(null, 0, "", "text", [], [1]), tie("map"))),
  }));
  const json = (value) => JSON.parse(JSON.stringify(value));
  const property = fc.property(map.map(json), map.map(json), (from, to) => {
    const patch = json(patchBetween(from, to) ?? {});
    expect(JSON.stringify(patch).length).toBeLessThanOrEqual(JSON.stringify(to).length + 50);
    expect(patchBetween(patched(from, patch), to)).toBeUndefined();
    expect(new Map(Object.entries(patched(from, patch)))).toEqual(new Map(Object.entries(to)));
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
