import { OVERLAPS, type ScheduleInput } from "../../shared/contract/schema/schedule.ts";
import type { TaskEdit } from "../../shared/contract/schema/task.ts";
import { MINUTE } from "../../shared/contract/units.ts";
import type { Api } from "./api.ts";
import type { Asked } from "./asked.ts";
import type { Lambdas } from "./lambdas.ts";
import { type Specs, WATCHED } from "./specs.ts";
import type { World } from "./world.ts";

const MOST_TASKS = 4;

/** People who keep schedules: `often` has a timer or a custom event, `chain` follows runs and `fresh` follows tasks. */
export class ScheduleUsers {
  readonly names: string[] = [];
  readonly habits: (() => unknown)[] = [];
  private versions = 0;
  private tasks = 0;

  constructor(
    private readonly world: World,
    private readonly api: Api,
    private readonly lambdas: Lambdas,
    private readonly asked: Asked,
    private readonly specs: Specs,
  ) {}

  async setUp(): Promise<void> {
    const { chance } = this.world;
    const odds = { often: 0.35, chain: 0.15, fresh: 0.1 };
    for (const [name, probability] of Object.entries(odds)) if (chance.happens(probability)) this.names.push(name);
    if (this.names.length === 0) return;
    await this.api.insist("POST", "/tasks", { ...this.specs.task(), name: "work" }, "task");
    for (const name of this.names) await this.define(name, "insist");
    if (this.names.includes("often")) this.habits.push(this.fire, this.fire);
    if (this.names.includes("fresh")) this.habits.push(this.saveOrTag, this.saveOrTag);
    if (chance.happens(0.5)) this.habits.push(this.edit, this.edit);
  }

  private define(schedule: string, how: "insist" | "request"): Promise<unknown> {
    const { chance } = this.world;
    const definition: ScheduleInput = {
      ...this.timingOf(schedule),
      ...chance.pick<ScheduleInput>([{ resolver: "choose" }, { resolver: "choose" }, { task: "work" }]),
      overlap: chance.pick(OVERLAPS),
      env: { VERSION: String(++this.versions), ...(this.api.caller && { OWNER: this.api.caller }) },
    };
    const request = this.asked.aboutSchedule({ schedule, action: "define", definition });
    return this.api.follow(request, this.api[how]("PUT", `/schedules/${schedule}`, definition));
  }

  private timingOf(schedule: string): ScheduleInput {
    const { chance } = this.world;
    const tags = [WATCHED];
    if (schedule === "fresh") return { on: { event: chance.pick(["task.saved", "task.tagged"]), tags } };
    if (schedule === "often")
      return chance.happens(0.25) ? { on: "data.ready" } : { cron: chance.pick(["* * * * *", "*/2 * * * *"]) };
    const event = chance.pick(["run.ended", "run.ended", "run.succeeded", "run.failed"]);
    // With the tag on its own runs, it feeds itself.
    return chance.happens(0.15) ? { on: { event, tags }, tags } : { on: { event, tags } };
  }

  private readonly edit = (): unknown => {
    const { chance } = this.world;
    const schedule = chance.pick(this.names);
    const action = chance.pick(["define", "define", "pause", "resume", "resume", "remove"] as const);
    if (action === "define") return this.define(schedule, "request");
    const path = `/schedules/${schedule}`;
    const request = this.asked.aboutSchedule({ schedule, action });
    const answer =
      action === "remove" ? this.api.request("DELETE", path) : this.api.request("POST", `${path}/${action}`);
    return this.api.follow(request, answer);
  };

  /** There are only a few times and events, so most are delivered more than once and in more than one way. */
  private readonly fire = (): unknown => {
    const { api } = this;
    const { chance } = this.world;
    if (this.asked.definitionsOf("often").at(-1)?.definition.on)
      return api.request("POST", "/events", { type: "data.ready", id: `e${chance.between(0, 5)}` });
    const timeOf = (minutesAgo: number) => new Date(this.world.clock.start - minutesAgo * MINUTE).toISOString();
    const time = timeOf(chance.between(0, 5));
    if (chance.happens(0.15)) return api.request("POST", "/schedules/often/fire", { at: time });
    if (chance.happens(0.05)) return api.request("POST", "/schedules/often/backfill", { from: time, to: timeOf(0) });
    return this.lambdas.deliver("resolver", { schedule: "often", scheduledTime: time });
  };

  private readonly saveOrTag = (): unknown => {
    const { chance } = this.world;
    const tags = [chance.pick([WATCHED, WATCHED, "other"])];
    if (this.tasks === 0 || (this.tasks < MOST_TASKS && chance.happens(0.5))) {
      const name = `model-${++this.tasks}`;
      return this.api.insist("POST", "/tasks", { name, command: ["work"], tags }, name);
    }
    const edit: TaskEdit = chance.happens(0.6) ? { addTags: tags } : { removeTags: tags };
    return this.api.request("PATCH", `/tasks/model-${chance.between(1, this.tasks)}`, edit);
  };
}
