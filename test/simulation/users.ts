import type { ChangeRequest, Selection } from "../../shared/contract/schema/change.ts";
import type { LimitEdit } from "../../shared/contract/schema/group.ts";
import type { SpecInput } from "../../shared/contract/schema/spec.ts";
import { rootOf } from "../../shared/rules/runs/id.ts";
import { Api } from "./api.ts";
import type { Asked } from "./asked.ts";
import type { SimulatedExecutions } from "./executions.ts";
import type { Lambdas } from "./lambdas.ts";
import type { Records } from "./records.ts";
import { ScheduleUsers } from "./schedule-users.ts";
import { CAP, GROUPS, LIMITS, Specs } from "./specs.ts";
import type { World } from "./world.ts";

/** People: everybody who asks something of the scheduler, through its API or the console. */
export class Users {
  private readonly api: Api;
  private readonly specs: Specs;
  private readonly schedules: ScheduleUsers;
  private readonly habits: (() => unknown)[];
  private submissions = 0;
  private resizes = 0;

  constructor(
    private readonly world: World,
    lambdas: Lambdas,
    private readonly executions: SimulatedExecutions,
    private readonly records: Records,
    private readonly asked: Asked,
  ) {
    const { chance } = world;
    this.api = new Api(world, lambdas);
    this.specs = new Specs(world);
    this.schedules = new ScheduleUsers(world, this.api, lambdas, asked, this.specs);
    const habits = [
      () => this.change("cancel"),
      () => this.change(chance.pick(["hold", "hold", "release"])),
      () => this.change("rerun"),
      () => this.change("rerun", true),
      () => this.change("clean"),
      () => this.change("requeue"),
      () => world.hasGpus && this.api.request("PUT", `/limits/${CAP}`, this.cap()),
      () => this.edit(),
      () => this.resize(),
      () => this.api.request("POST", `/groups/${chance.pick(GROUPS)}/${chance.pick(["pause", "resume", "resume"])}`),
      () => this.startFromConsole(),
    ];
    // Gaps and preemption come of runs that arrive while others are running.
    const submits = Array<() => unknown>(world.hasGpus ? 5 : 1).fill(() => this.submit());
    this.habits = [...submits, ...habits.filter(() => chance.happens(0.5))];
  }

  async setUp(): Promise<void> {
    const { api } = this;
    const { chance, size } = this.world;
    await api.insist("PUT", "/groups/default", { parallel: chance.between(1, size.slots / 2) });
    await api.insist("PUT", "/groups/big", { parallel: chance.between(size.slots * 0.75, size.slots) });
    for (const name of LIMITS) await api.insist("PUT", `/limits/${name}`, { size: chance.between(2, size.slots - 1) });
    if (this.world.hasGpus && (this.world.cards.length === 0 || chance.happens(0.3)))
      await api.insist("PUT", `/limits/${CAP}`, this.cap());
    await this.schedules.setUp();
    this.habits.push(...this.schedules.habits);
    if (size.longSweep) void this.submit({ ...this.specs.sweep(chance.between(...size.longSweep)), group: "big" });
    for (let first = chance.between(1, this.world.hasGpus ? 2 : size.submissions - 2); first > 0; first--)
      void this.submit();
  }

  act(): void {
    this.world.chance.pick(this.habits)();
  }

  /** Undoes whatever keeps runs from starting for good. */
  async openUp(): Promise<void> {
    const { slots } = this.world.size;
    for (const group of GROUPS) await this.api.insist("PUT", `/groups/${group}`, { parallel: slots, paused: false });
    for (const limit of LIMITS) await this.api.insist("PUT", `/limits/${limit}`, { size: slots });
    if (this.records.ledgers.has(`limit#${CAP}`)) await this.api.insist("PUT", `/limits/${CAP}`, { size: 4 });
  }

  releaseHeld(): void {
    const ids = this.records.runs().flatMap((run) => (run.held ? [run.id] : []));
    if (ids.length > 0) void this.send({ action: "release", ids });
  }

  private async submit(spec?: SpecInput): Promise<void> {
    if (this.submissions >= this.world.size.submissions) return;
    const key = `submission-${++this.submissions}`;
    const body = { ...(spec ?? this.specs.submission([...this.records.entries.keys()])), name: key };
    const send = async () => {
      const { id } = await this.api.insist("POST", "/runs", body, key);
      if (id) this.asked.accepted.add(id);
    };
    await Promise.all([send(), this.world.chance.happens(0.1) && send()]);
  }

  private startFromConsole(): void {
    if (this.submissions >= this.world.size.submissions) return;
    const name = `console-${++this.submissions}`;
    const [schedule] = this.world.chance.happens(0.4) ? this.schedules.names : [];
    const input = schedule ? { schedule } : { ...this.specs.submission([...this.records.entries.keys()]), name };
    this.executions.startExecution({ name, input: JSON.stringify(input) });
  }

  private target(): string | undefined {
    const { chance } = this.world;
    const ids = [...this.records.entries.keys()];
    return chance.pick(chance.happens(0.5) ? ids : ids.filter((id) => !id.includes(".")));
  }

  /** Holds and edits do little to other runs. */
  private waitingTarget(): string | undefined {
    const { chance } = this.world;
    const waiting = this.records.runs().filter(({ status }) => status === "queued" || status === "waiting");
    return (chance.happens(0.5) && chance.pick(waiting)?.id) || this.target();
  }

  private change(action: ChangeRequest["action"], force?: boolean): void {
    const { chance } = this.world;
    const id = action === "hold" ? this.waitingTarget() : this.target();
    if (id === undefined) return;
    const status = chance.pick(["queued", "failed", "ended"] as const);
    const broad = chance.pick<Selection>([{ group: chance.pick(GROUPS) }, { status: [status] }]);
    void this.send({
      action,
      force,
      ...(action === "rerun" && this.world.hasOutputFolders && { fresh: chance.happens(0.7) }),
      ...(chance.happens(0.15) ? broad : { ids: [action === "clean" ? rootOf(id) : id] }),
    });
  }

  private async send(change: ChangeRequest): Promise<void> {
    const request = this.asked.aboutRuns(change);
    const answer = await this.api.follow(request, this.api.request("POST", "/changes", change));
    if (answer?.id) request.number = Number(answer.id.slice("c-".length));
  }

  private edit(): void {
    const id = this.waitingTarget();
    if (id === undefined) return;
    const edit = this.specs.edit();
    const seconds = edit.unset?.includes("delay") ? 0 : edit.set?.delay;
    const request = this.asked.aboutRuns({ action: seconds === undefined ? "edit" : "delay", ids: [id], seconds });
    void this.api.follow(request, this.api.request("PATCH", `/runs/${id}`, edit));
  }

  private cap(): LimitEdit {
    const { chance } = this.world;
    return { size: chance.between(2, 4), gpusOf: chance.pick([GROUPS, GROUPS, ["big"]]) };
  }

  private resize(): unknown {
    const { chance, size } = this.world;
    const env = { ROUND: String(++this.resizes) };
    return chance.happens(0.5)
      ? this.api.request("PUT", `/groups/${chance.pick(GROUPS)}`, {
          parallel: chance.between(1, size.slots),
          env,
          slotEnv: { 0: { SEAT: env.ROUND } },
        })
      : this.api.request("PUT", `/limits/${chance.pick(LIMITS)}`, { size: chance.between(0, size.slots) });
  }
}
