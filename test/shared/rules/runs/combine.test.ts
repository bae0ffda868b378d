import { expect, it } from "vitest";
import { combineStatuses, type PartyStatus } from "../../../../shared/rules/runs/combine.ts";

const STATUSES: PartyStatus[] = ["starting", "running", "succeeded", "skipped", "failed", "timed-out", "cancelled"];
const KINDS = STATUSES.flatMap((status) => [false, true].map((optional) => ({ status, optional })));
type Parties = typeof KINDS;

function* combinations(size: number): Generator<Parties> {
  if (size === 0) return yield [];
  for (const rest of combinations(size - 1)) for (const kind of KINDS) yield [...rest, kind];
}

/** The rule written another way: as a fold over pairs. */
function expected(parties: Parties): PartyStatus {
  const done = (status: PartyStatus) => status === "succeeded" || status === "skipped";
  const badness = (status: PartyStatus) => ["cancelled", "timed-out", "failed"].indexOf(status);
  const othersDone = parties.every(({ optional, status }) => optional || done(status));
  return parties
    .filter(({ optional }) => !(optional && othersDone))
    .map(({ status }) => status)
    .reduce((a, b) => {
      if (a === b) return a;
      if (badness(a) !== badness(b)) return badness(a) > badness(b) ? a : b;
      return done(a) && done(b) ? "succeeded" : "running";
    });
}

it("combines every combination of up to four parties", () => {
  const all = [1, 2, 3, 4]
    .flatMap((size) => [...combinations(size)])
    .filter((parties) => parties.some((p) => !p.optional));
  expect(all).toHaveLength(14 + 14 ** 2 + 14 ** 3 + 14 ** 4 - (7 + 7 ** 2 + 7 ** 3 + 7 ** 4));
  expect(all.filter((parties) => combineStatuses(parties) !== expected(parties))).toEqual([]);
});

it.each([
  ["cancelled timed-out failed", "failed"],
  ["cancelled timed-out running", "timed-out"],
  ["succeeded starting", "running"],
  ["succeeded skipped", "succeeded"],
  ["succeeded failed?", "succeeded"],
  ["running failed?", "failed"],
  ["skipped running?", "skipped"],
])("combines %s as %s", (words, status) => {
  const parties = words
    .split(" ")
    .map((word) => ({ status: word.replace("?", "") as PartyStatus, optional: word.endsWith("?") }));
  expect(combineStatuses(parties)).toBe(status);
});
