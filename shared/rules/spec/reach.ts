import type { Spec } from "../../contract/schema/spec.ts";
import { workersOf } from "./effective.ts";
import type { Inherited } from "./launch.ts";

// Whom an edit of variables really reaches.

/** By the position of the name. Undefined is not set, and null hides what is inherited. */
type Values = (string | { secret: string } | null | undefined)[];

/** What a run in one kind of slot inherits under the edited names. */
export interface SlotEffect {
  before: Values;
  after: Values;
  /** Whether a layer above the edited one has the name. */
  isHidden: boolean[];
}

export type Reach = "reached" | "bySlot" | "hidden" | "same" | "ownValue";

export function own<T>(map: Record<string, T> | undefined, name: string): T | undefined {
  return map && Object.hasOwn(map, name) ? map[name] : undefined;
}

/** The distinct effects of an edit of one layer over a group's slots. */
export function slotEffects(
  names: string[],
  layer: "all" | "group" | "slot",
  [before, after]: [Inherited, Inherited],
  size: number,
): SlotEffect[] {
  const layersIn = ({ slots, group, all, defaults }: Inherited, slot: number) => [slots[slot], group, all, defaults];
  const first = (layers: Inherited["defaults"][], name: string) =>
    layers.map((variables) => own(variables, name)).find((value) => value !== undefined);
  const slots = Array.from({ length: size }, (_, slot) => slot);
  const isSpecial = (slot: number): boolean => Boolean(before.slots[slot] ?? after.slots[slot]);
  const effects = [...slots.filter(isSpecial), ...slots.filter((slot) => !isSpecial(slot)).slice(0, 1)].map((slot) => {
    const above = layersIn(after, slot).slice(0, ["slot", "group", "all"].indexOf(layer));
    return {
      before: names.map((name) => first(layersIn(before, slot), name)),
      after: names.map((name) => first(layersIn(after, slot), name)),
      isHidden: names.map((name) => first(above, name) !== undefined),
    };
  });
  return [...new Map(effects.map((effect) => [JSON.stringify(effect), effect])).values()];
}

/** What each of a run's parties, or its one job, sets itself under these names. */
export function ownValues(given: Spec, names: string[]): Values[] {
  return workersOf(given, {})
    .filter(({ rank }) => rank === 0)
    .map(({ spec }) =>
      names.map((name) => {
        const secret = own(spec.secrets, name);
        return secret === undefined ? own(spec.env, name) : { secret };
      }),
    );
}

/** The counts that a run belongs to. With several names or parties it can be reached, and also keep a value. */
export function reachOf(jobs: Values[], effects: SlotEffect[], override: boolean): Reach[] {
  const some = (test: (own: Values[number], at: number) => boolean): boolean => jobs.some((job) => job.some(test));
  const changing = effects.filter(({ before, after }) =>
    some((value, at) =>
      value === undefined ? before[at] !== after[at] : override && (value ?? undefined) !== after[at],
    ),
  );
  const found: Reach[] = [];
  if (changing.length > 0) found.push(changing.length === effects.length ? "reached" : "bySlot");
  if (some((value, at) => (override || value === undefined) && effects.every(({ isHidden }) => isHidden[at])))
    found.push("hidden");
  if (some((value) => value !== undefined)) found.push("ownValue");
  return found.length > 0 ? found : ["same"];
}
