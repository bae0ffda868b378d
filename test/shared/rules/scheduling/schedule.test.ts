import fc from "fast-check";
import { expect, it } from "vitest";
import { withPriority } from "../../../../shared/rules/scheduling/queue-entry.ts";
import { schedule } from "../../../../shared/rules/scheduling/schedule.ts";
import { earliest, givesWay, lacking, referenceSchedule } from "../../../simulation/reference.ts";

const NOW = 1_000;
const KINDS = { any: [0, 1, 2, 3, 4], large: [3, 4], small: [0, 1, 2], pinned: [1] };
const between = (min, max) => fc.integer({ min, max });

const run = fc.record({
  group: fc.constantFrom("group#a", "group#b"),
  slots: fc.constantFrom(1, 1, 1, 2),
  licences: fc.constantFrom(0, 0, 0, 1, 2),
  jobs: fc.array(fc.tuple(fc.constantFrom("any", "any", "any", "large", "small", "pinned"), between(1, 2)), {
    maxLength: 2,
  }),
  priority: between(0, 2),
  duration: between(1, 20),
  preemptible: fc.constantFrom(false, false, true),
});

function waiterOf(
  { group, slots = 1, licences = 0, jobs = [], priority = 0, duration = 10, preemptible = false }: any,
  id,
) {
  const wishes = jobs.map(([kind, gpus]) => Array(gpus).fill(KINDS[kind]));
  const gpus = wishes.flat().length;
  const units = {
    [group]: slots,
    ...(licences && { "limit#licence": licences }),
    ...(gpus && group === "group#a" && { "limit#cap": gpus }),
  };
  const order = withPriority(`#${100 + id}`, priority);
  return {
    id: String(id),
    ticket: 1,
    order,
    group,
    units,
    duration,
    grace: 0,
    preemptible,
    wishesIn: gpus ? () => wishes : undefined,
  };
}

/** A machine on which each of `earlier` was started, a while ago, if it fitted. */
function snapshotOf([a, b, licence, cap], earlier, queued): any {
  const capacities = new Map(
    Object.entries({ "group#a": a, "group#b": b, "limit#licence": licence, "limit#cap": cap }),
  );
  const snapshot = { now: NOW, capacities, caps: new Set(["limit#cap"]), cards: KINDS.any, occupants: [] as any[] };
  for (const [id, each] of earlier.entries()) {
    const alone = { ...snapshot, occupants: snapshot.occupants.map(({ yields, ...rest }) => rest) };
    const [decision] = schedule({ ...alone, now: NOW - 8 + id, waiters: [waiterOf(each, id)] }).decisions;
    if (decision.kind === "start") snapshot.occupants.push(decision.occupant);
  }
  return { ...snapshot, waiters: queued.map((each, index) => waiterOf(each, 10 + index)) };
}

const sizes = fc.tuple(between(1, 6), between(1, 6), between(0, 3), between(2, 5));
const runs = (maxLength) => fc.array(run, { minLength: 1, maxLength, size: "max" });

it("starts and reserves exactly as the slow reference does", () => {
  const seen = { gaps: 0, reservations: 0 };
  const property = fc.property(sizes, runs(6), runs(8), (capacities, earlier, queued) => {
    const snapshot = snapshotOf(
      capacities,
      earlier.map((each) => ({ ...each, preemptible: false })),
      queued,
    );
    const actual = schedule(snapshot).decisions.map((decision: any) => ({
      id: decision.waiter.id,
      cards: decision.occupant && (decision.occupant.cards?.flat().sort() ?? []),
      reservedAt: decision.reservation?.at,
    }));
    expect(actual).toEqual(referenceSchedule(snapshot));
    const reserved = actual.findIndex(({ reservedAt }) => reservedAt);
    if (reserved >= 0) seen.reservations++;
    if (reserved >= 0 && actual.slice(reserved).some(({ cards }) => cards?.length)) seen.gaps++;
  });
  fc.assert(property, { seed: 1, numRuns: 1_500 });
  expect(Math.min(seen.gaps, seen.reservations)).toBeGreaterThan(100);
});

