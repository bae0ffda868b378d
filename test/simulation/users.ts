import { OVERLAPS } from "../../shared/contract/schema/schedule.ts";
import { MINUTE, SECOND } from "../../shared/contract/units.ts";
import { START } from "./clock.ts";
import type { SimulatedExecutions } from "./executions.ts";
import type { Lambdas } from "./lambdas.ts";
import type { Records } from "./records.ts";
import { GROUPS, LARGEST, LIMITS, Specs } from "./specs.ts";
import type { World } from "./world.ts";

const MOST_SUBMISSIONS = 5;

/** People and timers: everything that asks something of the scheduler, through its API, its console or a firing. */
export class Users {
  /** The ids that were returned. */
  readonly accepted = new Set<string>();
  /** The overlap policy of each schedule. */
  readonly schedules = new Map<string, string>();
  /** How many requests may have changed runs. */
  changes = 0;
  /** The kinds of change that have been asked for. */
  readonly asked = new Set<string>();
  /** The ids whose cancel was reported done. */
  readonly cancelled = new Set<string>();
  private readonly specs: Specs;
  private readonly habits: (() => unknown)[];
  private submissions = 0;

  constructor(
    private readonly world: World,
    private readonly lambdas: Lambdas,
    private readonly executions: SimulatedExecutions,
    private readonly records: Records,
  ) {
    const { chance } = world;
    this.specs = new Specs(chance);
    const habits = [
      () => this.change("cancel"),
      () => this.change(chance.pick(["hold", "release"])),
      () => this.change("rerun"),
      () => this.change("rerun", { force: true }),
      () => this.change("clean"),
      () => this.edit(),
      () => this.resize(),
      () => this.request("POST", `/groups/${chance.pick(GROUPS)}/${chance.pick(["pause", "resume", "resume"])}`),
      () => this.startFromConsole(),
    ];
    this.habits = [() => this.submit(), ...habits.filter(() => chance.happens(0.5))];
  }

  async setUp(): Promise<void> {
    const { chance } = this.world;
    await this.insist("PUT", "/groups/default", { parallel: chance.between(1, 2) });
    await this.insist("PUT", "/groups/big", { parallel: chance.between(3, LARGEST) });
    for (const limit of LIMITS) await this.insist("PUT", `/limits/${limit}`, { size: chance.between(2, 3) });
    if (chance.happens(0.35)) await this.setUpSchedule();
    // One seed in a hundred has a sweep of more than a page, which costs as much as many other seeds.
    if (chance.happens(0.01)) void this.submit({ ...this.specs.sweep(chance.between(51, 70)), group: "big" });
    for (let first = chance.between(1, 3); first > 0; first--) void this.submit();
  }

  act(): void {
    this.world.chance.pick(this.habits)();
  }

  /** Undoes whatever keeps runs from starting for good. */
  async openUp(): Promise<void> {
    for (const group of GROUPS) await this.insist("PUT", `/groups/${group}`, { parallel: LARGEST, paused: false });
    for (const limit of LIMITS) await this.insist("PUT", `/limits/${limit}`, { size: LARGEST });
  }

  releaseHeld(): void {
    const ids = this.records.runs().flatMap((run) => (run.held ? [run.id] : []));
    if (ids.length === 0) return;
    this.changes++;
    void this.request("POST", "/changes", { action: "release", ids });
  }

  private async setUpSchedule(): Promise<void> {
    const { chance } = this.world;
    const overlap = chance.pick(OVERLAPS);
    const { hold, ...spec } = chance.happens(0.2) ? this.specs.sweep(2) : this.specs.run();
    await this.insist("POST", "/tasks", { name: "work", ...spec }, "task");
    const source = chance.happens(0.7) ? { resolver: "choose" } : { task: "work" };
    const timing = chance.happens(0.25) ? { on: "data.ready" } : { cron: "* * * * *" };
    await this.insist("PUT", "/schedules/often", { ...timing, ...source, overlap });
    this.schedules.set("often", overlap);
    const fire = () => ("on" in timing ? this.raiseEvent() : this.fire());
    this.habits.push(fire, fire);
  }

