import type { Check, Scene } from "../../checks/check.ts";
import { endings } from "./endings.ts";
import { leases } from "./leases.ts";
import { localFamilies } from "./local.ts";
import { meetings } from "./meetings.ts";
import { once } from "./once.ts";
import type { Stage } from "./stage.ts";
import { starts } from "./starts.ts";
import { stops } from "./stops.ts";
import { usage } from "./usage.ts";

export function familiesFor(stage: Stage): ((scene: Scene) => Check)[] {
  return [
    () => stage.placements.watch(stage.site),
    ...[starts, once, leases, meetings, endings, stops, usage].map((family) => () => family(stage)),
    ...localFamilies(stage),
  ];
}