it("keeps a startsBy in whatever order the running jobs end, also those that filled a gap", () => {
  let promises = 0;
  const fates = fc.array(fc.record({ hasPassed: fc.boolean(), endsAs: fc.nat() }), { minLength: 6, maxLength: 6 });
  const property = fc.property(sizes, runs(6), runs(6), fates, (capacities, earlier, queued, fate) => {
    const plain = (each) => ({ ...each, preemptible: false, priority: 0 });
    const snapshot = snapshotOf(capacities, earlier.map(plain), queued.map(plain));
    const [first] = snapshot.waiters;
    for (const each of snapshot.occupants) if (fate[each.id].hasPassed) each.passed = [first.id];
    const { startsBy }: any = schedule(snapshot).decisions[0];
    if (startsBy === undefined) return;
    promises++;
    for (const ended of snapshot.occupants.toSorted((a, b) => fate[a.id].endsAs - fate[b.id].endsAs)) {
      snapshot.occupants = snapshot.occupants.filter((each) => each !== ended);
      const decisions: any[] = schedule(snapshot).decisions;
      if (decisions[0].kind === "start") return;
      snapshot.occupants.push(...decisions.flatMap(({ occupant }) => occupant ?? []));
      snapshot.waiters = decisions.flatMap(({ kind, waiter }) => (kind === "wait" ? [waiter] : []));
      expect(earliest(snapshot, snapshot.occupants, first)).toBeLessThanOrEqual(startsBy);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 1_500 });
  expect(promises).toBeGreaterThan(100);
});

it("stops only runs that give way, none needlessly, and starts the waiter once they have gone", () => {
  let preemptions = 0;
  const property = fc.property(sizes, runs(7), runs(4), (capacities, earlier, queued) => {
    const snapshot = snapshotOf(
      capacities,
      earlier.map((each, id) => ({ ...each, preemptible: id % 3 > 0 })),
      queued,
    );
    const decisions: any[] = schedule(snapshot).decisions;
    const [first] = decisions;
    const without = (gone) => snapshot.occupants.filter((each) => !gone.includes(each));
    const fitsWithout = (gone) => lacking(snapshot, without(gone), first.waiter).length === 0;
    const couldPreempt =
      !fitsWithout([]) && fitsWithout(snapshot.occupants.filter((each) => givesWay(each, first.waiter)));
    expect(first.kind === "preempt").toBe(couldPreempt);
    for (const victim of first.victims ?? [])
      expect(fitsWithout(first.victims.filter((other) => other !== victim))).toBe(false);

    const preempting = decisions.filter(({ victims }) => victims?.length);
    for (const { victims, waiter } of preempting)
      for (const victim of victims) expect(givesWay(victim, waiter)).toBeTruthy();
    const occupants = [
      ...without(preempting.flatMap(({ victims }) => victims)),
      ...decisions.flatMap(({ occupant }) => occupant ?? []),
    ];
    const waiters = decisions.flatMap(({ kind, waiter }) => (kind === "preempt" ? [waiter] : []));
    const later = schedule({ ...snapshot, occupants, waiters }).decisions;
    expect(later.map(({ kind }) => kind)).toEqual(waiters.map(() => "start"));
    preemptions += preempting.length;
  });
  fc.assert(property, { seed: 1, numRuns: 1_500 });
  expect(preemptions).toBeGreaterThan(100);
});

it.each([
  [
    "the fewest",
    [
      [0, 1],
      [0, 1],
      [1, 2],
    ],
    3,
    ["2"],
  ],
  [
    "then the lowest",
    [
      [1, 2],
      [0, 2],
      [1, 1],
    ],
    2,
    ["1"],
  ],
  [
    "then the youngest",
    [
      [0, 2],
      [0, 2],
      [1, 1],
    ],
    2,
    ["1"],
  ],
])("preempts %s", (_, running, wanted, victims) => {
  const earlier = running.map(([priority, gpus]) => ({
    group: "group#b",
    priority,
    jobs: [["any", gpus]],
    preemptible: true,
  }));
  const snapshot = snapshotOf([9, 9, 0, 0], earlier, [{ group: "group#b", priority: 2, jobs: [["any", wanted]] }]);
  expect(schedule(snapshot).decisions).toMatchObject([{ victims: victims.map((id) => ({ id })) }]);
});

it("keeps no card idle for a run that its own group holds back", () => {
  const queued = [
    { group: "group#a", jobs: [["any", 5]] },
    { group: "group#b", jobs: [["any", 1]], duration: 90 },
  ];
  const snapshot = snapshotOf([1, 1, 0, 5], [{ group: "group#a", duration: 50 }], queued);
  expect(schedule(snapshot).decisions).toMatchObject([{ kind: "wait", startsBy: undefined }, { kind: "start" }]);
});

it("looks at each of many leaving victims only a few times for each waiter", () => {
  const RUNS = 100;
  let looks = 0;
  const queued = Array(RUNS).fill({ group: "group#b", priority: 2 });
  const snapshot = snapshotOf([0, RUNS, 0, 0], [], queued);
  for (let slot = 0; slot < RUNS; slot++) {
    const yields = { order: withPriority(`#${slot}`, 0), grace: 5, leavesBy: NOW + 5 };
    snapshot.occupants.push({
      id: `v${slot}`,
      ticket: 1,
      group: "group#b",
      slots: [slot],
      grantedAt: 0,
      endsBy: 9e9,
      yields,
      get units() {
        looks++;
        return { "group#b": 1 };
      },
    });
  }
  expect(schedule(snapshot).decisions.map(({ victims }: any) => victims.length)).toEqual(Array(RUNS).fill(1));
  expect(looks).toBeLessThan(20 * RUNS ** 2);
});