  /** There are only a few times, so most are delivered more than once and in more than one way. */
  private fire(): unknown {
    const { chance } = this.world;
    const timeOf = (minutesAgo: number) => new Date(START - minutesAgo * MINUTE).toISOString();
    const time = timeOf(chance.between(0, 5));
    if (chance.happens(0.15)) return this.request("POST", "/schedules/often/fire", { at: time });
    if (chance.happens(0.05)) return this.request("POST", "/schedules/often/backfill", { from: time, to: timeOf(0) });
    return this.lambdas.deliver("resolver", { schedule: "often", scheduledTime: time });
  }

  private raiseEvent(): unknown {
    return this.request("POST", "/events", { type: "data.ready", id: `e${this.world.chance.between(0, 5)}` });
  }

  private async submit(spec?: object): Promise<void> {
    if (this.submissions >= MOST_SUBMISSIONS) return;
    const key = `submission-${++this.submissions}`;
    const body = { ...(spec ?? this.specs.submission([...this.records.entries.keys()])), name: key };
    const send = async () => {
      const { id } = await this.insist("POST", "/runs", body, key);
      if (id) this.accepted.add(id);
    };
    await Promise.all([send(), this.world.chance.happens(0.1) && send()]);
  }

  private startFromConsole(): void {
    if (this.submissions >= MOST_SUBMISSIONS) return;
    const name = `console-${++this.submissions}`;
    const [schedule] = this.world.chance.happens(0.4) ? this.schedules.keys() : [];
    const input = schedule ? { schedule } : { ...this.specs.submission([...this.records.entries.keys()]), name };
    this.executions.startExecution({ name, input: JSON.stringify(input) });
  }

  private target(): string | undefined {
    const { chance } = this.world;
    const ids = [...this.records.entries.keys()];
    return chance.pick(chance.happens(0.5) ? ids : ids.filter((id) => !id.includes(".")));
  }

  private async change(action: string, more = {}): Promise<void> {
    const { chance } = this.world;
    const id = this.target();
    if (id === undefined) return;
    this.changes++;
    const broad = chance.pick([{ group: chance.pick(GROUPS) }, { status: chance.pick(["queued", "failed", "ended"]) }]);
    const selection = chance.happens(0.15) ? broad : { ids: [action === "clean" ? id.split(".")[0] : id] };
    this.asked.add(action);
    const answer = await this.request("POST", "/changes", { action, ...selection, ...more });
    if (action === "cancel" && answer?.done && "ids" in selection) this.cancelled.add(id);
  }

  private edit(): void {
    const id = this.target();
    this.changes++;
    if (id !== undefined) void this.request("PATCH", `/runs/${id}`, this.specs.edit());
  }

  private resize(): unknown {
    const { chance } = this.world;
    return chance.happens(0.5)
      ? this.request("PUT", `/groups/${chance.pick(GROUPS)}`, { parallel: chance.between(1, LARGEST) })
      : this.request("PUT", `/limits/${chance.pick(LIMITS)}`, { size: chance.between(0, LARGEST) });
  }

  /** Asks again until there is an answer, as the client does. */
  private async insist(method: string, path: string, body: object, key?: string): Promise<any> {
    for (;;) {
      const answer = await this.request(method, path, body, key);
      if (answer) return answer;
      await new Promise<void>((resolve) => this.lambdas.later(this.world.chance.spread(50, 5 * SECOND), resolve));
    }
  }

  /** Undefined if the scheduler failed to answer. A refusal is an answer. */
  private async request(method: string, path: string, body: object = {}, key?: string): Promise<any> {
    const event = {
      requestContext: { http: { method } },
      rawPath: `/v1${path}`,
      rawQueryString: "",
      headers: { "idempotency-key": key },
      body: JSON.stringify(body),
    };
    this.world.count("requests");
    const reply = await this.lambdas.invoke("api", event).catch(() => undefined);
    if (reply?.statusCode >= 400 && reply.statusCode < 500) this.world.count("refusals");
    return reply?.statusCode < 500 ? JSON.parse(reply.body) : undefined;
  }
}
